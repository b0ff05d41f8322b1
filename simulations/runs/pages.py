"""Creating and editing simulations, and starting and stopping their runs."""

from contextlib import nullcontext
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from simulations.runs.deleting import delete_run, delete_simulation
from simulations.runs.forms import SimulationForm
from simulations.runs.models import Run, Simulation
from simulations.runs.progress import cancel_run
from simulations.runs.starting import is_started_here, run_again, start_run
from tracing_ui.accounts.access import MemberRequest, get_owned
from tracing_ui.accounts.editing import posted
from tracing_ui.db.transactions import write_transaction


def simulation_edit(request: MemberRequest, pk: UUID | None = None) -> HttpResponse:
    simulation = get_owned(request, Simulation, pk=pk) if pk else Simulation(organization=request.organization)
    name = simulation.name
    chosen = {} if pk else {"agent": request.GET.get("agent"), "scenarios": request.GET.getlist("scenario")}
    form = SimulationForm(posted(request), instance=simulation, initial=chosen)
    with write_transaction() if form.is_bound else nullcontext():
        if form.is_valid():
            form.save()
            if not pk and is_started_here(simulation):
                start_run(simulation)
            return redirect(simulation)
    return render(request, "runs/edit.html", {"form": form, "name": name, "pk": pk})


@require_POST
def simulation_run(request: MemberRequest, pk: UUID) -> HttpResponse:
    simulation = get_owned(request, Simulation, pk=pk)
    try:
        run_again(simulation)
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    return redirect(simulation)


@require_POST
def simulation_delete(request: MemberRequest, pk: UUID) -> HttpResponse:
    simulation = get_owned(request, Simulation, pk=pk)
    delete_simulation(simulation)
    messages.success(request, f"“{simulation.name}” and its runs were deleted.")
    return redirect("simulations")


@require_POST
def run_cancel(request: MemberRequest, pk: UUID) -> HttpResponse:
    run = get_owned(request, Run, pk=pk)
    cancel_run(run.pk)
    return redirect(run)


@require_POST
def run_delete(request: MemberRequest, pk: UUID) -> HttpResponse:
    run = get_owned(request, Run, pk=pk)
    delete_run(run)
    messages.success(request, "The run was deleted.")
    return redirect(run.simulation or "home")
