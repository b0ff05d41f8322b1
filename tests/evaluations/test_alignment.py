from simulations.evaluations.alignment import align
from tests.assertions.build import call, talk, turn


def outline(before, after):
    steps = align(talk(before), talk(after))
    return [f"{'*' * step.first}{step.status} {(step.before or step.after).name}" for step in steps]


def test_only_the_first_difference_is_marked():
    assert outline(turn("a", "b", "c"), turn("a", "c", "d")) == ["same a", "*removed b", "same c", "added d"]


def test_a_common_start_is_never_split():
    assert outline(turn(*"abc"), turn(*"axabc"))[:2] == ["same a", "*added x"]


def test_other_arguments_or_another_outcome_are_a_change():
    (step,) = align(talk(turn(call("a", {"id": 1}))), talk(turn(call("a", {"id": 2}))))
    assert (step.status, step.note) == ("changed", "In this run id was 2, not 1.")
    assert outline(turn("a"), turn(call("a", {}, outcome="error"))) == ["*changed a"]


def test_parallel_calls_in_another_order_are_no_difference():
    together = turn(call("a", {}, round=1), call("b", {}, round=1))
    overlapping = turn(call("b", {}, start_ns=0, end_ns=9), call("a", {}, start_ns=1, end_ns=5))
    for other in (overlapping, turn("b", "a")):
        assert {*outline(together, other), *outline(other, together)} == {"same a", "same b"}


def test_sequential_calls_in_another_order_differ():
    assert outline(turn("a", "b"), turn("b", "a"))[0].startswith("*")


def test_what_may_have_gone_unseen_is_not_called_a_difference():
    assert outline(turn("a", "b"), turn(call("a"), complete=False)) == ["unknown a", "unknown b"]
