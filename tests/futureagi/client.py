"""The requests that Future AGI's client makes."""

import json
import secrets
import time

from rest_framework.test import APIClient

from tests.support.spans import created, request_of, span


def new_simulation(api, *scenarios, name="Support / chat ü", **settings):
    """A scenario is a list of lines, or the body of `POST scenarios/`."""
    agent = created(api, "agents", {"name": f"Agent of {name}", "kind": "future_agi"})
    bodies = [
        each if isinstance(each, dict) else {"name": f"{name} {number}", "script": each}
        for number, each in enumerate(scenarios)
    ]
    ids = [created(api, "scenarios", body)["id"] for body in bodies]
    return created(api, "simulations", {"name": name, "agent": agent["id"], "scenarios": ids} | settings)


class Client:
    def __init__(self, key):
        self.http = APIClient(headers={"x-api-key": key, "x-secret-key": "anything"})

    def post(self, path, body=None):
        reply = self.http.post(f"/simulate/{path}/", body or {})
        assert reply.status_code == 200, reply.content
        return reply.json()["result"]

    def start(self, simulation):
        """The ids of the run's conversations."""
        self.run = self.post(f"run-tests/{simulation['id']}/chat-execute")["execution_id"]
        return self.batch()["call_execution_ids"]

    def batch(self):
        return self.post(f"test-executions/{self.run}/chat/call-executions/batch")

    def open(self, call):
        return self.post(f"call-executions/{call}/chat/send-message", {"initiate_chat": True})

    def reply(self, call, text="Done.", *others, latency=10, **fields):
        messages = [{"role": "user", "content": text, **fields}, *others]
        body = {"messages": messages, "metrics": {"latency": latency}, "initiate_chat": False}
        return self.post(f"call-executions/{call}/chat/send-message", body)

    def give_up(self, call, status, reason):
        reply = self.http.patch(f"/simulate/call-executions/{call}/", {"status": status, "ended_reason": reason})
        assert (reply.status_code, "result" in reply.json()) == (200, True)

    def export(self, *spans):
        reply = self.http.post("/tracer/v1/traces", json.dumps(request_of(spans)), content_type="application/json")
        assert reply.status_code == 200, reply.content


def traced_turn(call, tool, *, skew=0, key="fi.simulator.call_execution_id"):
    """An `agent-turn` span of one second, from now by a clock that is `skew` seconds off, and a hand-made tool span."""
    start, trace_id = time.time_ns() + int(skew * 10**9), secrets.token_hex(16)
    top = span(trace_id, "agent-turn", "", {key: call}, start=start, milliseconds=1000)
    attributes = {"tool.name": tool, "tool.parameters": "{}", "tool.result": "ok"}
    return [top, span(trace_id, f"execute: {tool}", top["spanId"], attributes, start=start + 1000)]
