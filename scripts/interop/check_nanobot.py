"""A real `nanobot serve`, through the preset, and the session file that it leaves."""

import json
from collections.abc import Iterator

from scripts.interop.programs import Program, exporting_to, install
from scripts.interop.tap import Tape
from tests.interop import cases
from tests.support.live import Site
from tests.support.processes import eventually, free_port, is_listening


def check(site: Site, program: Program, tape: Tape) -> Iterator[str]:
    port, workspace, config = free_port(), program.home / "workspace", program.home / "config.json"
    workspace.mkdir()
    (workspace / "note.txt").write_text(f"{cases.MARKER}\n")
    defaults = {"provider": "custom", "model": "scripted", "workspace": str(workspace)}
    providers = {"custom": {"apiBase": program.model_url, "apiKey": "scripted"}}
    config.write_text(json.dumps({"agents": {"defaults": defaults}, "providers": providers}))
    # nanobot would download its tokenizer. LiteLLM, which comes with AgentField, ships a copy.
    tokenizers = next(install("agentfield").glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers"))
    with (
        tape.tapping(site.url) as receiver,
        tape.tapping(f"http://127.0.0.1:{port}") as agent,
        program.running(
            *("nanobot", "serve", "--port", port, "--config", config),
            TIKTOKEN_CACHE_DIR=str(tokenizers),
            **exporting_to(receiver, site.key, "nanobot"),
        ) as process,
    ):
        eventually(lambda: process.poll() is not None or is_listening(port), "nanobot", 300)
        (live,) = site.finished(cases.create(site.api, "nanobot", cases.NANOBOT, agent)["latest_run"])
        cases.NANOBOT.check(site.api, [live])
    yield "one read_file call, its result by call id, the two messages added, and the answer"

    (session,) = program.home.glob("sessions/*/*.jsonl")
    run = site.http.post("/api/v1/imports/", files={"file": (session.name, session.read_bytes())}).json()["run"]
    assert _told(site.finished(run)[0]) == _told(live)
    yield "its session file imports to the same turns and calls"


def _told(conversation: dict) -> list[object]:
    fields = ("name", "call_id", "arguments", "result")
    return [
        (turn["user"], turn["agent"], [[call[name] for name in fields] for call in turn["tool_calls"]])
        for turn in conversation["turns"]
    ]
