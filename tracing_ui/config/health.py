"""`/healthz`: 200 once the database answers and each queue has a live worker."""

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse

from tracing_ui.background.heartbeats import unserved_queues


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        checks = {"database": True, "workers": not unserved_queues()}
    except DatabaseError:
        checks = {"database": False, "workers": False}
    return JsonResponse(checks, status=200 if all(checks.values()) else 503)
