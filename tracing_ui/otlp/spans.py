"""A span as plain values. Every value here can be written as strict JSON in UTF-8."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Attributes = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Event:
    name: str
    time_ns: int
    attributes: Attributes


@dataclass(frozen=True, slots=True)
class Link:
    trace_id: str
    span_id: str


@dataclass(frozen=True, slots=True)
class Span:
    """Ids are lower-case hex. `parent_id` is empty for a span with no parent."""

    trace_id: str
    span_id: str
    parent_id: str = ""
    name: str = ""
    kind: str = "internal"
    start_ns: int = 0
    end_ns: int = 0
    failed: bool = False
    status_message: str = ""
    attributes: Attributes = field(default_factory=dict)
    dropped_attributes: int = 0
    events: tuple[Event, ...] = ()
    links: tuple[Link, ...] = ()
    resource: Attributes = field(default_factory=dict)
    scope: str = ""
    scope_version: str = ""
