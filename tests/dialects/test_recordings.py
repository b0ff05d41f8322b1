import pytest

from tests.recordings import CASES, load, same_call
from tracing_ui.dialects.turns import read_turn


def read(turn, spans):
    return read_turn(spans, sent_span_id=turn["parent_span_id"], user_message=turn["user"])


@pytest.mark.parametrize("case", CASES)
def test_recording_gives_its_calls_and_no_gap(case):
    recording = load(case)
    for turn in recording.turns:
        reading = read(turn, recording.spans_of(turn))
        left = list(reading.calls)
        for want in turn["tool_calls"]:
            match = next((call for call in left if same_call(want, call)), None)
            assert match, (want, left)
            left.remove(match)
        assert not left
        assert not reading.gaps
        assert not reading.only_http
