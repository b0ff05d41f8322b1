"""Cuts the tools' own log down to what a case's spans carry, and checks that they do carry it."""

import base64
import json
from collections.abc import Iterator
from typing import Any

from cases import Case
from google.protobuf.json_format import MessageToDict
from loopback import Export
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

# ASCII words, so that they survive any escaping: one from an argument and one from a result.
CONTENT_WORDS = ["ring twice", "TEA-1"]
# An empty error would mean success, so a failure that has no text expects a word of Callsheet's own message.
WORDLESS = "failed"


def expected_calls(case: Case, log: str) -> list[dict[str, Any]]:
    calls = sorted((json.loads(line) for line in log.splitlines()), key=lambda call: call["started"])
    return [
        {
            "name": call["name"],
            "arguments": call["arguments"] if case.content else None,
            "result": call["result"] if case.content else None,
            "error": call["error"] if case.error is None else call["error"] and (case.error or WORDLESS),
        }
        for call in calls
    ]


def spans_of(export: Export) -> Iterator[dict[str, Any]]:
    """Spans in the shape of OTLP/JSON, whichever way they were sent."""
    if export.is_json:
        request = json.loads(export.body)
    else:
        request = MessageToDict(ExportTraceServiceRequest.FromString(export.body))
    for span in (s for r in request["resourceSpans"] for scope in r["scopeSpans"] for s in scope["spans"]):
        ids = [] if export.is_json else ["traceId", "spanId", "parentSpanId"]
        yield span | {key: base64.b64decode(span.get(key, "")).hex() for key in ids}


def faults(case: Case, turns: list[dict[str, Any]], exports: list[Export]) -> Iterator[str]:
    spans = [span for export in exports for span in spans_of(export)]
    for number, turn in enumerate(turns, 1):
        own = [span for span in spans if span["traceId"] == turn["trace_id"]]
        if not any(span.get("parentSpanId") == turn["parent_span_id"] for span in own):
            yield f"turn {number}: no span continues the traceparent"
        wanted = {text for call in turn["tool_calls"] for text in (call["name"], call["error"])} - {None, WORDLESS}
        yield from (f"turn {number}: no span holds {text!r}" for text in wanted if text not in json.dumps(own))
    for word in CONTENT_WORDS:
        if (word in json.dumps(spans)) != case.content:
            yield f"{word!r} is {'missing from' if case.content else 'in'} the spans"
