"""Settings > Members."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from tracing_ui.accounts.access import MemberRequest, get_owned, owner_required
from tracing_ui.accounts.forms import InviteForm
from tracing_ui.accounts.links import Purpose, invite_link, open_links, use_link
from tracing_ui.accounts.models import Membership
from tracing_ui.web.addresses import public_url


def _render(request: MemberRequest, form: InviteForm, link: str = "") -> HttpResponse:
    members = Membership.objects.filter(organization=request.organization).select_related("user")
    invitations = open_links().filter(organization=request.organization, purpose=Purpose.INVITE)
    context = {"members": members.order_by("user__name"), "invitations": invitations.order_by("expires_at")}
    return render(request, "accounts/members.html", {**context, "form": form, "link": link})


def member_list(request: MemberRequest) -> HttpResponse:
    return _render(request, InviteForm())


@never_cache
@require_POST
@owner_required
def invite(request: MemberRequest) -> HttpResponse:
    form = InviteForm(request.POST)
    if not form.is_valid():
        return _render(request, form)
    return _render(request, form, public_url(request, invite_link(request.organization, form.cleaned_data["role"])))


@require_POST
@owner_required
def withdraw_invitation(request: MemberRequest, pk: UUID) -> HttpResponse:
    use_link(get_owned(request, open_links(), pk=pk, purpose=Purpose.INVITE))
    return redirect("members")
