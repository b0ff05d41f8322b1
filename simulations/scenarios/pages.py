from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from simulations.scenarios.forms import ScenarioForm
from simulations.scenarios.models import Scenario
from tracing_ui.accounts.access import MemberRequest, get_owned
from tracing_ui.accounts.editing import delete_row, posted, save_form
from tracing_ui.web.paging import page_of


def scenario_list(request: MemberRequest) -> HttpResponse:
    scenarios = Scenario.objects.filter(organization=request.organization).order_by("name")
    return render(request, "scenarios/list.html", {"page": page_of(request, scenarios)})


def scenario_edit(request: MemberRequest, pk: UUID | None = None) -> HttpResponse:
    scenario = get_owned(request, Scenario, pk=pk) if pk else Scenario(organization=request.organization)
    name = scenario.name
    form = ScenarioForm(posted(request), instance=scenario)
    if form.is_valid():
        messages.success(request, f"“{save_form(form).name}” was saved.")
        return redirect("scenarios")
    return render(request, "scenarios/edit.html", {"form": form, "name": name, "pk": pk})


@require_POST
def scenario_delete(request: MemberRequest, pk: UUID) -> HttpResponse:
    return delete_row(request, get_owned(request, Scenario, pk=pk), "scenarios")
