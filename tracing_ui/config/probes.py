"""Load balancers and Kubernetes ask for `/healthz` by IP address, which the host check would answer with 400."""

from typing import Any

from tracing_ui.web.body_limits import App, Receive, Send


def health_under_any_host(app: App) -> App:
    async def renamed(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        if scope["path"] == "/healthz":
            scope = scope | {"headers": [(b"host", b"localhost")]}
        await app(scope, receive, send)

    return renamed
