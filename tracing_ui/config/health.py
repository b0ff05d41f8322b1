"""`/healthz`: 200 while every part of the installation works, and otherwise 503 with the part that does not."""

import os
from functools import cache

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from redis import Redis, RedisError

from tracing_ui.background.downtime import witness
from tracing_ui.background.heartbeats import BEAT, unserved_queues


@cache
def _redis() -> Redis:
    return Redis.from_url(settings.REDIS_URL, socket_connect_timeout=1, socket_timeout=1)


def broker_answers() -> bool:
    if not settings.REDIS_URL:
        return os.access(settings.BROKER_DIR, os.W_OK)
    try:
        return bool(_redis().ping())
    except RedisError:
        return False


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """A load balancer asks with `?receiving`, since a web process can take spans with nothing but the database."""
    try:
        unserved = unserved_queues()
        # A full disk still answers reads.
        checks = {"database": not witness.cannot_write, "workers": unserved <= {BEAT}, "beat": BEAT not in unserved}
    except Error:
        checks = {"database": False, "workers": False, "beat": False}
    checks["broker"] = broker_answers()
    healthy = checks["database"] if "receiving" in request.GET else all(checks.values())
    return JsonResponse(checks, status=200 if healthy else 503)
