"""Record real agents' OTLP traffic as test fixtures: python scripts/record [CASE...]"""

import argparse
import json
import secrets
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx
from cases import REPOSITORY, Case, load_cases
from conversation import SCRIPTS, TURNS, Turn
from environment import install, running, variables
from expectation import expected_calls, faults
from loopback import Export, Loopback, serving
from scrubbing import scrub

FIXTURES = REPOSITORY / "tests/fixtures/recordings"
QUIET_SECONDS = 2


def play(case: Case, turn: Turn, url: str, loopback: Loopback, tool_log: Path) -> dict[str, Any]:
    trace_id, span_id, capture_id = secrets.token_hex(16), secrets.token_hex(8), str(uuid.uuid4())
    headers = {"traceparent": f"00-{trace_id}-{span_id}-01", "baggage": f"arklex.capture.id={capture_id}"}
    tool_log.write_text("")
    loopback.steps.extend(SCRIPTS[case.script](turn))
    response = httpx.post(f"{url}/chat", json={"message": turn.user}, headers=headers, timeout=120, trust_env=False)
    reply = response.raise_for_status().json()["reply"]
    calls = expected_calls(case, tool_log.read_text())
    if reply != turn.agent or loopback.steps or len(calls) < len(turn.calls):
        raise RuntimeError(f"the agent left the script at {turn.user!r}: it made {len(calls)} calls and said {reply!r}")
    link = {"trace_id": trace_id, "parent_span_id": span_id, "capture_id": capture_id}
    return link | {"user": turn.user, "agent": reply, "tool_calls": calls}


def await_quiet(loopback: Loopback) -> None:
    seen = -1
    while seen < len(loopback.exports):
        seen = len(loopback.exports)
        time.sleep(QUIET_SECONDS)


def write(target: Path, case: Case, turns: list[dict[str, Any]], exports: list[Export]) -> None:
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    for number, export in enumerate(exports, 1):
        (target / f"{number:03}.{'json' if export.is_json else 'pb'}").write_bytes(export.body)
    expected = {"source": case.source, "packages": case.versions, "linked_by": "traceparent", "turns": turns}
    (target / "expected.json").write_text(json.dumps(expected, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")


def record(case: Case) -> str:
    folder = install(case)
    with ExitStack() as stack:
        loopback = stack.enter_context(serving())
        env = variables(case, folder, loopback.url)
        if case.mcp_server:
            server = running("mcp_server.py", folder, env | {"OTEL_SERVICE_NAME": "shop-tools"})
            env["MCP_URL"] = f"{stack.enter_context(server)}/mcp"
        url = stack.enter_context(running(case.file, folder, env))
        turns = [play(case, turn, url, loopback, Path(env["TOOL_LOG"])) for turn in TURNS]
        await_quiet(loopback)
    exports = [scrub(export, folder) for export in loopback.exports]
    found = list(faults(case, turns, exports))
    target = FIXTURES / case.name if case.kept and not found else folder / "recordings" / case.name
    write(target, case, turns, exports)
    if found:
        raise RuntimeError(f"{'; '.join(found)}: see {target}")
    size = sum(len(export.body) for export in exports) // 1000
    return f"{len(exports)} requests, {size} kB in {target.relative_to(REPOSITORY)}"


def main() -> int:
    cases = load_cases()
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"cases: {', '.join(cases)}")
    parser.add_argument("names", nargs="*", metavar="CASE", help="every case, if none is named")
    names = parser.parse_args().names or list(cases)
    if unknown := [name for name in names if name not in cases]:
        parser.error(f"no such case: {', '.join(unknown)}")
    failed = False
    for name in names:
        try:
            print(f"{name}: {record(cases[name])}", flush=True)
        except (RuntimeError, OSError, httpx.HTTPError, subprocess.CalledProcessError) as error:
            print(f"{name} FAILED: {error}", flush=True)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
