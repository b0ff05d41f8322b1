import json
from dataclasses import replace

import pytest

from tests.dialects.builders import ASK, USER, answer, asks, model, read, read_recorded, says, span, tool
from tests.recordings import load, same_call
from tracing_ui.dialects.spans import role_of

ONE, TWO = {"id": 1}, {"id": 2}
ADK = {"scope": "gcp.vertex.agent", "parent": "agent"}


def outcomes(reading):
    return [(call.name, call.arguments, call.result, call.outcome, call.round) for call in reading.calls]


def test_results_without_ids_pair_with_their_requests_in_order():
    history = [{"role": "user", "content": "Earlier"}, asks(("find", ONE, "old")), answer("stale"), says()]
    both = asks(("find", ONE, "a"), ("find", TWO, "b"))
    reading = read(
        model("m", 2, [*history, USER], both),
        model("n", 4, [*history, USER, both, answer("first"), answer({"error": "gone"})], says()),
    )
    assert outcomes(reading) == [("find", ONE, "first", "ok", 1), ("find", TWO, None, "error", 1)]
    assert (reading.remarks, reading.gaps) == ({"inferred"}, set())


@pytest.mark.parametrize("call_id", [None, "call_0"])
def test_one_call_repeated_over_rounds_and_turns_keeps_each_result(call_id):
    find = asks(("find", ONE, call_id))
    start = [USER, find, answer("last turn", call_id), says(), USER]
    second = [*start, find, answer("pending", call_id)]
    reading = read(
        model("m", 2, start, find),
        model("n", 4, second, find),
        model("o", 6, [*second, find, answer("shipped", call_id)], says()),
    )
    assert outcomes(reading) == [("find", ONE, "pending", "ok", 1), ("find", ONE, "shipped", "ok", 2)]
    assert not reading.gaps


def test_a_request_with_no_result_was_only_requested():
    assert outcomes(read(model("m", 2, [USER], asks(("find", ONE, "a"))))) == [("find", ONE, None, "requested", 1)]


def test_a_span_without_an_id_covers_the_request_with_its_arguments():
    reading = read(model("m", 2, [USER], asks(("find", ONE, "a"), ("find", TWO, "b"))), tool("t", 4, "find", TWO))
    assert [(call.call_id, call.source) for call in reading.calls] == [("a", "model_span"), ("b", "tool_span")]


def test_a_span_with_another_id_covers_no_request():
    reading = read(model("m", 2, [USER], asks(("find", ONE, "a"))), tool("t", 4, "find", ONE, call_id="b"))
    assert [call.call_id for call in reading.calls] == ["a", "b"]


def test_a_call_that_only_an_input_holds_is_unseen_unless_a_tool_span_shows_it():
    later = model("n", 4, [USER, asks(("find", ONE, "a")), answer("shipped", "a")], says())
    assert (read(later).calls, read(later).gaps) == ((), {"calls_unseen"})
    assert read(later, user_message=None).gaps == {"calls_unseen"}
    shown = read(tool("t", 2, "find", call_id="a"), later)
    assert (outcomes(shown), shown.gaps) == ([("find", ONE, "shipped", "ok", None)], set())


def test_a_turn_resumed_by_an_approval_does_not_miss_the_last_turns_calls():
    history = [USER, asks(("find", ONE, "a")), answer("shipped", "a"), asks(("refund", ONE, "b")), answer("done", "b")]
    reading = read(tool("t", 2, "refund", ONE, "done", "b"), model("m", 4, history, says()), user_message="Approve")
    assert ([call.name for call in reading.calls], reading.gaps) == (["refund"], set())


def test_a_round_that_asked_for_tools_needs_a_call():
    asking = model("m", 2, extra={"llm.finish_reason": "tool_calls"})
    assert read(asking).gaps == {"calls_unseen"}
    assert read(tool("t", 1, "find"), asking).gaps == {"calls_unseen"}
    assert not read(asking, tool("t", 4, "find")).gaps


def test_adk_asking_again_or_merging_results_shows_that_tools_ran():
    agent = span("agent", attributes={"gen_ai.operation.name": "invoke_agent"})
    first, second = (span(name, start, name="call_llm", **ADK) for name, start in (("m", 2), ("n", 8)))
    merged = tool("merged", 6, "(merged tools)", **ADK)
    one, two = tool("a", 4, "find", **ADK), tool("b", 4, "find", **ADK)
    assert read(agent, first, second).gaps == {"calls_unseen"}
    assert read(agent, first, one, merged, second).gaps == {"calls_unseen"}
    assert not read(agent, first, one, two, merged, second).gaps


