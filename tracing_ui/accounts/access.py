"""Every page needs a signed-in member, and sees that member's organization alone."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.deprecation import MiddlewareMixin
from django_htmx.middleware import HtmxDetails

from tracing_ui.accounts.models import Membership, Organization, User

Row = TypeVar("Row", bound=Model)
CHOSEN_ORGANIZATION = "organization"


class MemberRequest(HttpRequest):
    user: User
    membership: Membership
    memberships: list[Membership]
    organization: Organization
    htmx: HtmxDetails


def memberships_of(request: HttpRequest) -> list[Membership]:
    """The signed-in user's memberships, the chosen one first."""
    if not request.user.is_authenticated:
        return []
    chosen = request.session.get(CHOSEN_ORGANIZATION)
    memberships = request.user.memberships.select_related("organization").order_by("created_at")
    return sorted(memberships, key=lambda membership: str(membership.organization_id) != chosen)


class MemberMiddleware(MiddlewareMixin):
    """A view opts out with Django's `login_not_required`, as every REST view does."""

    def process_view(self, request: MemberRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        if not getattr(view, "login_required", True):
            return None
        request.memberships = memberships_of(request)
        if not request.memberships:
            # htmx would follow a redirect and put the sign-in page where a fragment belongs.
            return HttpResponse(status=401) if request.htmx else redirect_to_login(request.get_full_path())
        request.membership = request.memberships[0]
        request.organization = request.membership.organization
        return None


def owner_required(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    @wraps(view)
    def guarded(request: MemberRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not request.membership.is_owner:
            raise PermissionDenied("Only an Owner of this organization can do this.")
        return view(request, *args, **kwargs)

    return guarded


def get_owned(request: MemberRequest, rows: type[Row] | QuerySet[Row], **lookup: Any) -> Row:
    return get_object_or_404(rows, organization=request.organization, **lookup)
