"""`POST /v1/traces`. The answer is 200 only once the spans are committed."""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.utils.timezone import now
from django.views.decorators.csrf import csrf_exempt

from tracing_ui.accounts.keys import find_key, presented_secret
from tracing_ui.accounts.models import ApiKey
from tracing_ui.background.downtime import witness
from tracing_ui.db.transactions import release_connection
from tracing_ui.otlp import replies
from tracing_ui.otlp.bodies import inflate, media_type
from tracing_ui.otlp.errors import Refused
from tracing_ui.traces.ingest import Receipt, decode, ingest, log_unread
from tracing_ui.web.body_limits import body_limit, exceeded_limit

logger = logging.getLogger(__name__)

QUEUE_SECONDS = 3
_ingests = threading.BoundedSemaphore(settings.INGEST_CONCURRENCY)


def _is_json(headers: Mapping[str, str]) -> bool:
    return "json" in headers.get("content-type", "").lower()


def _inflated_limit(headers: Mapping[str, str]) -> int:
    return int(settings.REQUEST_JSON_BYTES if _is_json(headers) else settings.REQUEST_PROTOBUF_BYTES)


def _wire_limit(headers: Mapping[str, str]) -> int:
    compressed = headers.get("content-encoding", "").strip().lower() not in ("", "identity")
    return int(settings.REQUEST_COMPRESSED_BYTES) if compressed else _inflated_limit(headers)


@contextmanager
def _ingest_slot() -> Iterator[None]:
    if not _ingests.acquire(blocking=False):
        release_connection()
        if not _ingests.acquire(timeout=QUEUE_SECONDS):
            raise Refused(503, "The receiver is busy. Send this again shortly.", retry_after=1)
    try:
        yield
    finally:
        _ingests.release()


def _authenticate(request: HttpRequest) -> ApiKey:
    if request.method != "POST":
        raise Refused(405, "This is the OTLP/HTTP endpoint. Point an exporter at it; it takes POST only.")
    if not (secret := presented_secret(request)):
        raise Refused(401, "Send an API key in the header `Authorization: Bearer KEY`.")
    if not (key := find_key(secret)):
        raise Refused(401, "This API key is unknown or has been revoked.")
    return key


def _receive(request: HttpRequest) -> Receipt:
    key, batch = _authenticate(request), None
    try:
        media = media_type(request.headers.get("Content-Type", ""))
        if limit := exceeded_limit(request):
            raise Refused(413, f"The request is over {limit:,} bytes. Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE.")
        with _ingest_slot():
            body = inflate(request.body, request.headers.get("Content-Encoding", ""), _inflated_limit(request.headers))
            batch = decode(key.organization, body, media)
            return ingest(key, batch)
    except Refused as refused:
        if batch is None:
            log_unread(key, refused)
        raise


def _refusal(media: replies.Media, refused: Refused) -> HttpResponse:
    response = HttpResponse(replies.failure(media, refused), replies.CONTENT_TYPES[media], refused.status)
    if refused.retry_after is not None:
        response["Retry-After"] = refused.retry_after
    if refused.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    if refused.status == 405:
        response["Allow"] = "POST"
    return response


@body_limit(_wire_limit, refuses_itself=True)
@csrf_exempt
@login_not_required
def receive_traces(request: HttpRequest) -> HttpResponse:
    media: replies.Media = "json" if _is_json(request.headers) or request.method == "GET" else "protobuf"
    began = now()
    try:
        receipt = _receive(request)
    except Refused as refused:
        return _refusal(media, refused)
    except (Error, OSError) as error:
        witness.note_failure(began)
        logger.error("Spans could not be stored: %s", error)
        return _refusal(media, Refused(503, "The spans could not be stored. Send them again.", retry_after=5))
    return HttpResponse(replies.success(media, receipt.refused, receipt.reason), replies.CONTENT_TYPES[media])
