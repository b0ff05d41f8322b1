"""Whether this process can reach the broker."""

import os
from functools import cache

from django.conf import settings
from redis import Redis, RedisError


@cache
def _redis(url: str) -> Redis:
    return Redis.from_url(url, socket_connect_timeout=1, socket_timeout=1)


def broker_answers() -> bool:
    if not settings.REDIS_URL:
        return os.access(settings.BROKER_DIR, os.W_OK)
    try:
        return bool(_redis(settings.REDIS_URL).ping())
    except RedisError:
        return False
