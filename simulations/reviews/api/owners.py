from typing import Any

from rest_framework import permissions

from tracing_ui.accounts.access import memberships_of
from tracing_ui.accounts.models import ApiKey


class OwnersWrite(permissions.BasePermission):
    """A key counts as an Owner, since only an Owner can issue one."""

    message = "Only an Owner of this organization can do this."

    def has_permission(self, request: Any, view: Any) -> bool:
        if request.method in permissions.SAFE_METHODS or isinstance(request.auth, ApiKey):
            return True
        return memberships_of(request)[0].is_owner
