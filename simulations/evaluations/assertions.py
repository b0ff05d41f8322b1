"""Grading a scenario's assertions on one conversation, with its variables filled in."""

from collections.abc import Mapping, Sequence
from typing import Any

import regex

from simulations.agents.variables import fill, fill_text
from simulations.assertions.evidence import Evidence
from simulations.assertions.grading import grade
from simulations.assertions.llm_judge import Judge
from simulations.assertions.shapes import InvalidAssertion, clean_assertions, describe
from simulations.assertions.verdicts import Verdict
from tracing_ui.dialects.values import as_text

TEXT_FIELDS = ("name", "value", "expected")


def filled(assertion: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
    """Only arguments and results take a variable's type. In a pattern, a variable stands for its own text."""
    if assertion.get("op") == "matches":
        variables = {name: regex.escape(as_text(value)) for name, value in variables.items()}

    def fill_field(name: str, value: Any) -> Any:
        if name in ("arguments", "result"):
            return fill(value, variables)
        if isinstance(value, list):
            return [filled(entry, variables) for entry in value]
        return fill_text(value, variables) if name in TEXT_FIELDS and isinstance(value, str) else value

    return {name: fill_field(name, value) for name, value in assertion.items()}


def grade_assertions(
    assertions: Sequence[dict[str, Any]], evidence: Evidence, variables: Mapping[str, Any], judge: Judge | None = None
) -> list[dict[str, Any]]:
    """Cleaned assertions' verdicts, in the shape that a result stores and `evaluations/assertion.html` draws."""
    graded = []
    for written in assertions:
        assertion = filled(written, variables) if variables else written
        try:
            assertion = assertion if assertion == written else clean_assertions([assertion])[0]
        except InvalidAssertion as error:
            fault = str(error).partition(": ")[2]
            assertion, verdict = written, Verdict("inconclusive", f"With its variables filled in, {fault}")
        else:
            verdict = grade(assertion, evidence, judge)
        graded.append(
            {
                "type": assertion["type"],
                "assertion": assertion,
                "description": describe(assertion),
                "verdict": verdict.verdict,
                "reason": verdict.reason,
                "tool_call": verdict.call_id,
                "turn": verdict.turn,
                "rows": list(verdict.rows),
                "previous_verdict": None,
                "changed": False,
            }
        )
    return graded
