import json

import pytest

from simulations.imports.formats import read_files
from tests.imports.formats.files import asks, lines, read, result, says, turns, user

TOOL = {"type": "function", "function": {"name": "look_up", "description": "Finds", "parameters": {"type": "object"}}}
CHAT = [
    {"role": "system", "content": "Be brief."},
    user([{"type": "text", "text": "Où?"}]),
    asks("a"),
    result("a", '{"at": "home"}'),
    says("Home."),
    user("Thanks"),
    says("Bye."),
]


@pytest.mark.parametrize(
    "data",
    [
        lines(CHAT),
        lines(*CHAT),
        lines({"messages": CHAT}),
        lines([CHAT]),
        json.dumps([{"messages": CHAT}], indent=2).encode("utf-16"),
        b"\xef\xbb\xbf\r\n" + lines(*CHAT).replace(b"\n", b"\r\n\r\n"),
    ],
    ids=range(6),
)
def test_a_message_list_reads_the_same_however_it_is_saved(data):
    (conversation,) = read_files([("log.txt", data)]).conversations
    first, second = conversation.turns
    assert (conversation.system_prompt, first.user, first.agent) == ("Be brief.", "Où?", "Home.")
    assert [(c.name, c.arguments, c.result, c.round, c.duration_ms) for c in first.calls] == [
        ("look_up", {"id": 1}, {"at": "home"}, 1, None)
    ]
    assert (second.calls, second.status) == ((), "complete")


def test_a_repeated_id_pairs_with_the_nearest_earlier_call():
    first, second = turns([user("1"), asks("a"), user("2"), asks("a"), result("a", "x"), asks("a"), result("a", "y")])
    assert [call.outcome for call in first.calls] == ["requested"]
    assert [(call.result, call.round) for call in second.calls] == [("x", 1), ("y", 2)]


def test_a_result_whose_call_is_not_in_the_file_makes_its_turn_partial():
    first, second = turns([user("1"), result("gone", "x"), says("ok"), user("2"), says("ok")])
    assert (first.status, first.notices[0]["code"], second.status) == ("partial", "calls_unseen", "complete")


def test_a_log_with_no_sign_of_tools_is_no_report_of_calls():
    upload = read([user("Refund me"), says("Refunded.")])
    assert upload.conversations[0].turns[0].status == "off"
    assert "no tool call" in upload.warnings[0]
    assert turns({"messages": [user("Hi"), says("Hi")], "tools": [TOOL]})[0].status == "complete"


def test_a_greeting_and_remarks_are_kept():
    greeting, turn = turns(
        [says("Welcome"), user("Go"), asks("a") | {"content": "Looking"}, result("a", ""), says("Done")]
    )
    assert (greeting.user, greeting.agent, turn.details["remarks"]) == (None, "Welcome", ["Looking"])


def test_legacy_function_calls_are_read():
    call = {"role": "assistant", "function_call": {"name": "f", "arguments": "{}"}}
    (turn,) = turns([user("Go"), call, {"role": "function", "name": "f", "content": "done"}, says("ok")])
    assert [(call.name, call.result) for call in turn.calls] == [("f", "done")]


def test_anthropic_tool_results_do_not_open_a_turn():
    uses = [{"type": "tool_use", "id": id, "name": "look_up", "input": {"id": id}} for id in "abc"]
    results = [
        {"type": "tool_result", "tool_use_id": "b", "content": "No such id", "is_error": True},
        {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": '{"n": 1}'}]},
    ]
    answer = says([{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "One."}])
    (conversation,) = read(
        {
            "system": [{"type": "text", "text": "Be brief."}],
            "tools": [{"name": "look_up", "input_schema": {"type": "object"}}],
            "messages": [user("Go"), says(uses), user(results), answer],
        }
    ).conversations
    (turn,) = conversation.turns
    assert (conversation.system_prompt, conversation.tools[0].parameters, turn.agent) == (
        "Be brief.",
        {"type": "object"},
        "One.",
    )
    assert [(call.outcome, call.result, call.error) for call in turn.calls] == [
        ("ok", {"n": 1}, None),
        ("error", None, "No such id"),
        ("requested", None, None),
    ]


def test_a_file_of_tool_schemas_describes_the_transcripts_beside_it():
    (conversation,) = read_files([("tools.json", lines([TOOL])), ("log.json", lines(CHAT))]).conversations
    assert [(tool.name, tool.description) for tool in conversation.tools] == [("look_up", "Finds")]
