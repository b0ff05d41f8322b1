"""The counters behind rate limits: in Redis where there is one, so that they hold across web processes."""

from functools import cache
from importlib import import_module

from django.conf import settings
from limits.storage import storage_from_string
from limits.strategies import FixedWindowRateLimiter


@cache
def limiter() -> FixedWindowRateLimiter:
    """Its methods raise `limits.errors.StorageError` while Redis is away."""
    options = {}
    if settings.REDIS_URL:
        options = {"socket_connect_timeout": 1, "socket_timeout": 1}
        # `limits` would take a module that another thread is still importing, and find no version in it.
        import_module("redis")
    storage = storage_from_string(settings.REDIS_URL or "memory://", wrap_exceptions=True, **options)
    return FixedWindowRateLimiter(storage)
