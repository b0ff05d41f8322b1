"""OTLP requests in the GenAI semantic conventions, and runs played in the test's own process."""

import json
import secrets
import time
import uuid

from tests.servers import scripted_agent


def attribute(value):
    kinds = {bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}
    return {kinds[type(value)]: value} if type(value) in kinds else {"stringValue": json.dumps(value)}


def span(trace_id, name="span", parent="", attributes=None, *, start=None, milliseconds=5, **fields):
    start = time.time_ns() if start is None else start
    return {
        "traceId": trace_id,
        "spanId": secrets.token_hex(8),
        "parentSpanId": parent,
        "name": name,
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + milliseconds * 10**6),
        "attributes": [{"key": key, "value": attribute(value)} for key, value in (attributes or {}).items()],
        **fields,
    }


def tool_span(trace_id, parent, name, arguments=None, result="done", error=None, **options):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": f"call_{secrets.token_hex(4)}",
        "gen_ai.tool.call.arguments": arguments or {},
        **({} if error else {"gen_ai.tool.call.result": result}),
    }
    status = {"status": {"code": 2, "message": error}} if error else {}
    return span(trace_id, f"execute_tool {name}", parent, attributes, **status, **options)


def turn_spans(trace_id, parent, calls=()):
    """A whole turn, the top span first. A call is a tool's name, or `(name, arguments, result, error)` or its start."""
    start = time.time_ns()
    top = span(trace_id, "invoke_agent", parent, {"gen_ai.operation.name": "invoke_agent"}, start=start)
    tools = [
        tool_span(trace_id, top["spanId"], *([call] if isinstance(call, str) else call), start=start + number * 10**7)
        for number, call in enumerate(calls, 1)
    ]
    answer = [{"role": "assistant", "parts": [{"type": "text", "content": "Done."}], "finish_reason": "stop"}]
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.output.messages": answer}
    model = span(trace_id, "chat", top["spanId"], attributes, start=start + (len(calls) + 1) * 10**7)
    top["endTimeUnixNano"] = model["endTimeUnixNano"]
    return [top, *tools, model]


def request_of(spans, project="shop"):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": project}}]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}


def export(api, spans, project="shop"):
    return api.post("/v1/traces", json.dumps(request_of(spans, project)), content_type="application/json")


def created(api, path, body):
    reply = api.post(f"/api/v1/{path}/", body)
    assert reply.status_code == 201, reply.content
    return reply.json()


def start_simulation(api, agent_url, *scenarios, **settings):
    """The new simulation. A scenario is a list of lines, or the body of `POST scenarios/`."""
    agent = created(api, "agents", {"name": "Shop agent", "url": agent_url})
    bodies = [each if isinstance(each, dict) else {"name": each[0], "script": each} for each in scenarios]
    ids = [created(api, "scenarios", body)["id"] for body in bodies]
    body = {"name": f"Simulation {uuid.uuid4().hex[:6]}", "agent": agent["id"], "scenarios": ids}
    return created(api, "simulations", body | settings)


def sent_context(request):
    """The trace id and parent span id that a request to the agent carried."""
    return request.headers["traceparent"].split("-")[1:3]


def play(api, worker, *scenarios, calls=None, **settings):
    """Play a run to its end and return its id. `calls` gives, by user line, the turn's calls, or None for no trace."""
    with scripted_agent() as agent:
        simulation = start_simulation(api, agent.url, *scenarios, **settings)
        worker.drain()
    for request in agent.requests:
        if (made := (calls or {}).get(request.said, ())) is not None and "traceparent" in request.headers:
            assert export(api, turn_spans(*sent_context(request), made)).status_code == 200
    worker.finish()
    return simulation["latest_run"]


def transcripts(api, run):
    listed = api.get(f"/api/v1/runs/{run}/conversations/").json()["results"]
    return [api.get(f"/api/v1/conversations/{each['id']}/").json() for each in listed]
