"""Reads a stored span back."""

import sys
import threading
from functools import lru_cache

import zstandard

from tracing_ui.otlp import wire
from tracing_ui.otlp.replies import Media
from tracing_ui.otlp.requests import decode_request
from tracing_ui.otlp.spans import Attributes, Event, Link, Span
from tracing_ui.otlp.values import plain_attributes


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.decompress = zstandard.ZstdDecompressor().decompress


_zstd = _PerThread()


@lru_cache(maxsize=256)
def _origin(resource: bytes, scope: bytes) -> tuple[Attributes, str, str]:
    named = wire.Scope.FromString(scope)
    return plain_attributes(wire.Pairs.FromString(resource).attributes), wire.text(named.name), wire.text(named.version)


def read_span(blob: bytes) -> Span:
    envelope = wire.ResourceSpans.FromString(_zstd.decompress(blob))
    scoped = envelope.scope_spans[0]
    span = wire.Span.FromString(scoped.spans[0])
    resource, scope, scope_version = _origin(envelope.resource, scoped.scope)
    return Span(
        trace_id=span.trace_id.hex(),
        span_id=span.span_id.hex(),
        parent_id=span.parent_span_id.hex() if any(span.parent_span_id) else "",
        name=wire.text(span.name),
        kind=wire.KINDS[span.kind] if 0 < span.kind < len(wire.KINDS) else "internal",
        start_ns=min(span.start_time_unix_nano, wire.MAX_TIME_NS),
        end_ns=min(span.end_time_unix_nano, wire.MAX_TIME_NS),
        failed=span.status.code == wire.STATUS_ERROR,
        status_message=wire.text(span.status.message),
        attributes=plain_attributes(span.attributes),
        dropped_attributes=span.dropped_attributes_count,
        events=tuple(Event(wire.text(e.name), e.time_unix_nano, plain_attributes(e.attributes)) for e in span.events),
        links=tuple(Link(link.trace_id.hex(), link.span_id.hex()) for link in span.links),
        resource=resource,
        scope=scope,
        scope_version=scope_version,
    )


def read_spans(body: bytes, media: Media) -> list[Span]:
    """A request's spans as they would be read back after storing."""
    return [read_span(span.blob) for span in decode_request(body, media, max_spans=sys.maxsize - 1).spans]
