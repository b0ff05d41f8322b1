from collections.abc import Mapping
from functools import partial
from typing import Any

from simulations.assertions.drafts import from_calls
from simulations.assertions.llm_judge import JudgeError
from simulations.evaluations.assertions import grade_assertions
from simulations.evaluations.evidence import evidence_of
from simulations.evaluations.models import Evaluation
from simulations.evaluations.newest import newest_evaluation
from simulations.evaluations.questions import Question, judge_statement
from simulations.evaluations.starting import available_metrics, start_evaluation
from simulations.outbound.asking import ask, model_for
from simulations.outbound.client import Model, ModelError
from simulations.outbound.models import Usage
from simulations.runs.models import Conversation, Run
from simulations.runs.replaying import replay_scenario
from simulations.scenarios.models import Scenario
from simulations.scenarios.saving import change_assertion
from tracing_ui.db.transactions import write_transaction


def draft_from(conversation: Conversation, query: Mapping[str, Any]) -> dict[str, Any]:
    """From all of its calls, or those of one `turn`, or one `call`. With `forbid`, that they never happen again."""
    calls = [
        call
        for call in evidence_of(conversation).calls
        if str(query.get("turn") or call.turn) == str(call.turn) and str(query.get("call") or call.id) == call.id
    ]
    return from_calls(calls, forbid=bool(query.get("forbid")), variables=conversation.spec()["variables"])


def try_on(conversation: Conversation, assertion: dict[str, Any]) -> dict[str, Any]:
    """The verdict that an evaluation would give. Nothing is stored but the count of a judge's tokens."""
    model = model_for(conversation.organization_id)
    judge = partial(judge_statement, partial(_ask, conversation, model)) if model else None
    return grade_assertions([assertion], evidence_of(conversation), conversation.spec()["variables"], judge)[0]


def _ask(conversation: Conversation, model: Model, question: Question) -> Any:
    try:
        answer = ask(
            conversation.organization_id, model, Usage.Purpose.JUDGE, question.messages, schema=question.schema
        )
    except ModelError as error:
        raise JudgeError(str(error)) from None
    question.check(answer.value)
    return answer.value


def keep(conversation: Conversation, assertion: dict[str, Any]) -> Scenario:
    """Add it to the conversation's scenario or, where there is none, to a replay. Raises ValidationError."""
    with write_transaction():
        scenario = conversation.snapshot.scenario or replay_scenario(conversation)
        change_assertion(scenario, None, assertion)
    return scenario


def grade_again(run: Run, requested_by: str) -> Evaluation:
    """By the scenarios' current assertions, and otherwise as the run was last evaluated. Raises ValidationError."""
    last, available = newest_evaluation(run), {metric["key"] for metric in available_metrics(run.organization_id)}
    return start_evaluation(
        run,
        metrics=[metric["key"] for metric in last.metrics if metric["key"] in available] if last else None,
        assertions_from=Evaluation.AssertionsFrom.CURRENT,
        use_model=bool(last and last.use_model),
        requested_by=requested_by,
    )
