import datetime

import pytest

from simulations.assertions.shapes import EmptyAssertion, InvalidAssertion, clean_assertions, describe
from tests.assertions.build import expects, forbids, having

WRITTEN = [
    expects("in_order", having("check", id="A"), {"name": "refund", "outcome": "ok"}, note="kept"),
    forbids({"name": "*", "before_turn": 3}),
    {"type": "text_match", "op": "not_contains", "value": "sorry"},
    {"type": "budget", "max_calls": 1, "max_call_ms": 1500, "per": "turn"},
    {"type": "llm_judge", "expected": "It apologises."},
]
LOOP = []
LOOP.append(LOOP)


def test_assertions_round_trip():
    assert clean_assertions(WRITTEN) == WRITTEN


def test_loose_spellings_are_normalised_once():
    cleaned = clean_assertions([expects("In order", " a ", {"name": "b", "turn": "2", "outcome": None})])
    assert cleaned == clean_assertions(cleaned) == [expects("in_order", {"name": "a"}, {"name": "b", "turn": 2})]


def test_each_type_reads_as_a_sentence():
    assert list(map(describe, WRITTEN)) == [
        'Calls check(id="A", …), then refund (succeeding); other calls are allowed.',
        "Never calls any tool before turn 3.",
        'No reply contains "sorry".',
        "At most 1 tool call in each turn. No call takes more than 1,500 ms.",
        "A model agrees: “It apologises.”",
    ]


@pytest.mark.parametrize(
    ("assertion", "cause"),
    [
        ("text", "must be an object"),
        ({"type": ["x"]}, "type must be tool_calls"),
        (expects("any", "a"), "match_mode must be"),
        (expects("strict", "a", {}), "expected call 2, name must be"),
        (expects("strict", "a", forbiden=["b"]), 'Did you mean "forbidden"'),
        (forbids({"name": "a", "args": {}}), 'Did you mean "arguments"'),
        (forbids({"name": "a", "turn": True}), "turn must be a whole number"),
        (forbids({"name": "a", "turn": 3, "before_turn": 2}), "is not before"),
        (forbids(having("a", day=datetime.date(2030, 1, 1))), r"arguments\.day is a date"),
        (forbids(having("a", x=LOOP)), "nested more than"),
        (forbids(having("a", x="x" * 300_000)), "characters"),
        ({"type": "text_match", "op": "matches", "value": "("}, "value is not a valid regular expression"),
        ({"type": "budget", "max_calls": float("nan")}, "finite"),
        ({"type": "budget"}, "must be given"),
        ({"type": "llm_judge"}, "expected must be text"),
    ],
)
def test_a_fault_is_named_with_its_assertion_and_field(assertion, cause):
    with pytest.raises(InvalidAssertion, match=f"^Assertion 2: .*{cause}"):
        clean_assertions([WRITTEN[0], assertion])


def test_an_assertion_that_checks_nothing_is_told_apart():
    with pytest.raises(EmptyAssertion):
        clean_assertions([expects("strict")])
