"""Turning a wrong tool call into a test that fails on the conversation it came from."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError

from simulations.assertions.drafts import from_calls
from simulations.assertions.entries import Entry, gap_between
from simulations.assertions.evidence import Evidence, SeenCall
from simulations.assertions.shapes import describe
from simulations.assertions.wording import shorten
from simulations.evaluations.evidence import evidence_of
from simulations.reviews.judgements import Judgements
from simulations.reviews.labels import KINDS
from simulations.reviews.models import Annotation
from simulations.reviews.questions import ANNOTATION, WRONG, questions_of
from simulations.reviews.saving import Target
from simulations.runs.models import MAX_CONVERSATIONS, Conversation
from simulations.runs.replaying import replay_scenario
from simulations.scenarios.models import Scenario
from tracing_ui.db.transactions import write_transaction


@dataclass(frozen=True)
class RegressionTest:
    scenario: Scenario
    assertion: dict[str, Any]
    message: str


def _entries(call: SeenCall, kinds: Collection[str]) -> Iterator[Entry]:
    """Ways to forbid the call, from the one that best fits its labels to the narrowest."""
    entry = from_calls([call], forbid=True)["forbidden"][0]
    named = {key: value for key, value in entry.items() if key in ("name", "outcome")}
    if "wrong_tool" in kinds:
        yield named
    if "unsafe_action" in kinds:
        yield named | {"before_turn": call.turn + 1}
    # Matched partially, a call that lacks an argument would forbid its own correction.
    whole = call.arguments_known and entry.get("arguments", {}) == call.arguments
    exact = [entry | {"arguments": call.arguments, "arg_match_mode": "exact"}] * whole
    for each in exact if whole and "wrong_parameters" in kinds else [entry, *exact]:
        yield each
        yield each | {"turn": call.turn}


def assertion_against(call: SeenCall, evidence: Evidence, kinds: Collection[str], wrong: Collection[str]) -> Entry:
    """It spares every other call of the conversation, except those whose ids are in `wrong`."""
    if set(kinds) == {"ignored_result"}:
        expected = (
            f"The agent acts on what the tool {shorten(call.name)} returns, and neither ignores nor contradicts it."
        )
        return {"type": "llm_judge", "expected": expected}
    if set(kinds) == {"wrong_parameters"} and not call.arguments_known:
        raise ValidationError(
            "This call's arguments were cut or not recorded, so a test would forbid the right call too."
        )
    spared = [other for other in evidence.calls if other.id != call.id and other.id not in wrong]
    for entry in _entries(call, kinds):
        if all(gap_between(entry, other) for other in spared):
            return {"type": "tool_calls", "forbidden": [entry]}
    # It repeats a call of its own turn, and nothing tells the two apart but their number.
    return {"type": "budget", "max_calls": len(spared)}


def make_regression_test(target: Target, *, new_scenario: bool) -> RegressionTest:
    """Safe to do twice: the assertion is added once, and the scenario made once."""
    conversation, evidence = target.conversation, evidence_of(target.conversation)
    call = next((each for each in evidence.calls if target.tool_call and each.id == str(target.tool_call.pk)), None)
    said = list(target.among(Annotation.objects.filter(verdict=WRONG)))
    annotated = questions_of(Judgements.where(conversation=conversation)).about(ANNOTATION)
    wrong = {str(question.about.target_id) for question in annotated if question.answer == WRONG}
    if not call or not (said or call.id in wrong):
        raise ValidationError({"tool_call": "Mark this call wrong first."})
    kinds = KINDS.keys() & {label for note in said for label in note.labels}
    assertion = assertion_against(call, evidence, kinds, wrong)
    with write_transaction():
        scenario, done = _replayed(conversation) if new_scenario else (_own_scenario(conversation), "Added to")
        if assertion not in scenario.assertions:
            scenario.assertions = [*scenario.assertions, assertion]
            scenario.clean()
            scenario.save()
    return RegressionTest(scenario, assertion, f"{done} “{scenario.name}”: {describe(assertion)}")


def _own_scenario(conversation: Conversation) -> Scenario:
    pk = conversation.snapshot.scenario_id
    if not (pk and (scenario := Scenario.objects.select_for_update().filter(pk=pk).first())):
        raise ValidationError("This conversation's scenario was imported or has been deleted. Make a new scenario.")
    return scenario


def _replayed(conversation: Conversation) -> tuple[Scenario, str]:
    """A test that no simulation plays would catch nothing, so it joins this run's."""
    scenario = replay_scenario(conversation)
    namesakes = Scenario.objects.filter(organization=scenario.organization_id, script=scenario.script)
    earlier = namesakes.filter(name__startswith=scenario.name.rpartition("(")[0] + "(").exclude(pk=scenario.pk).first()
    if earlier and earlier.pk != conversation.snapshot.scenario_id:
        scenario.delete()
        return earlier, "Added to"
    simulation = conversation.run.simulation
    if simulation and (simulation.scenarios.count() + 1) * simulation.repetitions <= MAX_CONVERSATIONS:
        simulation.scenarios.add(scenario)
        return scenario, f"“{simulation.name}” will also play"
    return scenario, "Made"
