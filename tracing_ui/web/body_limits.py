"""Counts a request's body as it arrives. Django alone would spool all of it before any view could refuse it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import filesizeformat
from django.urls import Resolver404, resolve
from django.utils.deprecation import MiddlewareMixin

from tracing_ui.web.errors import error_response

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[dict[str, Any], Receive, Send], Awaitable[None]]
Headers = Mapping[str, str]
View = TypeVar("View", bound=Callable[..., Any])

EXCEEDED = "callsheet.exceeded_limit"
# A client that is still sending when the connection closes gets a reset instead of our answer.
DRAIN_SECONDS = 1


def body_limit(limit: Callable[[Headers], int], *, refuses_itself: bool = False) -> Callable[[View], View]:
    """Give a view its own limit. One that `refuses_itself` is called past the limit too: see `exceeded_limit`."""

    def decorate(view: View) -> View:
        view.__dict__.update(body_limit=limit, refuses_itself=refuses_itself)
        return view

    return decorate


def exceeded_limit(request: HttpRequest) -> int | None:
    """The limit in bytes that this request's body went past, if it did."""
    limit: int | None = getattr(request, "scope", {}).get(EXCEEDED)
    return limit


def _limit_for(path: str, headers: Headers) -> int:
    with suppress(Resolver404):
        if limit := getattr(resolve(path).func, "body_limit", None):
            return int(limit(headers))
    return int(settings.DEFAULT_BODY_BYTES)


def limit_bodies(app: App) -> App:
    async def limited(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        limit = _limit_for(scope["path"], headers)
        declared, received = int(headers.get("content-length") or 0), 0

        async def counted() -> Message:
            nonlocal received
            if EXCEEDED in scope:
                await asyncio.Event().wait()  # Django now listens for a disconnect, and cancels this when done.
            message: Message = {"more_body": "expect" not in headers}
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            scope[EXCEEDED] = limit
            with suppress(TimeoutError):
                async with asyncio.timeout(DRAIN_SECONDS):
                    while message.get("more_body"):
                        message = await receive()
            return {"type": "http.request"}

        async def closing(message: Message) -> None:
            if EXCEEDED in scope and message["type"] == "http.response.start":
                message = {**message, "headers": [*message["headers"], (b"connection", b"close")]}
            await send(message)

        await app(scope, counted, closing)

    return limited


class BodyLimitMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        if (limit := exceeded_limit(request)) and not getattr(view, "refuses_itself", False):
            return error_response(request, 413, "Too large", f"This request is over {filesizeformat(limit)}.")
        scope = getattr(request, "scope", None)
        if scope and "CONTENT_LENGTH" not in request.META and "HTTP_TRANSFER_ENCODING" in request.META:
            # Django's and DRF's parsers take a body with no declared length for an empty one.
            request.META["CONTENT_LENGTH"] = str(len(request.body))
        return None
