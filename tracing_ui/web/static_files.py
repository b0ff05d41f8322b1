"""WhiteNoise, with answers that suit ASGI."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from whitenoise.middleware import WhiteNoiseMiddleware


class StaticFilesMiddleware(WhiteNoiseMiddleware):  # type: ignore[misc]
    @staticmethod
    def serve(static_file: Any, request: HttpRequest) -> HttpResponse:
        """Under ASGI Django reads a file's stream whole anyway, and warns of it."""
        streamed = WhiteNoiseMiddleware.serve(static_file, request)
        response = HttpResponse(streamed.getvalue(), status=streamed.status_code, headers=streamed.headers)
        if streamed.file_to_stream:
            streamed.file_to_stream.close()
        return response
