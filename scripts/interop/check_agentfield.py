"""A real AgentField reasoner, through the preset: with its own trace, and with OpenTelemetry instead."""

import json
from collections.abc import Iterator

from scripts.interop.programs import Program, exporting_to
from scripts.interop.tap import Tape
from tests.interop import cases
from tests.servers import scripted_agent
from tests.support.live import Site
from tests.support.processes import eventually, free_port, is_listening

SKILL = {
    "id": "check_order",
    "description": "Look up an order.",
    "input_schema": {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]},
    "invocation_target": "shop:skill:check_order",
}
DISCOVERY = {"capabilities": [{"agent_id": "shop", "health_status": "active", "skills": [SKILL]}]}


def check(site: Site, program: Program, tape: Tape) -> Iterator[str]:
    port = free_port()
    with (
        scripted_agent(DISCOVERY) as control_plane,
        tape.tapping(site.url) as receiver,
        tape.tapping(f"http://127.0.0.1:{port}") as agent,
        program.running(
            "agentfield_agent",
            port,
            AGENTFIELD_SERVER_URL=control_plane.origin,
            **exporting_to(receiver, site.key, "agentfield"),
        ) as process,
    ):
        eventually(lambda: process.poll() is not None or is_listening(port), "AgentField", 300)
        for name, case in (("its own trace", cases.AGENTFIELD), ("OpenTelemetry", cases.AGENTFIELD_UNTOLD)):
            case.check(site.api, site.finished(cases.create(site.api, name, case, agent)["latest_run"]))
            yield f"a live reasoner's calls, from {name}"

    replies = [reply.json() for _, request, reply in tape.exchanges if request.path == cases.AGENTFIELD.path]
    file = "".join(json.dumps(reply["trace"]) + "\n" for reply in replies)
    run = site.http.post("/api/v1/imports/", files={"file": ("traces.jsonl", file)}).json()["run"]
    cases.AGENTFIELD.check(site.api, [{"turns": [each["turns"][0] for each in site.finished(run)]}])
    yield "the same traces, imported"
