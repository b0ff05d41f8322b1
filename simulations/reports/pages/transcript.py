"""A conversation, read as a chat."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render

from simulations.runs.models import Conversation
from simulations.runs.transcripts import turns_with_evidence
from tracing_ui.accounts.access import MemberRequest, get_owned


def transcript(request: MemberRequest, pk: UUID) -> HttpResponse:
    conversation = get_owned(request, Conversation.objects.select_related("run", "snapshot"), pk=pk)
    neighbours = conversation.run.conversations.order_by("position").only("pk", "run")
    context = {
        "conversation": conversation,
        "run": conversation.run,
        "turns": turns_with_evidence().filter(conversation=conversation),
        "previous": neighbours.filter(position__lt=conversation.position).last(),
        "next": neighbours.filter(position__gt=conversation.position).first(),
    }
    return render(request, "reports/transcript.html", context)
