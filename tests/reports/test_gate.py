"""What `callsheet run` decides from a run's counts."""

from fractions import Fraction

import pytest

from tracing_ui.config.ci.gate import decide


def counts(letters):
    return {"passed": letters.count("p"), "failed": letters.count("f"), "inconclusive": letters.count("?")}


def change(status, before, after):
    return {"status": status, "before": counts(before), "after": counts(after)}


@pytest.mark.parametrize(
    ("letters", "threshold", "code"),
    [
        ("ppp", "1", 0),
        ("ppf", "1", 1),
        ("pp?", "1", 3),
        ("pf?", "1", 1),
        ("pppppppfff", "0.7", 0),
        ("ppppppp???", "0.7", 0),
        ("pppppp?fff", "0.7", 3),
        ("ppppp?ffff", "0.7", 1),
        ("???", "0", 3),
    ],
)
def test_inconclusive_conversations_decide_only_where_they_could_tip_it(letters, threshold, code):
    assert decide(counts(letters), Fraction(threshold)).exit_code == code


@pytest.mark.parametrize(
    ("changed", "code"),
    [
        (change("regressed", "p", "f"), 1),
        (change("within_noise", "ppf", "pff"), 0),
        (change("not_comparable", "p", "?"), 3),
        (change("unchanged", "ppppp", "p????"), 3),
        (change("unchanged", "ppppp", "pppp?"), 0),
        (change("not_comparable", "", "p"), 0),
    ],
)
def test_a_baseline_fails_a_regression_and_doubts_what_it_cannot_see(changed, code):
    assert decide(counts("pf"), Fraction(0), [changed, change("unchanged", "f", "f")]).exit_code == code


def test_a_baseline_with_nothing_in_common_proves_nothing():
    assert decide(counts("p"), Fraction(0), [change("not_comparable", "", "p")]).exit_code == 3
