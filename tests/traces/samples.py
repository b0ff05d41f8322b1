"""Traces for the pages under Tracing."""

import time

from tests.support.spans import span

MS = 10**6
REFUND_SCHEMA = {
    "type": "object",
    "properties": {
        "order_id": {"type": "string", "description": "The order to refund."},
        "amount": {"type": "number", "minimum": 0},
        "reason": {"enum": ["damaged", "late"]},
    },
    "required": ["order_id", "reason"],
    "additionalProperties": False,
}
TOOLS = [{"type": "function", "name": "refund", "description": "Refund an order.", "parameters": REFUND_SCHEMA}]


def says(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def asks(name, arguments, call_id=None):
    return {"role": "assistant", "parts": [{"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}]}


def answers(result, call_id=None):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": result}]}


def model_span(trace_id, parent, inputs, output, *, thread=None, **options):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "small-1",
        "gen_ai.input.messages": inputs,
        "gen_ai.output.messages": [output],
        "gen_ai.tool.definitions": TOOLS,
        "gen_ai.response.finish_reasons": ["stop" if output["parts"][0]["type"] == "text" else "tool_calls"],
        "gen_ai.usage.input_tokens": 1200,
        "gen_ai.usage.output_tokens": 34,
        **({"gen_ai.conversation.id": thread} if thread else {}),
    }
    return span(trace_id, "chat small-1", parent, attributes, **options)


def refund(trace_id, parent=""):
    """The top span, a request, a call that breaks its schema and fails, and the request that is told so."""
    start, arguments = time.time_ns(), {"order_id": "ORD-1", "amount": "12", "notify": True}
    top = span(
        trace_id,
        "invoke_agent",
        parent,
        {"gen_ai.operation.name": "invoke_agent"},
        start=start,
        milliseconds=90,
    )
    opening = [says("system", "You work for a shop. " * 20), says("user", "Refund ORD-1, please.")]
    asked = asks("refund", arguments, "call_1")
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "refund",
        "gen_ai.tool.call.id": "call_1",
        "gen_ai.tool.call.arguments": arguments,
    }
    failure, told = {"code": 2, "message": "No reason given"}, [*opening, asked, answers("No reason given", "call_1")]
    return [
        top,
        model_span(trace_id, top["spanId"], opening, asked, start=start + MS, milliseconds=30),
        span(trace_id, "execute_tool refund", top["spanId"], attributes, start=start + 35 * MS, status=failure),
        model_span(trace_id, top["spanId"], told, says("assistant", "Why?"), start=start + 50 * MS, milliseconds=30),
    ]


def chain(trace_id, depth):
    start, spans = time.time_ns(), []
    for level in range(1, depth + 1):
        parent = spans[-1]["spanId"] if spans else ""
        length = 2 * (depth - level) + 1
        spans.append(span(trace_id, f"step at level {level}", parent, start=start + level * MS, milliseconds=length))
    return spans


def wide(trace_id, count):
    """A top span over `count` model requests."""
    start = time.time_ns()
    top = span(trace_id, "loop", start=start, milliseconds=10 * count)
    said = [[says("system", "Count."), says("user", str(number))] for number in range(count)]
    return [
        top,
        *(
            model_span(trace_id, top["spanId"], inputs, says("assistant", "On."), start=start + 10 * number * MS)
            for number, inputs in enumerate(said)
        ),
    ]


def odd(trace_id):
    start, nested = time.time_ns(), {"stringValue": "bottom"}
    for _ in range(60):
        nested = {"arrayValue": {"values": [nested]}}
    top = span(trace_id, "<b>odd</b>\x00values", start=start, milliseconds=40)
    top["attributes"] = [
        {"key": "nan", "value": {"doubleValue": "NaN"}},
        {"key": "infinite", "value": {"doubleValue": "-Infinity"}},
        {"key": "bytes", "value": {"bytesValue": "//4A"}},
        {"key": "nul", "value": {"stringValue": "a\x00b\ud800"}},
        {"key": "nested", "value": nested},
        {"key": "deep text", "value": {"stringValue": "[" * 5000 + "]" * 5000}},
    ]
    first, second, own = (span(trace_id, name, start=start + 2 * MS) for name in ("first", "second", "own parent"))
    first["parentSpanId"], second["parentSpanId"], own["parentSpanId"] = (
        second["spanId"],
        first["spanId"],
        own["spanId"],
    )
    raw = '{"amount": NaN, "note": "a\\u0000\\ud800", "deep": ' + "[" * 90 + "]" * 90 + "}"
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "a\x00b", "gen_ai.tool.call.arguments": raw}
    return [
        top,
        span(trace_id, "backwards", top["spanId"], start=start + 9 * MS, milliseconds=-5),
        span(trace_id, "", top["spanId"], start=0),
        span(trace_id, "orphan", "f" * 16, start=start + MS),
        span(trace_id, "under a cycle", first["spanId"], start=start + MS),
        span(trace_id, "tool", top["spanId"], tool, start=start + 3 * MS),
        model_span(trace_id, top["spanId"], [says("user", "a\x00")], asks("refund", raw), start=start + MS),
        first,
        second,
        own,
    ]
