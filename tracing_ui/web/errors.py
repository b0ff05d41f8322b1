"""Errors as a page for a person and as JSON for a program."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string


def error_response(request: HttpRequest, status: int, title: str, detail: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": detail}, status=status)
    return HttpResponse(render_to_string("web/error.html", {"title": title, "detail": detail}), status=status)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 403, "Not allowed", str(exception) or "You may not do this.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return error_response(request, 403, "This form has expired", "Go back, reload the page and send it again.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 404, "Not found", "Nothing is at this address in your organization.")


def server_error(request: HttpRequest) -> HttpResponse:
    return error_response(request, 500, "Something broke", "The fault is ours. The server's log has the details.")
