"""Starting and stopping the evaluations that users ask for."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.utils.timezone import now

from simulations.assertions.wording import series, show
from simulations.evaluations.models import BUILT_IN_METRICS, TOOL_CALL_BEHAVIOR, AssertionSet, Evaluation, Metric
from simulations.evaluations.progress import add_evaluation, advance_evaluations, lock_run
from simulations.runs.models import Run
from tracing_ui.db.transactions import write_transaction

MOST_IN_LINE = 5
# arksim's name for the metric.
ALIASES = {"tool_call_behavior_failure": TOOL_CALL_BEHAVIOR}


def available_metrics(organization_id: UUID) -> list[dict[str, Any]]:
    """As an evaluation records them."""
    custom = Metric.objects.filter(organization=organization_id).order_by("name")
    return [
        *({"key": key, "name": name} for key, name in BUILT_IN_METRICS.items()),
        *({"key": str(row.pk), "name": row.name, "rubric": row.rubric, "pass_score": row.pass_score} for row in custom),
    ]


def _chosen_metrics(organization_id: UUID, wanted: Sequence[str]) -> list[dict[str, Any]]:
    """Each is named by its key or its name."""
    available = available_metrics(organization_id)
    keys = ALIASES | {metric[field].casefold(): metric["key"] for metric in available for field in ("name", "key")}
    if unknown := [name for name in wanted if name.casefold() not in keys]:
        choices = series([*BUILT_IN_METRICS, "a custom metric's id or name"], "or")
        raise ValidationError({"metrics": f"There is no metric {show(unknown[0])}. Choose {choices}."})
    chosen = {keys[name.casefold()] for name in wanted}
    return [metric for metric in available if metric["key"] in chosen]


def last_assertions_from(run: Run) -> str:
    """The default, so that adding a metric does not bring back assertions that have since been edited."""
    used = run.evaluations.exclude(status=Evaluation.Status.CANCELLED).order_by("-number")
    return used.values_list("assertions_from", flat=True).first() or Evaluation.AssertionsFrom.RUN


def start_evaluation(
    run: Run,
    *,
    metrics: Sequence[str] | None = None,
    assertions_from: str = "",
    use_model: bool = True,
    requested_by: str = "",
) -> Evaluation:
    """It waits until the run has been collected. `metrics` defaults to Tool call behavior."""
    chosen = _chosen_metrics(run.organization_id, [TOOL_CALL_BEHAVIOR] if metrics is None else metrics)
    if not use_model and (needy := [metric["name"] for metric in chosen if metric["key"] != TOOL_CALL_BEHAVIOR]):
        raise ValidationError({"use_model": f"{series(needy)} cannot be measured without a model."})
    assertions_from, current = assertions_from or last_assertions_from(run), []
    if assertions_from == Evaluation.AssertionsFrom.CURRENT:
        # A scenario that has been deleted keeps the assertions that the run took.
        snapshots = run.snapshots.filter(scenario__isnull=False)
        current = list(snapshots.values_list("pk", "scenario__assertions", "scenario__variables"))
    with write_transaction():
        lock_run(run.pk)
        if run.evaluations.filter(finished_at=None).count() >= MOST_IN_LINE:
            raise ValidationError(f"{MOST_IN_LINE} evaluations of this run are in line. Wait for one, or stop one.")
        evaluation = add_evaluation(
            run,
            cause=Evaluation.Cause.REQUESTED,
            metrics=chosen,
            use_model=use_model,
            assertions_from=assertions_from,
            requested_by=requested_by,
        )
        AssertionSet.objects.bulk_create(
            AssertionSet(evaluation=evaluation, snapshot_id=snapshot, assertions=assertions, variables=variables)
            for snapshot, assertions, variables in current
        )
        advance_evaluations(run.pk)
    evaluation.refresh_from_db()
    return evaluation


def cancel_evaluation(evaluation: Evaluation) -> None:
    """The model's answers so far are kept, so starting again goes on from there."""
    if evaluation.cause != Evaluation.Cause.REQUESTED:
        raise ValidationError("A run needs this evaluation to finish, so it cannot be stopped.")
    with write_transaction():
        lock_run(evaluation.run_id)
        unfinished = Evaluation.objects.filter(pk=evaluation.pk, finished_at=None)
        if unfinished.update(status=Evaluation.Status.CANCELLED, finished_at=now(), due_at=None):
            evaluation.results.filter(pending=True).update(pending=False)
            advance_evaluations(evaluation.run_id)
    evaluation.refresh_from_db()
