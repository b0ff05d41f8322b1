"""The types of assertion."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from simulations.assertions import budget, llm_judge, text_match, tool_calls


@dataclass(frozen=True, slots=True)
class Kind:
    label: str
    clean: Callable[[dict[str, Any]], dict[str, Any]]
    describe: Callable[[dict[str, Any]], str]


KINDS = {
    "tool_calls": Kind("Tool calls", tool_calls.clean, tool_calls.describe),
    "text_match": Kind("Text match", text_match.clean, text_match.describe),
    "llm_judge": Kind("Model judge", llm_judge.clean, llm_judge.describe),
    "budget": Kind("Budget", budget.clean, budget.describe),
}