def test_an_agent_that_counted_more_tokens_than_its_model_spans_lost_one():
    counted = {"gen_ai.operation.name": "invoke_agent", "gen_ai.aggregated_usage.output_tokens": 40}
    agent = span("agent", attributes=counted, scope="pydantic-ai")
    first, second = (model(name, 2, extra={"llm.token_count.completion": 20}) for name in "mn")
    assert read(agent, second).gaps == {"calls_unseen"}
    assert not read(agent, first, second).gaps


def test_pydantic_ais_structured_answer_is_no_call():
    parameters = {"model_request_parameters": json.dumps({"output_tools": [{"name": "final_result"}]})}
    reading = read(model("m", 2, [USER], asks(("final_result", ONE, "a")), parameters, scope="pydantic-ai"))
    assert (reading.calls, reading.gaps) == ((), set())


def cut_by_the_limit(recording, turn, *lost):
    def cut(each):
        kept = {key: value for key, value in each.attributes.items() if not key.startswith(lost)}
        return replace(each, attributes=kept, dropped_attributes=len(each.attributes) - len(kept))

    return [cut(each) for each in recording.spans_of(turn)]


def test_at_the_attribute_limit_the_providers_own_request_and_response_are_read():
    recording = load("openai-llm-spans-only")
    turn = recording.turns[2]
    newest = [f"llm.input_messages.{n}." for n in range(7, 20)]
    reading = read_recorded(turn, cut_by_the_limit(recording, turn, "llm.output_messages", "llm.token_count", *newest))
    assert all(same_call(want, call) for want, call in zip(turn["tool_calls"], reading.calls, strict=True))
    assert not reading.gaps
    assert all(model_call.output_tokens for model_call in reading.model_calls)


def test_an_output_lost_to_the_attribute_limit_is_a_gap_unless_tool_spans_stand_in():
    recording = load("traceai-manual")
    turn = recording.turns[2]
    spans = cut_by_the_limit(recording, turn, "gen_ai.output", *(f"gen_ai.input.messages.{n}." for n in range(7, 20)))
    assert not read_recorded(turn, spans).gaps
    assert read_recorded(turn, [each for each in spans if role_of(each) != "tool"]).gaps == {"calls_unseen"}


def test_a_model_span_around_another_is_one_request_and_around_several_is_none():
    outer = model("outer", 2, [USER], asks(("find", ONE, "a")), end=9)
    inner = model("m", 3, extra={"llm.token_count.prompt": 7}, parent="outer", scope="client")
    retry = replace(inner, span_id="retry", failed=True, attributes={"openinference.span.kind": "LLM"})
    reading = read(outer, retry, inner)
    assert ([each.input_tokens for each in reading.model_calls], len(reading.calls)) == ([7], 1)
    assert [each.span_id for each in read(outer, inner, replace(inner, span_id="n")).model_calls] == ["m", "n"]


def test_parallel_requests_of_one_instrumentation_are_not_merged():
    twins = [model(f"{scope}{n}", 2, [USER], says(), scope=scope) for scope in "ab" for n in range(2)]
    assert len(read(*twins).model_calls) == 2


ANTHROPIC = (
    {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "find", "input": ONE}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": '{"ok": true}'}]},
)
GEMINI = (
    {"role": "model", "parts": [{"functionCall": {"name": "find", "args": ONE}}]},
    {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": {"ok": True}}}]},
)
RESPONSES = (
    {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "find", "arguments": '{"id": 1}'},
    {"type": "function_call_output", "call_id": "a", "output": '{"ok": true}'},
)


@pytest.mark.parametrize(
    ("response", "next_request"),
    [
        (ANTHROPIC[0], {"system": "Help.", "messages": [USER, *ANTHROPIC]}),
        ({"candidates": [{"content": GEMINI[0]}]}, {"contents": [{"role": "user", "parts": [{"text": ASK}]}, *GEMINI]}),
        ({"output": [RESPONSES[0]]}, {"input": [USER, *RESPONSES]}),
        ({"output": [RESPONSES[0]]}, {"previous_response_id": "r", "input": [RESPONSES[1]]}),
    ],
)
def test_each_providers_own_messages_are_read(response, next_request):
    first = model("m", 2, extra={"output.value": json.dumps(response)})
    reading = read(first, model("n", 4, output=says(), extra={"input.value": json.dumps(next_request)}))
    assert (outcomes(reading), reading.gaps) == ([("find", ONE, {"ok": True}, "ok", 1)], set())


def test_an_answer_lost_to_the_attribute_limit_is_named():
    reading = read(model("m", 2, [USER], dropped_attributes=40))
    assert (reading.gaps, reading.remarks) == ({"calls_unseen"}, {"attributes_dropped"})
