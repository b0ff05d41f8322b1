"""The Budget assertion: at most so many calls, model rounds, or milliseconds a call."""

from typing import Any

from simulations.assertions.fields import InvalidAssertion, read_choice, read_object, read_whole
from simulations.assertions.wording import count, series

LIMITS = ("max_calls", "max_rounds", "max_call_ms")
SCOPES = ("conversation", "turn")


def clean(raw: dict[str, Any]) -> dict[str, Any]:
    assertion = read_object(raw, ("type", "per", *LIMITS))
    if not any(field in assertion for field in LIMITS):
        raise InvalidAssertion(f"{series(LIMITS, 'or')} must be given.")
    for field in LIMITS:
        if field in assertion:
            assertion[field] = read_whole(assertion[field], field, 0)
    if "per" in assertion:
        assertion["per"] = read_choice(assertion["per"], SCOPES, "per")
    return assertion


def describe(assertion: dict[str, Any]) -> str:
    nouns = {"max_calls": "tool call", "max_rounds": "model round"}
    sentences = []
    if counts := [count(assertion[field], noun) for field, noun in nouns.items() if field in assertion]:
        sentences.append(f"At most {series(counts)} in each {assertion.get('per', 'conversation')}.")
    if "max_call_ms" in assertion:
        sentences.append(f"No call takes more than {assertion['max_call_ms']:,} ms.")
    return " ".join(sentences)
