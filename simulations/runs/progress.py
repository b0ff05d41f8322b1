"""A run's way from queued to finished. Rows are locked in one order: captures, a playing conversation, its run."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from celery import current_app
from django.db import transaction
from django.db.models import Case, F, Q, Value, When
from django.dispatch import Signal
from django.utils.timezone import now

from simulations.agents.models import Agent
from simulations.runs.models import Conversation, Run
from tracing_ui.background.queues import PLAY, enqueue
from tracing_ui.db.bulk import save_fields
from tracing_ui.db.transactions import write_transaction
from tracing_ui.traces.models import Capture, CaptureStatus
from tracing_ui.traces.status import conversation_status

# Sent with `run_id` after commit, when a run has been collected or late spans have amended it.
# Whoever grades it calls `mark_graded`.
run_collected = Signal()

Status = Conversation.Status
# How long a turn may wait in the broker before the sweep sends it again.
RESEND_AFTER = timedelta(seconds=15)


def play_soon(conversation_id: UUID, number: int) -> None:
    # By name, since that task's module imports this one.
    enqueue(current_app.signature("simulations.runs.tasks.play_turn", queue=PLAY), str(conversation_id), number)


def _announce(run_id: UUID) -> None:
    transaction.on_commit(lambda: run_collected.send(None, run_id=run_id), robust=True)


def _fill_slots(run: Run) -> None:
    free = run.settings["concurrency"] - run.conversations.filter(status=Status.PLAYING).count()
    queued = run.conversations.filter(status=Status.QUEUED).order_by("position")
    starting = list(queued.values_list("pk", flat=True)[: max(0, free)])
    Conversation.objects.filter(pk__in=starting).update(status=Status.PLAYING, due_at=now() + RESEND_AFTER)
    for conversation_id in starting:
        play_soon(conversation_id, 1)


def advance_run(run_id: UUID) -> None:
    """Start conversations while there are free slots, and move the status on. Safe to run twice."""
    with write_transaction():
        run = Run.objects.select_for_update(no_key=True).filter(pk=run_id, collected_at=None).first()
        if not run:
            return
        if run.is_playing and run.settings["agent"]["kind"] != Agent.Kind.FUTURE_AGI:
            _fill_slots(run)
        if run.conversations.filter(status__in=[Status.QUEUED, Status.PLAYING]).exists():
            return
        if run.is_playing:
            run.status = Run.Status.COLLECTING
        if not run.conversations.filter(capture_status=CaptureStatus.COLLECTING).exists():
            run.collected_at, run.revision = now(), run.revision + 1
            _announce(run.pk)
        save_fields(run, "status", "collected_at", "revision")


def mark_running(run: Run) -> None:
    if run.status == Run.Status.QUEUED:
        Run.objects.filter(pk=run.pk, status=Run.Status.QUEUED).update(status=Run.Status.RUNNING)


def mark_graded(run_id: UUID, revision: int) -> None:
    """The run's assertions have been graded on what it held at `revision`."""
    finished = Case(When(status=Run.Status.COLLECTING, then=Value(Run.Status.FINISHED)), default=F("status"))
    with write_transaction():
        Run.objects.filter(pk=run_id, graded_revision__lt=revision).update(graded_revision=revision, status=finished)


def unplayed_capture_status(run: Run) -> str:
    return CaptureStatus.MISSING if run.settings.get("capture_tool_calls") else CaptureStatus.OFF


def cancel_run(run_id: UUID) -> None:
    """Turns in flight still get their reply and their spans. No further message is sent."""
    with write_transaction():
        playing = Q(status__in=[Run.Status.QUEUED, Run.Status.RUNNING, Run.Status.COLLECTING])
        if run := Run.objects.select_for_update(no_key=True).filter(playing, pk=run_id).first():
            run.status = Run.Status.CANCELLED
            save_fields(run, "status")
            run.conversations.filter(status=Status.QUEUED).update(
                status=Status.ENDED,
                end_reason=Conversation.EndReason.CANCELLED,
                capture_status=unplayed_capture_status(run),
            )
            advance_run(run_id)


def tally_captures(conversation: Conversation) -> None:
    """Copy its captures' status and calls onto a locked conversation."""
    turns = list(Capture.objects.filter(group=conversation.pk).values_list("status", "call_count"))
    statuses = [status for status, _ in turns]
    conversation.capture_status = conversation_status(statuses) if turns else unplayed_capture_status(conversation.run)
    conversation.call_count = sum(count for _, count in turns)
    save_fields(conversation, "capture_status", "call_count")


def follow_captures(captures: Sequence[Capture], **_: Any) -> None:
    if not (conversation := Conversation.objects.select_for_update(no_key=True).filter(pk=captures[0].group).first()):
        return
    tally_captures(conversation)
    if Run.objects.filter(pk=conversation.run_id, collected_at__isnull=False).update(revision=F("revision") + 1):
        _announce(conversation.run_id)
    elif conversation.status == Status.ENDED and conversation.capture_status != CaptureStatus.COLLECTING:
        advance_run(conversation.run_id)
