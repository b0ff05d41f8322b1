"""Whether tasks can be sent."""

import os
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings

# The client takes a tenth of a second to import, and one machine does without it.
if TYPE_CHECKING:
    from redis import Redis


@cache
def _redis() -> "Redis":
    from redis import Redis

    return Redis.from_url(settings.REDIS_URL, socket_connect_timeout=1, socket_timeout=1)


def broker_answers() -> bool:
    if not settings.REDIS_URL:
        return os.access(settings.BROKER_DIR, os.W_OK)
    from redis import RedisError

    try:
        return bool(_redis().ping())
    except RedisError:
        return False
