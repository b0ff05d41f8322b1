import pytest

from simulations.reviews.agreement import Figure, accuracy, krippendorff_alpha, percent_agreement


def test_alpha_matches_the_published_example():
    """The example with missing data in Krippendorff's "Computing Krippendorff's Alpha-Reliability"."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    items = [[None if label == "." else label for label in unit] for unit in zip(*observers, strict=True)]
    alpha = krippendorff_alpha(items)
    assert (round(alpha.value, 3), alpha.count, alpha.too_few) == (0.743, 11, False)


def test_alpha_is_undefined_when_only_one_label_was_ever_used():
    assert krippendorff_alpha([["right", "right"]] * 3) == Figure(None, 3)
    assert krippendorff_alpha([["right"], ["wrong"]]) == Figure(None, 0)


def test_percent_agreement_counts_pairs_and_leaves_out_lone_labels():
    figure = percent_agreement([["right", "right"], ["right", "right", "wrong"], ["wrong", None]])
    assert (figure.value, figure.count, figure.too_few) == (pytest.approx(2 / 3), 2, True)


def test_precision_and_recall_carry_their_counts():
    found = accuracy([(True, True)] * 9 + [(True, False)] * 3 + [(False, False)] * 50)
    assert (found.precision, found.recall) == (Figure(0.75, 12), Figure(1.0, 9))
    assert (found.precision.too_few, found.recall.too_few) == (False, True)
    assert accuracy([(False, True)]).precision == Figure(None, 0)
