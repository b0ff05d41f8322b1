import json

import pytest

from simulations.imports.formats import read_files
from tests.imports.formats.files import FIXTURES, fixture, read, turns

NAMES = sorted(path.name.removesuffix(".expected.json") for path in FIXTURES.glob("*.expected.json"))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", NAMES)
def test_a_recorded_transcript_reads_as_expected(name, order):
    files = [fixture(path.name) for path in sorted(FIXTURES.glob(f"{name}.*")) if ".expected" not in path.name]
    (conversation,) = read_files(files[::order]).conversations
    assert conversation.format == name.split("-")[0]
    assert [
        {
            "user": turn.user,
            "agent": turn.agent,
            "tool_calls": [
                {key: getattr(call, key) for key in ("name", "arguments", "result", "error")}
                | {"pending": call.outcome == "requested"}
                for call in turn.calls
            ],
        }
        for turn in conversation.turns
    ] == json.loads(fixture(f"{name}.expected.json")[1])["turns"]


def test_an_agentfield_trace_gives_latency_rounds_and_its_system_prompt():
    (conversation,) = read_files([fixture("agentfield-weather.json")]).conversations
    (turn,) = conversation.turns
    assert [(call.round, round(call.duration_ms)) for call in turn.calls] == [(1, 547), (1, 50), (2, 43)]
    assert (conversation.system_prompt, turn.details["rounds"], turn.status) == (
        "You are a travel assistant.",
        3,
        "complete",
    )


def test_a_typescript_trace_is_read():
    call = {"toolName": "a__b", "arguments": {}, "error": "refused", "latencyMs": 0, "turn": 0}
    (turn,) = turns({"calls": [call], "totalTurns": 2, "totalToolCalls": 1, "finalResponse": "No."})
    assert (turn.agent, turn.calls[0].name, turn.calls[0].outcome) == ("No.", "a__b", "error")


def test_go_s_null_list_means_no_calls():
    (turn,) = turns({"Calls": None, "TotalTurns": 1, "TotalToolCalls": 0, "FinalResponse": "Hi"})
    assert (turn.calls, turn.status) == ((), "complete")


def test_each_trace_of_a_file_is_a_conversation_even_inside_a_reasoner_s_reply():
    trace = json.loads(fixture("agentfield-weather.json")[1])
    first, second = read(trace, {"reply": "text", "trace": trace}).conversations
    assert first.turns == second.turns


@pytest.mark.parametrize(
    ("name", "expected"),
    [("weather", (0, 0, False)), ("call-limit", (0, 1, True)), ("lazy-turn-limit", (1, 0, True))],
)
def test_agentfield_s_limits_are_shown(name, expected):
    details = read_files([fixture(f"agentfield-{name}.json")]).conversations[0].turns[0].details
    assert (details["hydration_retries"], details["refused_calls"], details["ended_by_limit"]) == expected


def test_calls_after_a_timeout_were_only_requested():
    trace = json.loads(fixture("agentfield-call-limit.json")[1])
    trace["calls"][1] |= {"result": None, "error": "TimeoutError: slow"}
    (turn,) = turns(trace | {"final_response": None, "messages": trace["messages"][:-1]})
    assert ([call.outcome for call in turn.calls], turn.details["ended_by_limit"]) == (
        ["ok", "error", "requested"],
        False,
    )
