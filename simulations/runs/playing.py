"""Plays one turn of a conversation against the agent's endpoint, then hands the next turn to another task."""

from datetime import timedelta
from uuid import UUID

from django.utils.timezone import now

from simulations.agents.connectors import send
from simulations.agents.connectors.exchange import AgentError, PastTurn, Prompt
from simulations.agents.endpoints import endpoint_of
from simulations.runs.models import Conversation, Run, Turn
from simulations.runs.progress import RESEND_AFTER, play_soon
from simulations.runs.turns import Answer, begin_turn, end_conversation, finish_turn
from tracing_ui.background.heartbeats import this_worker
from tracing_ui.db.transactions import release_connection, write_transaction
from tracing_ui.traces.linking import trace_headers

EndReason = Conversation.EndReason
# Beyond the agent's timeout, how long a live worker may hold a turn before it counts as stuck.
CLAIM_MARGIN = timedelta(seconds=60)


def _claim(conversation_id: UUID | str, number: int) -> Conversation | None:
    waiting = Conversation.objects.filter(
        pk=conversation_id, status=Conversation.Status.PLAYING, turn_count=number - 1, claimed_by=""
    )
    if not (conversation := waiting.select_related("organization", "run__agent", "snapshot").first()):
        return None
    deadline = now() + timedelta(seconds=conversation.run.settings["agent"]["timeout_seconds"]) + CLAIM_MARGIN
    with write_transaction():
        return conversation if waiting.update(claimed_by=this_worker(), due_at=deadline) else None


def _ask(conversation: Conversation, turn: Turn) -> Answer:
    earlier = conversation.turns.filter(number__lt=turn.number).values_list("user", "agent")
    prompt = Prompt(
        message=turn.user,
        history=tuple(PastTurn(user, agent or "") for user, agent in earlier),
        conversation_id=str(conversation.pk),
        variables=conversation.snapshot.spec["variables"],
        trace_headers=trace_headers(turn.capture),
        state=conversation.state,
    )
    release_connection()
    try:
        if not conversation.run.agent:
            raise AgentError("The agent was deleted.")
        reply = send(endpoint_of(conversation.run.agent, conversation.run.settings["agent"]), prompt)
    except AgentError as error:
        return Answer(error=str(error))
    conversation.state = dict(reply.state)
    return Answer(reply.text, reply.data, reply.calls, reply.details)


def play_turn(conversation_id: UUID | str, number: int) -> None:
    """Safe to run twice: the turn is recorded before its message is sent, and a recorded turn is never sent again."""
    if not (conversation := _claim(conversation_id, number)):
        return
    script = conversation.snapshot.spec["script"]
    if conversation.run.status == Run.Status.CANCELLED:
        end_conversation(conversation, EndReason.CANCELLED)
        return
    if not script:
        end_conversation(conversation, EndReason.SIMULATOR_ERROR, "This scenario has no script.")
        return
    turn = begin_turn(conversation, script[number - 1])
    answer = _ask(conversation, turn)
    with write_transaction():
        if not finish_turn(turn, answer):
            return
        if answer.error:
            end_conversation(conversation, EndReason.AGENT_ERROR, answer.error)
        elif number == len(script):
            end_conversation(conversation, EndReason.SCRIPT_DONE)
        else:
            conversation.claimed_by, conversation.due_at = "", now() + RESEND_AFTER
            conversation.save(update_fields=["claimed_by", "due_at", "state"])
            play_soon(conversation.pk, number + 1)
