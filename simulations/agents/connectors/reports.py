"""Tool calls as an agent lists them in its own reply, in the shapes that frameworks use."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from simulations.agents.connectors.reported import Pairing, blocks, requests_in, results_in
from tracing_ui.dialects.calls import Call
from tracing_ui.dialects.values import as_label, as_object, as_text, parse_value, pick

_NAME = ("tool_name", "toolName", "name", "tool", "function")
_ARGUMENTS = ("arguments", "args", "input", "tool_input", "tool_args", "parameters", "params")
_RESULT = ("result", "output", "response", "observation", "tool_output")
_ID = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "id")
# The last word of the type of an item that only answers a call, as in function_call_output or tool-result.
_ANSWERS = ("output", "result", "return", "response", "error")
_TALK = ("text", "thinking", "reasoning", "message", "user-prompt", "system-prompt", "step-start")
_ROLES = {"human": "user", "ai": "assistant", "tool": "tool", "system": "system"}


def calls_in(report: Any) -> tuple[Call, ...]:
    """Takes a list of calls, results or chat messages. Raises ValueError rather than miss a call."""
    items = [_as_message(item) for item in (report if isinstance(report, list) else [report])]
    # An agent that returns its whole history repeats the calls of earlier turns.
    start = max((index + 1 for index, item in enumerate(items) if _opens_turn(item)), default=0)
    pairing = Pairing()
    for number, item in enumerate(items[start:], start + 1):
        for entry in _entries(item):
            if not _take(entry, pairing):
                raise ValueError(f"item {number} names no tool")
    return tuple(pairing.calls)


def _as_message(item: Any) -> Any:
    """LangChain writes a message's role as its type."""
    if isinstance(item, dict) and "content" in item and not pick(item, *_ARGUMENTS):
        role = _ROLES.get(str(item.get("type")))
        return {"role": role, **item} if role else item
    return item


def _opens_turn(item: Any) -> bool:
    if not isinstance(item, dict) or item.get("role") != "user":
        return False
    return not any(results_in(item)) and not any(map(_gemini_response, blocks(item.get("parts"))))


def _gemini_response(part: Mapping[str, Any]) -> dict[str, Any]:
    return as_object(pick(part, "functionResponse", "function_response"))


def _entries(item: Any) -> Iterator[Any]:
    if isinstance(item, str):
        yield {"name": item} if item.split() == [item] else None
    elif isinstance(item, list) and len(item) == 2 and isinstance(item[0], dict) and not _is_call(item[1]):
        # One of LangChain's intermediate steps: an action and its observation.
        yield {**item[0], "result": item[1]}
    elif isinstance(item, list):
        yield from item
    elif isinstance(item, dict) and isinstance(item.get("parts"), list):
        yield from item["parts"]
    elif isinstance(item, dict) and any("toolCallId" in part for part in blocks(item.get("content"))):
        yield from item["content"]
    else:
        yield item


def _is_call(value: Any) -> bool:
    return isinstance(value, dict) and pick(value, *_NAME) is not None and pick(value, *_ARGUMENTS) is not None


def _take(entry: Any, pairing: Pairing) -> bool:
    if not isinstance(entry, dict):
        return False
    if "role" in entry:
        requests = requests_in(entry)
        pairing.ask(requests)
        for result in results_in(entry):
            pairing.answer(result)
        return all(call.name for call in requests)
    kind = str(pick(entry, "type", "part_kind"))
    if response := _gemini_response(entry):
        entry, kind = response, "response"
    inner = blocks([entry.get(key) for key in ("function", "functionCall", "function_call", "action")])
    fields = {**entry, **inner[0]} if inner else entry
    name, call_id = as_label(pick(fields, *_NAME)), as_label(pick(fields, *_ID))
    if kind.endswith(_ANSWERS) and (call_id or name):
        failure = _failure(fields)
        content = pick(fields, *_RESULT, "content") if failure is None else failure
        answer = {"tool_call_id": call_id, "name": name, "content": content, "is_error": failure is not None}
        if pairing.answer(answer) is not None:
            return True
    if not name:
        return kind in _TALK or "text" in entry
    call = Call(name, parse_value(pick(fields, *_ARGUMENTS)), call_id=call_id)
    pairing.ask([_with_outcome(call, fields, asks=bool(inner) or kind != "None")])
    return True


def _failure(fields: Mapping[str, Any]) -> str | None:
    if error := fields.get("error"):
        return as_text(pick(fields, *_RESULT) or "") if error is True else as_text(error)
    if pick(fields, "is_error", "isError") is True or fields.get("status") in ("error", "failed"):
        return as_text(pick(fields, *_RESULT, "content") or "")
    return None


def _with_outcome(call: Call, fields: Mapping[str, Any], *, asks: bool) -> Call:
    """A model's request with no result was only requested. An agent's plain record of a call says that it ran."""
    if (failure := _failure(fields)) is not None:
        return replace(call, error=failure, outcome="error")
    if (result := pick(fields, *_RESULT)) is not None:
        return replace(call, result=parse_value(result), returned_null=result == "null")
    return replace(call, outcome="requested") if asks else call
