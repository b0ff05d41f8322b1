"""HTTP servers and clients, with the spans that web frameworks add around a handler."""

from tracing_ui.dialects.dialect import Dialect

PYTHON = ("fastapi", "starlette", "asgi", "wsgi", "flask", "django", "aiohttp", "httpx", "requests", "urllib")
JAVASCRIPT = ("http", "undici", "fetch", "express", "router", "fastify", "koa", "hapi", "nestjs", "net", "dns")

DIALECT = Dialect(
    None,
    scopes=(
        *(f"opentelemetry.instrumentation.{name}" for name in PYTHON),
        *(f"@opentelemetry/instrumentation-{name}" for name in JAVASCRIPT),
        "fastapi",
        "next.js",
    ),
    marks=("http.request.method", "http.method", "http.route", "http.status_code", "http.url", "asgi.event.type"),
    kind=lambda span: "http",
)
