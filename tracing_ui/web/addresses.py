"""The address at which others reach this server."""

from django.conf import settings
from django.http import HttpRequest


def public_url(request: HttpRequest, path: str = "") -> str:
    return str(settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}") + path
