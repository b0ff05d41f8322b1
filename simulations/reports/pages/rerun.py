"""The buttons that play some conversations again."""

from collections.abc import Callable
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from simulations.reports.rerunning import rerun_conversation, rerun_failed
from simulations.runs.models import Conversation, Run
from tracing_ui.accounts.access import MemberRequest, get_owned


def _start(request: MemberRequest, start: Callable[[], Run], back: Run | Conversation) -> HttpResponse:
    try:
        return redirect(start())
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
        return redirect(back)


@require_POST
def failed(request: MemberRequest, pk: UUID) -> HttpResponse:
    run = get_owned(request, Run, pk=pk)
    return _start(request, lambda: rerun_failed(run), run)


@require_POST
def conversation(request: MemberRequest, pk: UUID) -> HttpResponse:
    played = get_owned(request, Conversation, pk=pk)
    return _start(request, lambda: rerun_conversation(played), played)
