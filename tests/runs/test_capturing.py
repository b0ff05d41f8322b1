"""A simulation from the API's request to the calls that it reports."""

from tests.support.spans import play, transcripts


def test_a_turn_with_no_call_differs_from_a_turn_with_no_trace(api, worker):
    calls = {"Hello": [], "Refund": [("refund", {"order": 1}, {"refunded": True})], "Lost": None}
    [conversation] = transcripts(api, play(api, worker, ["Hello", "Refund", "Lost"], calls=calls))
    hello, refund, lost = conversation["turns"]
    assert (hello["capture"]["status"], hello["tool_calls"]) == ("complete", [])
    assert (lost["capture"]["status"], lost["tool_calls"]) == ("missing", [])
    assert "no traces received from the agent" in lost["capture"]["notices"][0]["message"]
    [call] = refund["tool_calls"]
    assert (call["name"], call["arguments"], call["result"]) == ("refund", {"order": 1}, {"refunded": True})
    assert (call["outcome"], call["duration_ms"]) == ("ok", 5)
    assert conversation["capture_status"] == "partial"
