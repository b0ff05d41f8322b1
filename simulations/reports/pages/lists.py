"""The home page and the list of simulations."""

from django.db.models import Count, OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import render

from simulations.agents.models import Agent
from simulations.runs.models import Run, Simulation
from simulations.scenarios.models import Scenario
from tracing_ui.accounts.access import MemberRequest
from tracing_ui.accounts.models import ApiKey
from tracing_ui.traces.models import ToolCall
from tracing_ui.web.paging import page_of

RECENT_RUNS = 10


def home(request: MemberRequest) -> HttpResponse:
    owned = {"organization": request.organization}
    done = {
        "key": ApiKey.objects.filter(revoked_at=None, **owned).exists(),
        "agent": Agent.objects.filter(**owned).exists(),
        "scenario": Scenario.objects.filter(**owned).exists(),
        "call": ToolCall.objects.filter(capture__isnull=False, **owned).exists(),
    }
    runs = Run.objects.filter(**owned).order_by("-created_at")[:RECENT_RUNS]
    return render(request, "reports/home.html", {"done": done, "runs": runs})


def simulation_list(request: MemberRequest) -> HttpResponse:
    latest = Run.objects.filter(simulation=OuterRef("pk")).order_by("-number")
    simulations = (
        Simulation.objects.filter(organization=request.organization)
        .select_related("agent")
        .annotate(
            scenario_count=Count("scenarios"),
            run_status=Subquery(latest.values("status")[:1]),
            run_at=Subquery(latest.values("created_at")[:1]),
        )
        .order_by("-created_at")
    )
    return render(request, "reports/simulations.html", {"page": page_of(request, simulations)})
