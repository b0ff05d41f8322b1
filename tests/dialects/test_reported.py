from tests.dialects.builders import USER, asks, model, read, tool
from tracing_ui.dialects.calls import Call

ONE, TWO = {"id": 1}, {"id": 2}


def test_a_report_fills_what_the_span_did_not_record():
    reading = read(tool("a", 2, "find", call_id="c"), reported=[Call("find", ONE, "shipped", call_id="c")])
    (call,) = reading.calls
    assert (call.arguments, call.result, call.duration_ms, call.source) == (ONE, "shipped", 1, "tool_span")
    assert not reading.remarks


def test_reports_pair_by_equal_arguments_before_order_whatever_their_ids():
    spans = tool("a", 2, "find", ONE, call_id="x"), tool("b", 3, "find", TWO, call_id="y")
    reading = read(*spans, reported=[Call("find", TWO, "two", call_id="1"), Call("find", ONE, "one", call_id="2")])
    assert [(call.span_id, call.result) for call in reading.calls] == [("a", "one"), ("b", "two")]


def test_a_reported_call_that_no_span_shows_keeps_its_place():
    reported = [Call("greet"), Call("find"), Call("find"), Call("refund")]
    reading = read(tool("a", 2, "find"), tool("b", 3, "refund"), reported=reported)
    found = [(call.name, call.span_id) for call in reading.calls]
    assert found == [("greet", None), ("find", "a"), ("find", None), ("refund", "b")]


def test_a_report_settles_a_call_that_spans_show_only_as_requested():
    report = Call("find", ONE, error="gone", outcome="error", duration_ms=5)
    reading = read(model("m", 2, [USER], asks(("find", ONE, "c"))), reported=[report])
    (call,) = reading.calls
    assert (call.outcome, call.error, call.duration_ms, call.round, call.call_id) == ("error", "gone", 5, 1, "c")
    assert not reading.remarks
