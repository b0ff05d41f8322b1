"""A first draft of an assertion, from the calls of a transcript."""

from collections.abc import Mapping, Sequence
from typing import Any

from simulations.assertions.copies import possible_copies
from simulations.assertions.entries import ANY_TOOL, Entry
from simulations.assertions.evidence import SeenCall
from simulations.assertions.tool_calls import MAX_ENTRIES
from simulations.assertions.values import fingerprint, is_masked

# A longer value is prose or a document, which the next run will not repeat letter for letter.
MAX_VALUE = 200


def from_calls(
    calls: Sequence[SeenCall], *, forbid: bool = False, variables: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """An assertion that expects these calls in this order, or with `forbid` one that they never happen again."""
    copies = possible_copies(calls)
    # An argument that came from a variable differs in the next repetition. A number may be equal by chance.
    named = {value: f"{{{{{name}}}}}" for name, value in (variables or {}).items() if value and isinstance(value, str)}
    entries = [_entry(call, named) for index, call in enumerate(calls) if index not in copies][:MAX_ENTRIES]
    if forbid or not entries:
        return {"type": "tool_calls", "forbidden": entries or [{"name": ANY_TOOL}]}
    return {"type": "tool_calls", "match_mode": "in_order" if len(entries) > 1 else "contains", "expected": entries}


def _entry(call: SeenCall, named: Mapping[str, str]) -> Entry:
    entry: Entry = {"name": call.name}
    if call.arguments_known and isinstance(call.arguments, dict) and (arguments := _repeatable(call.arguments, named)):
        entry |= {"arguments": arguments, "arg_match_mode": "partial"}
    if call.outcome == "requested":
        entry["outcome"] = "requested"
    return entry


def _repeatable(arguments: dict[str, Any], named: Mapping[str, str]) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    for key, value in arguments.items():
        if isinstance(value, dict):
            kept[key] = _repeatable(value, named)
        elif isinstance(value, str) and value in named:
            kept[key] = named[value]
        elif not is_masked(value) and len(fingerprint(value)) <= MAX_VALUE:
            kept[key] = value
    return kept
