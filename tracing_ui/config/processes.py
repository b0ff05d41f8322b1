"""The long-running processes of an installation: the web server, the workers and the clock."""

import socket
import threading
import warnings
from collections.abc import Sequence
from contextlib import ExitStack

import uvicorn
from celery.beat import Scheduler, Service
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db import connection

from tracing_ui.background.heartbeats import beating
from tracing_ui.background.queues import PLAY
from tracing_ui.config.celery import app

SETTLE_THREADS = 4


def run_web(listener: socket.socket) -> None:
    config = uvicorn.Config(
        "tracing_ui.config.asgi:application",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        # Longer than an exporter's pause between batches, so that it never writes to a connection as it closes.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
    )
    if connection.vendor == "sqlite":
        # SQLite folds its log into the database whenever the last connection closes. This one stays open.
        connection.ensure_connection()
    uvicorn.Server(config).run([listener])


def run_worker(queues: Sequence[str], *, with_clock: bool = False) -> None:
    # Celery's warning about running as root is for workers that unpickle messages. Ours take JSON alone.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    with ExitStack() as stack:
        stack.enter_context(beating(queues))
        if with_clock:
            threading.Thread(target=Service(app, scheduler_cls=Scheduler).start, daemon=True).start()
        app.Worker(
            queues=list(queues),
            pool="threads",
            concurrency=settings.PLAY_THREADS if PLAY in queues else SETTLE_THREADS,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
