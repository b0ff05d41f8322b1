"""A run's page. A simulation's page is that of its latest run."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render

from simulations.reports.tallies import tally_of
from simulations.runs.models import Run, Simulation
from tracing_ui.accounts.access import MemberRequest, get_owned
from tracing_ui.web.paging import page_of


def _render(request: MemberRequest, simulation: Simulation | None, run: Run | None) -> HttpResponse:
    context: dict[str, object] = {"simulation": simulation, "run": run, "is_overview": True}
    if run:
        conversations = run.conversations.select_related("snapshot").defer("snapshot__spec", "state", "details")
        context |= {"tally": tally_of(run), "page": page_of(request, conversations.order_by("position"))}
    return render(request, "reports/run.html", context)


def simulation_detail(request: MemberRequest, pk: UUID) -> HttpResponse:
    simulation = get_owned(request, Simulation.objects.select_related("agent"), pk=pk)
    return _render(request, simulation, simulation.runs.order_by("number").last())


def run_detail(request: MemberRequest, pk: UUID) -> HttpResponse:
    run = get_owned(request, Run.objects.select_related("simulation__agent"), pk=pk)
    return _render(request, run.simulation, run)
