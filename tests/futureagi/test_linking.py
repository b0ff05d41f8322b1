import time

import pytest

from tests.futureagi.client import Client, new_simulation, traced_turn
from tests.support.spans import transcripts
from tracing_ui.accounts.keys import issue_key
from tracing_ui.traces.models import Capture, Trace

ALL_THREE = [([name], "complete") for name in "abc"]
UNKNOWN = ([], "missing")


@pytest.fixture
def play(api, fi, worker):
    """Plays three like turns of a second each, whose spans hold no message. Gives each turn's spans, unsent."""

    def play(**options):
        worker.clock.move_to(time.time(), tick=False)
        (call,) = fi.start(new_simulation(api, ["Yes"] * 3))
        spans = []
        fi.open(call)
        for tool in "abc":
            worker.clock.shift(0.01)
            spans.append(traced_turn(call, tool, **options))
            worker.clock.shift(1.01)
            fi.reply(call, latency=1000)
        return spans

    return play


def calls_of(api, fi, worker):
    worker.finish()
    (conversation,) = transcripts(api, fi.run)
    names = [[call["name"] for call in turn["tool_calls"]] for turn in conversation["turns"]]
    assert conversation["call_count"] == sum(map(len, names))
    return list(zip(names, [turn["capture"]["status"] for turn in conversation["turns"]], strict=True))


@pytest.mark.parametrize("named", ["fi.simulator.call_execution_id", "gen_ai.simulator.call_execution_id", "thread_id"])
def test_a_trace_reaches_its_turn_by_any_attribute_that_names_the_conversation(api, fi, worker, play, named):
    fi.export(*play(key=named)[1])
    assert calls_of(api, fi, worker) == [UNKNOWN, (["b"], "complete"), UNKNOWN]


def test_a_tool_span_that_comes_before_its_parent_is_linked_with_it(api, fi, worker, play):
    tops, tools = zip(*play(skew=-3600), strict=True)
    fi.export(*tools)
    fi.export(*tops)
    assert calls_of(api, fi, worker) == ALL_THREE


def test_a_trace_that_fits_several_turns_is_held_until_others_show_the_clock(api, fi, worker, play):
    first, second, third = play(skew=3600)
    fi.export(*second)
    assert calls_of(api, fi, worker) == [UNKNOWN] * 3
    fi.export(*first, *third)
    assert calls_of(api, fi, worker) == ALL_THREE


def test_a_trace_is_moved_when_the_clock_turns_out_to_be_a_turn_ahead(api, fi, worker, play):
    first, second, third = play(skew=1.02)
    fi.export(*first)
    assert calls_of(api, fi, worker) == [UNKNOWN, (["a"], "complete"), UNKNOWN]
    fi.export(*second, *third)
    assert calls_of(api, fi, worker) == ALL_THREE
    assert [capture.span_count for capture in Capture.objects.all()] == [2, 2, 2]


def test_another_organization_s_spans_reach_no_turn(api, fi, worker, play, other_organization):
    Client(issue_key(other_organization, "Theirs")).export(*play()[0])
    assert calls_of(api, fi, worker) == [UNKNOWN] * 3


def test_a_trace_that_holds_several_conversations_reaches_none(api, fi):
    calls = fi.start(new_simulation(api, ["Hi"], repetitions=2))
    for call in calls:
        fi.open(call)
    fi.export(*(span | {"traceId": "ab" * 16} for call in calls for span in traced_turn(call, "a")))
    assert Trace.objects.get().capture is None
