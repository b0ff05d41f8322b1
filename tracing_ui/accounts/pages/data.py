"""Settings > Data: what is masked before storage, and how long spans are kept."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from tracing_ui.accounts.access import MemberRequest, owner_required
from tracing_ui.accounts.editing import posted, save_form
from tracing_ui.accounts.forms import DataForm


@owner_required
def data_settings(request: MemberRequest) -> HttpResponse:
    form = DataForm(posted(request), instance=request.organization)
    if form.is_valid():
        save_form(form)
        messages.success(request, "The settings were saved.")
        return redirect("data-settings")
    return render(request, "accounts/data.html", {"form": form})
