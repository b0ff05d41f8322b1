"""The scenarios of any file, as plain records, become checked scenarios."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from textwrap import shorten
from typing import Any

from simulations.assertions.shapes import EmptyAssertion, InvalidAssertion, clean_assertions
from simulations.scenarios.files.text import InvalidFile
from simulations.scenarios.spec import InvalidScenario, ScenarioSpec, clean_spec

MAX_SCENARIOS = 10_000
FIELDS = frozenset(ScenarioSpec.__dataclass_fields__)
NAME_KEYS = ("name", "scenario_name", "scenario_id", "id")
_KNOWN_KEYS = FIELDS | {*NAME_KEYS, "user_id", "origin", "user_attributes"}


def field_name(typed: str) -> str:
    """`User Profile`, `userProfile` and `USER-PROFILE` are all `user_profile`."""
    return "_".join(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", typed).lower()))


def clean_records(records: Iterable[tuple[str, Any]]) -> tuple[tuple[ScenarioSpec, ...], tuple[str, ...]]:
    """Takes each record with its place in the file. Gives the scenarios and the warnings."""
    specs: list[ScenarioSpec] = []
    warnings: list[str] = []
    unknown: dict[str, str] = {}
    names: Counter[str] = Counter()
    for place, record in records:
        if len(specs) == MAX_SCENARIOS:
            raise InvalidFile(f"A file holds at most {MAX_SCENARIOS:,} scenarios. Split it.", place)
        if not isinstance(record, Mapping):
            raise InvalidFile("A scenario must be an object with a script or a goal.", place)
        raw = {field_name(key): value for key, value in record.items()}
        for key in raw.keys() - _KNOWN_KEYS:
            unknown.setdefault(key, place)
        raw["name"] = next((raw[key] for key in NAME_KEYS if raw.get(key) not in (None, "")), None) or _name(raw, names)
        raw["user_profile"] = raw.get("user_profile") or _profile(raw.get("user_attributes"))
        if _drop_idle_assertions(raw):
            warnings.append(f"An assertion of {place} expects and forbids nothing, so it was left out.")
        try:
            specs.append(clean_spec(raw))
        except InvalidScenario as error:
            raise InvalidFile(str(error), f"{place}, field {error.field}") from error
    if not specs:
        raise InvalidFile("The file holds no scenarios.")
    warnings += [
        f"{key!r} (first in {unknown[key]}) is no field of a scenario and was ignored." for key in sorted(unknown)
    ]
    counts = Counter(spec.name for spec in specs)
    warnings += [f"{count} scenarios are named {name!r}." for name, count in counts.items() if count > 1]
    return tuple(specs), tuple(warnings)


def _name(raw: Mapping[str, Any], names: Counter[str]) -> str:
    """Name a scenario after the start of its goal or script."""
    text = raw.get("goal") or raw.get("script")
    text = text[0] if isinstance(text, list) and text else text
    text = text[:200].strip() if isinstance(text, str) else ""
    name = shorten(text, 80, placeholder="…")
    name = (text[:80] if name == "…" else name) or "Scenario"
    names[name] += 1
    return name if names[name] == 1 else f"{name} ({names[name]})"


def _profile(attributes: Any) -> Any:
    """Early arksim files describe the user by attributes."""
    if not isinstance(attributes, Mapping):
        return attributes
    return "\n".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in attributes.items()
    )


def _drop_idle_assertions(raw: dict[str, Any]) -> bool:
    assertions = raw.get("assertions")
    assertions = [assertions] if isinstance(assertions, Mapping) else assertions
    if not isinstance(assertions, list):
        return False
    raw["assertions"] = [assertion for assertion in assertions if not _is_idle(assertion)]
    return len(raw["assertions"]) < len(assertions)


def _is_idle(assertion: object) -> bool:
    try:
        clean_assertions([assertion])
    except InvalidAssertion as error:
        return isinstance(error, EmptyAssertion)
    return False
