"""What is played against each real program, and what must come of it. `make interop` and the replays share these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

RECORDINGS = Path(__file__).parents[1] / "fixtures" / "interop"
MARKER = "marker=NANOBOT_TOOL_OK"
FUTURE_AGI_NAME = "Support / Zürich"


@dataclass(frozen=True)
class Case:
    agent: dict
    # Each is a list of lines, or the body of `POST scenarios/` without its name.
    scenarios: Sequence
    # Takes a function that calls the API, and the run's transcripts.
    check: Callable
    path: str = ""
    settings: dict = field(default_factory=lambda: {"trace_wait_seconds": 15})


def create(api, name, case, origin=""):
    """The new simulation. `api` takes a path, and a body to post."""
    agent = api("agents/", {"name": name, **case.agent, **({"url": origin + case.path} if origin else {})})
    bodies = [each if isinstance(each, dict) else {"script": each} for each in case.scenarios]
    ids = [api("scenarios/", {"name": f"{name} {number}", **body})["id"] for number, body in enumerate(bodies, 1)]
    return api("simulations/", {"name": name, "agent": agent["id"], "scenarios": ids, **case.settings})


def orders_in(conversation):
    return [[call["arguments"]["order"] for call in turn["tool_calls"]] for turn in conversation["turns"]]


def spans_of(api, turn):
    (trace,) = turn["capture"]["traces"]
    return [api(f"traces/{trace}/spans/{row['id']}/") for row in api(f"traces/{trace}/spans/")["results"]]


def same(found, expected):
    """Outside pytest, a bare assertion would not show the values."""
    assert found == expected, f"found {found!r}, expected {expected!r}"


def _check_future_agi(api, conversations):
    same(
        [orders_in(each) for each in conversations],
        [
            [[], ["ORD-1"], ["ORD-2", "ORD-3"]],
            [["ORD-4"], [], ["ORD-4"], []],
            [["ORD-5"], [], ["ORD-6"], ["ORD-7"]],
            [["ORD-8"], []],
            [[]],
            [[], [], ["ORD-9"]],
        ],
    )
    same([each["end_reason"] for each in conversations], ["script_done"] * 3 + ["agent_error"] * 2 + ["script_done"])
    for conversation in conversations:
        for turn in conversation["turns"]:
            same(turn["capture"]["status"], "missing" if turn["user"] == "Crash" else "complete")
            same(len(turn["capture"]["traces"]), turn["user"] != "Crash")
            for call in turn["tool_calls"]:
                same(call["result"], call["arguments"] | {"status": "shipped"})
                assert call["duration_ms"] is not None
    direct, with_tool = (spans_of(api, turn) for turn in conversations[0]["turns"][:2])
    same([span["name"] for span in direct], ["agent-turn", "ChatCompletion"])
    same([span["role"] for span in with_tool[1:]], ["model", "tool", "model"])
    same(with_tool[2]["name"], "execute: check_order")
    same(with_tool[0]["attributes"]["thread_id"], conversations[0]["id"])
    assert "support" in [project["name"] for project in api("projects/")["results"] if project["span_count"]]


def _check_agentfield(api, conversations):
    (turns,) = [each["turns"] for each in conversations]
    same({turn["capture"]["status"] for turn in turns}, {"complete"})
    same(
        [[(call["arguments"]["order"], call["outcome"], call["round"]) for call in t["tool_calls"]] for t in turns],
        [[], [("ORD-1", "ok", 1)], [("ORD-2", "ok", 1), ("ORD-3", "error", 1)], [("ORD-4", "ok", 2)]],
    )
    facts = ("rounds", "hydration_retries", "refused_calls", "ended_by_limit")
    same(
        [[turn["details"][name] for name in facts] for turn in turns],
        [[1, 0, 0, False], [2, 0, 0, False], [1, 0, 1, True], [2, 1, 0, True]],
    )
    (call,) = turns[1]["tool_calls"]
    same((call["name"], call["result"]), ("shop__skill__check_order", {"order": "ORD-1", "status": "shipped"}))
    assert call["duration_ms"] > 0


def _check_agentfield_spans(api, conversations):
    (conversation,) = conversations
    same((conversation["capture_status"], orders_in(conversation)), ("complete", [[], ["ORD-1", "ORD-2"]]))
    for call in conversation["turns"][1]["tool_calls"]:
        same(call["result"], call["arguments"] | {"status": "shipped"})
    same([each["verdict"] for each in conversation["assertions"]], ["pass", "fail"])


def _check_nanobot(api, conversations):
    (conversation,) = conversations
    same(conversation["capture_status"], "complete")
    reading, greeting = conversation["turns"]
    (call,) = reading["tool_calls"]
    same((call["name"], call["arguments"], MARKER in call["result"]), ("read_file", {"path": "note.txt"}, True))
    same((reading["agent"], greeting["tool_calls"]), (f"The file holds {MARKER}.", []))
    _, second = [span["model_request"] for span in spans_of(api, reading) if span["model_request"]]
    asked, answered = [message for message in second["inputs"] if message["new"]]
    same((asked["role"], answered["role"]), ("assistant", "tool"))
    same((asked["requests"][0]["call_id"], answered["call_id"]), (call["call_id"],) * 2)


FUTURE_AGI = Case(
    {"kind": "future_agi"},
    [
        ["Hello", "Where is ORD-1?", "And ORD-2 and ORD-3?"],
        ["Where is ORD-4?", "Yes", "Where is ORD-4?", "Yes"],
        ["Report on ORD-5", "Thanks", "Report on ORD-6", "Where is ORD-7?"],
        ["Where is ORD-8?", "Crash", "Never sent"],
        ["Crash"],
        ["Yes", "Yes", "Where is ORD-9?"],
    ],
    _check_future_agi,
)
AGENTFIELD = Case(
    {"preset": "agentfield"},
    [["Hello", "Where is ORD-1?", "Limited: ORD-2 and ORD-3", "Lazy: ORD-4"]],
    _check_agentfield,
    "/reasoners/chat",
    {"capture_tool_calls": False},
)
_BUDGETS = [{"type": "budget", "per": "turn", "max_rounds": 2}, {"type": "budget", "max_calls": 1}]
AGENTFIELD_UNTOLD = Case(
    {"preset": "agentfield"},
    [{"script": ["Hello", "Where are ORD-1 and ORD-2?"], "assertions": _BUDGETS}],
    _check_agentfield_spans,
    "/reasoners/untold",
)
NANOBOT = Case({"preset": "nanobot"}, [["Read note.txt please", "Thanks"]], _check_nanobot, "/v1/chat/completions")
