import json

import pytest

from simulations.scenarios.spec import InvalidScenario, ScenarioSpec, clean_spec


def test_a_form_s_text_is_tidied():
    raw = {"name": " Late \n order ", "script": "Hi\r\n\r\nBye\r\n", "tags": "a, b,a", "max_turns": "7", "goal": None}
    assert clean_spec(raw) == ScenarioSpec("Late order", script=("Hi", "Bye"), tags=("a", "b"), max_turns=7)


def test_as_json_is_plain_and_cleans_to_the_same_scenario():
    spec = clean_spec({"name": "n", "goal": "g", "knowledge": ["k"], "goal_checklist": ["c"], "variables": {"a": [1]}})
    assert json.loads(json.dumps(spec.as_json())) == spec.as_json()
    assert clean_spec(spec.as_json()) == spec


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("name", " ", "needs a name"),
        ("name", "x" * 201, "most is 200"),
        ("goal", "", "script of user lines, or a goal"),
        ("goal", "a\0b", "NUL"),
        ("goal", "\ud83d", "half of a character"),
        ("goal", ["a"], "must be text"),
        ("script", ["a"] * 51, "most is 50"),
        ("script", ["a", " "], "Line 2"),
        ("script", [{"Order": "1"}], "Line 1"),
        ("max_turns", 51, "1 to 50"),
        ("max_turns", 0, "1 to 50"),
        ("max_turns", 2.5, "whole number"),
        ("max_turns", True, "whole number"),
        ("knowledge", [{"text": "a"}], "no content"),
        ("goal_checklist", [{"description": "a", "mandatory": "maybe"}], "true or false"),
        ("variables", ["a"], "names with values"),
        ("variables", {"a": float("nan")}, "not a number"),
        ("variables", {"a": json.loads("[" * 40 + "]" * 40)}, "nested"),
        ("tags", ["x" * 51], "at most 50"),
        ("assertions", [{"type": "tool_calls"}], "Assertion 1"),
    ],
)
def test_a_bad_field_is_named_with_its_cause(field, value, words):
    with pytest.raises(InvalidScenario, match=words) as caught:
        clean_spec({"name": "n", "goal": "g", field: value})
    assert caught.value.field == field
