"""YAML as JSON values. Built from the parser's events, so that depth and aliases are bounded before they cost."""

import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from simulations.scenarios.files.text import InvalidFile

MAX_DEPTH = 40
MAX_ALIASED_SIZE = 10 * 2**20
# What a value costs beside its characters, so that a bomb of empty lists counts too.
_VALUE_SIZE = 16
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]+)?\Z")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_CORE_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null", "seq", "map")}
# Any JSON value may stand under a free key, and under a typed key except for its text keys. All else is text.
_FREE_KEYS = {"arguments", "result", "variables", "body", "options", "origin"}
_TYPED_KEYS = {"assertions", "agent", "simulation", "max_turns", "mandatory"}
_TEXT_KEYS = {"name", "value", "expected", "headers", "url", "setup_url", "kind"}


class _Plain(str):
    """A scalar with no quotes, whose type depends on where it stands."""


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.aliased = 0

    def build(self, event: Any, depth: int = 0) -> tuple[Any, int, int]:
        """The value that starts at `event`, with its size and height once its aliases are written out."""
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if depth > MAX_DEPTH:
            raise _at(event, f"The YAML is nested more than {MAX_DEPTH} levels deep.")
        if event.tag not in (None, "!", "tag:yaml.org,2002:str", *_CORE_TAGS):
            raise _at(event, f"The tag {event.tag} is not supported. Put the value in quotes.")
        built: tuple[Any, int, int]
        if isinstance(event, yaml.ScalarEvent):
            plain = event.tag in _CORE_TAGS or (event.tag is None and not event.style)
            built = _Plain(event.value) if plain else event.value, _VALUE_SIZE + len(event.value), 0
        else:
            built = self._collection(event, depth)
        if event.anchor:
            self.anchors[event.anchor] = built
        return built

    def _alias(self, event: Any, depth: int) -> tuple[Any, int, int]:
        if event.anchor not in self.anchors:
            raise _at(event, f"*{event.anchor} names no finished anchor. If it is text, put it in quotes.")
        value, size, height = self.anchors[event.anchor]
        self.aliased += size
        if self.aliased > MAX_ALIASED_SIZE or depth + height > MAX_DEPTH:
            raise _at(event, "The aliases expand to more than a scenario file may hold.")
        return value, size, height

    def _collection(self, start: Any, depth: int) -> tuple[Any, int, int]:
        items, marks, size, height = [], [], _VALUE_SIZE, 0
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            item, item_size, item_height = self.build(event, depth + 1)
            items.append(item)
            marks.append(event)
            size, height = size + item_size, max(height, item_height + 1)
        return items if isinstance(start, yaml.SequenceStartEvent) else _mapping(items, marks), size, height


def _mapping(items: list[Any], events: list[Any]) -> dict[str, Any]:
    own: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for key, value, event in zip(items[::2], items[1::2], events[::2], strict=True):
        if not isinstance(key, str):
            raise _at(event, "A key must be text. Put a value that starts with { or [ in quotes.")
        if key in own:
            raise _at(event, f"The key {key!r:.60} appears twice.")
        if isinstance(key, _Plain) and key == "<<":
            for source in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise _at(event, "<< takes a mapping or a list of mappings.")
                merged |= source
        else:
            own[str(key)] = value
    return merged | own


def _at(event: Any, cause: str) -> InvalidFile:
    return InvalidFile(cause, f"line {event.start_mark.line + 1}")


def _scalar(text: str) -> Any:
    """Only JSON's spellings have a type: `no`, `007`, `12:30` and dates stay text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if not (number := _NUMBER.match(text)):
        return text
    if not (number[2] or number[3]):
        return int(text)
    return float(text) if math.isfinite(float(text)) else text


def _resolve(node: Any, key: str = "", *, free: bool = False, typed: bool = False) -> Any:
    if isinstance(node, list):
        return [_resolve(item, free=free, typed=typed) for item in node]
    if isinstance(node, dict):
        return {
            name: _resolve(
                value,
                name,
                free=free or name in _FREE_KEYS,
                typed=name not in _TEXT_KEYS and (typed or name in _TYPED_KEYS),
            )
            for name, value in node.items()
        }
    if isinstance(node, _Plain):
        absent = key and node in ("", "~", "null")
        return _scalar(str(node)) if free or typed or absent else str(node)
    return node


def yaml_documents(text: str) -> list[Any]:
    events = iter(yaml.parse(text, yaml.CSafeLoader))
    builder = _Builder(events)
    try:
        nodes = [builder.build(event)[0] for event in events if isinstance(event, yaml.NodeEvent)]
    except yaml.MarkedYAMLError as error:
        place = f"line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InvalidFile(f"This is not valid YAML: {error.problem}.", place) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InvalidFile(f"This is not valid YAML: {error.reason}.", f"line {line}") from None
    return [_resolve(node) for node in nodes if node != ""]


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: Any, text: str) -> Any:
    style = "|" if "\n" in text else None
    # Parsers fold these three line breaks unless they are escaped.
    if _scalar(text) is not text or re.search("[\x85\u2028\u2029]", text):
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _represent_text)


def dump_yaml(value: Any) -> bytes:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120).encode()
