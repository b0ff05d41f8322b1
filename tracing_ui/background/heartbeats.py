"""Which workers are alive."""

import logging
import os
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.utils.timezone import now

from tracing_ui.background.models import Heartbeat
from tracing_ui.background.queues import PLAY, SETTLE
from tracing_ui.db.transactions import write_transaction

logger = logging.getLogger(__name__)

BEAT_SECONDS = 3
SILENCE = timedelta(seconds=20)
_START = uuid.uuid4().hex[:20]


def this_worker() -> str:
    return f"{_START}-{os.getpid()}"


def live_heartbeats() -> QuerySet[Heartbeat]:
    return Heartbeat.objects.filter(seen_at__gt=now() - SILENCE)


def unserved_queues(since: datetime | None = None) -> set[str]:
    heartbeats = live_heartbeats().filter(seen_at__gte=since) if since else live_heartbeats()
    return {PLAY, SETTLE} - set(heartbeats.values_list("queue", flat=True))


def _beat(queues: Sequence[str], stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            with write_transaction():
                Heartbeat.objects.filter(seen_at__lt=now() - SILENCE).delete()
                for queue in queues:
                    Heartbeat.objects.update_or_create(worker=this_worker(), queue=queue, defaults={"seen_at": now()})
        except (DatabaseError, OSError) as error:
            logger.warning("The worker could not record its heartbeat: %s", error)
            connection.close()
        stopping.wait(BEAT_SECONDS)


@contextmanager
def beating(queues: Sequence[str]) -> Iterator[None]:
    stopping = threading.Event()
    thread = threading.Thread(target=_beat, args=[queues, stopping], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
        with write_transaction():
            Heartbeat.objects.filter(worker=this_worker()).delete()
