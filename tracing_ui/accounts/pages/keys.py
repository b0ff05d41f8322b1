"""Settings > API keys."""

from uuid import UUID

from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from tracing_ui.accounts.access import MemberRequest, get_owned, owner_required
from tracing_ui.accounts.forms import KeyForm
from tracing_ui.accounts.keys import issue_key, revoke_key
from tracing_ui.accounts.models import ApiKey


@never_cache
@owner_required
def key_list(request: MemberRequest) -> HttpResponse:
    form, secret = KeyForm(request.POST if request.method == "POST" else None), None
    if form.is_valid():
        form, secret = KeyForm(), issue_key(request.organization, **form.cleaned_data)
    keys = ApiKey.objects.filter(organization=request.organization)
    keys = keys.order_by(F("revoked_at").desc(nulls_first=True), "-created_at")
    return render(request, "accounts/keys.html", {"form": form, "secret": secret, "keys": keys})


@require_POST
@owner_required
def revoke(request: MemberRequest, pk: UUID) -> HttpResponse:
    key = get_owned(request, ApiKey, pk=pk)
    revoke_key(key)
    messages.success(request, f"The key “{key.name}” no longer works.")
    return redirect("keys")
