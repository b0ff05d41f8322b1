"""Spans written out by hand, for shapes that no recording has. Times are in milliseconds."""

import json

from tracing_ui.dialects.turns import read_turn
from tracing_ui.otlp.spans import Event, Span

SENT = "sent"
ASK = "Where is my order?"
USER = {"role": "user", "content": ASK}


def span(span_id, start=1, end=None, attributes=None, parent="top", **fields):
    times = {"start_ns": start * 10**6, "end_ns": (end or start + 1) * 10**6}
    return Span(fields.pop("trace_id", "trace"), span_id, parent, attributes=attributes or {}, **times, **fields)


TOP = span("top", 1, 10**6, {"http.request.method": "POST"}, parent=SENT)


def tool(span_id, start, name, arguments=None, result=None, call_id=None, extra=None, **fields):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": text(arguments),
        "gen_ai.tool.call.result": text(result),
    }
    present = {key: value for key, value in attributes.items() if value is not None}
    return span(span_id, start, attributes=present | (extra or {}), **fields)


def model(span_id, start, inputs=None, output=None, extra=None, **fields):
    """An OpenInference model span with flattened chat messages."""
    attributes = {"openinference.span.kind": "LLM"}
    attributes |= flatten("llm.input_messages", [{"message": message} for message in inputs or ()])
    attributes |= flatten("llm.output_messages", [{"message": output}] if output else [])
    return span(span_id, start, attributes=attributes | (extra or {}), **fields)


def asks(*calls):
    """An assistant message from (name, arguments, call id)."""
    listed = [
        {"tool_call": {"id": id_, "function": {"name": name, "arguments": text(args)}}} for name, args, id_ in calls
    ]
    return {"role": "assistant", "tool_calls": listed}


def answer(content, call_id=None):
    return {"role": "tool", "content": text(content), "tool_call_id": call_id}


def says(words="Done."):
    return {"role": "assistant", "content": words}


def raised(kind, message):
    return (Event("exception", 0, {"exception.type": kind, "exception.message": message}),)


def text(value):
    return value if value is None or isinstance(value, str) else json.dumps(value)


def flatten(prefix, value):
    if not isinstance(value, dict | list):
        return {} if value is None else {prefix: value}
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, member in members for key, leaf in flatten(f"{prefix}.{name}", member).items()}


def read(*spans, **options):
    return read_turn([TOP, *spans], **{"sent_span_id": SENT, "user_message": ASK} | options)


def read_recorded(turn, spans):
    return read_turn(spans, sent_span_id=turn["parent_span_id"], user_message=turn["user"])
