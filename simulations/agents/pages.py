from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from simulations.agents.forms import AgentForm
from simulations.agents.models import Agent
from tracing_ui.accounts.access import MemberRequest, get_owned
from tracing_ui.accounts.editing import delete_row, posted, save_form
from tracing_ui.web.addresses import public_url
from tracing_ui.web.paging import page_of

VARIABLES = """\
export OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="{endpoint}"
export OTEL_EXPORTER_OTLP_TRACES_PROTOCOL="http/protobuf"
export OTEL_EXPORTER_OTLP_TRACES_HEADERS="Authorization=Bearer%20YOUR_API_KEY"
export OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="SPAN_ONLY"
export OTEL_BSP_SCHEDULE_DELAY="1000"\
"""


def agent_list(request: MemberRequest) -> HttpResponse:
    agents = Agent.objects.filter(organization=request.organization).order_by("name")
    return render(request, "agents/list.html", {"page": page_of(request, agents)})


def agent_new(request: MemberRequest) -> HttpResponse:
    form = AgentForm(posted(request), instance=Agent(organization=request.organization))
    if form.is_valid():
        return redirect("agent-configuration", save_form(form).pk)
    return render(request, "agents/new.html", {"form": form})


def agent_overview(request: MemberRequest, pk: UUID) -> HttpResponse:
    agent = get_owned(request, Agent, pk=pk)
    return render(request, "agents/overview.html", {"agent": agent})


def agent_configuration(request: MemberRequest, pk: UUID) -> HttpResponse:
    agent = get_owned(request, Agent, pk=pk)
    form = AgentForm(posted(request), instance=get_owned(request, Agent, pk=pk))
    if form.is_valid():
        saved = save_form(form)
        messages.success(request, "The agent was saved.")
        if saved.sealed_headers and not saved.header_names:
            messages.error(
                request, "The stored headers were entered for another host and are not sent. Enter them again."
            )
        return redirect("agent-configuration", pk)
    endpoint = public_url(request, reverse("receiver"))
    context = {"agent": agent, "form": form, "endpoint": endpoint, "variables": VARIABLES.format(endpoint=endpoint)}
    return render(request, "agents/configuration.html", context)


@require_POST
def agent_delete(request: MemberRequest, pk: UUID) -> HttpResponse:
    return delete_row(request, get_owned(request, Agent, pk=pk), "agents")
