"""An agent traced with the real OpenTelemetry SDK, which can lack one part of its set-up.

`python -m tests.agents.traced_agent PORT FAULT`, with the OTEL_* variables set. It calls one tool for any message.
"""

import json
import sys
from functools import cache

import uvicorn
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation.asgi import OpenTelemetryMiddleware
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

PORT, FAULT = int(sys.argv[1]), sys.argv[2]
provider = TracerProvider()
tracer = provider.get_tracer("shop")


@cache
def start_exporting():
    """At the first message, so that the batch timer starts then and the delay is the one that was set."""
    if FAULT != "no_exporter":
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))


def span(operation, attributes=None, **content):
    recorded = {f"gen_ai.{name.replace('_', '.')}": json.dumps(value) for name, value in content.items()}
    attributes = {"gen_ai.operation.name": operation, **(attributes or {})}
    return tracer.start_as_current_span(operation, attributes=attributes | ({} if FAULT == "content_off" else recorded))


async def chat(request):
    start_exporting()
    said = (await request.json())["messages"][-1]["content"]
    asked = [{"role": "user", "parts": [{"type": "text", "content": said}]}]
    call = {"type": "tool_call", "id": "c1", "name": "find_order", "arguments": {"order_id": "ORD-7"}}
    tool = {"gen_ai.tool.name": "find_order", "gen_ai.tool.call.id": "c1"}
    answer = [{"role": "assistant", "parts": [{"type": "text", "content": "It has shipped."}]}]
    with span("invoke_agent"):
        with span("chat", input_messages=asked, output_messages=[{"role": "assistant", "parts": [call]}]):
            pass
        with span("execute_tool", tool, tool_call_arguments=call["arguments"], tool_call_result="shipped"):
            pass
        with span("chat", output_messages=answer):
            return JSONResponse({"choices": [{"message": {"role": "assistant", "content": "It has shipped."}}]})


app = Starlette(routes=[Route("/v1/chat/completions", chat, methods=["POST"])])
if FAULT != "no_server_instrumentation":
    app = OpenTelemetryMiddleware(app, tracer_provider=provider)
uvicorn.run(app, host="127.0.0.1", port=PORT, log_level="warning", ws="none")
