import pytest

from simulations.evaluations.statistics import Tally, compare, pass_hat_k, wilson_interval


def test_wilson_interval_leaves_out_inconclusive_conversations():
    assert wilson_interval(Tally(8, 2, 90)) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert wilson_interval(Tally(0, 20)) == (0, pytest.approx(0.1611, abs=1e-4))
    assert wilson_interval(Tally(20, 0))[1] == 1
    assert wilson_interval(Tally(inconclusive=3)) is None


def test_pass_hat_k_starts_from_one():
    assert pass_hat_k(Tally(n, 4 - n) for n in range(5)) == pytest.approx([0.5, 1 / 3, 0.25, 0.2])


def test_pass_hat_k_leaves_out_scenarios_with_fewer_than_k_decided():
    assert pass_hat_k([Tally(3), Tally(0, 1, 2), Tally(inconclusive=3)]) == [0.5, 1, 1]
    assert pass_hat_k([Tally(inconclusive=1)]) == []


def test_a_scenario_is_flaky_only_if_it_both_passed_and_failed():
    assert Tally.of(["pass", "fail"]).flaky
    assert not Tally.of(["pass", "inconclusive"]).flaky


@pytest.mark.parametrize(
    ("before", "after", "status", "p_value", "significant"),
    [
        (Tally(1, 0), Tally(0, 1), "regressed", 0.5, False),
        (Tally(0, 1), Tally(1, 0), "fixed", 0.5, False),
        (Tally(3, 0), Tally(0, 3), "regressed", 1 / 20, True),
        (Tally(3, 0), Tally(1, 2), "within_noise", 1 / 5, False),
        (Tally(5, 0), Tally(1, 4), "regressed", 1 / 42, True),
        (Tally(1, 4), Tally(5, 0), "fixed", 1 / 42, True),
        (Tally(5, 0), Tally(2, 3), "within_noise", 1 / 12, False),
        (Tally(1, 1), Tally(2, 2), "unchanged", None, False),
        (Tally(1, 0), Tally(0, 0, 1), "not_comparable", None, False),
    ],
)
def test_comparing_two_runs_of_a_scenario(before, after, status, p_value, significant):
    change = compare(before, after)
    assert (change.status, change.p_value, change.significant) == (status, p_value, significant)


def test_a_reversal_with_one_repetition_says_it_could_be_chance():
    assert "could be chance" in compare(Tally(1, 0), Tally(0, 1)).reason
