"""A turn that lost spans must not look complete with a call gone."""

from collections import Counter

import pytest

from tests.dialects.builders import read_recorded
from tests.recordings import CASES, load
from tracing_ui.dialects.spans import role_of


def complete_with_a_call_gone(recording, spans_of):
    """The numbers of such turns, by the rules that settle a conversation."""
    readings = [read_recorded(turn, spans_of(turn)) for turn in recording.turns]
    readable = any(reading.readable for reading in readings)
    return [
        number
        for number, (turn, reading) in enumerate(zip(recording.turns, readings, strict=True), 1)
        if readable and reading.roles and not reading.gaps and not reading.only_http
        if Counter(want["name"] for want in turn["tool_calls"]) - Counter(call.name for call in reading.calls)
    ]


@pytest.mark.parametrize("case", CASES)
def test_without_tool_spans_calls_are_inferred_or_the_turn_is_not_complete(case):
    recording = load(case)

    def spans_of(turn):
        return [span for span in recording.spans_of(turn) if role_of(span) != "tool"]

    assert not complete_with_a_call_gone(recording, spans_of)
