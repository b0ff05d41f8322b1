"""Runs child processes, starts again any that dies, and leaves none behind."""

import gc
import logging
import multiprocessing
import multiprocessing.reduction
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Self

import django
from django.conf import settings
from django.db import Error

from tracing_ui.db.transactions import disconnect

logger = logging.getLogger(__name__)

# Forked children start at once and share memory. On macOS, system libraries crash in a forked child.
Process = (
    multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")
).Process
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_SECONDS = 4
RESTART_PAUSE_SECONDS = 1

Job = Callable[[], None]


def _exit_with(parent: BaseProcess) -> None:
    parent.join()
    os._exit(1)


def _run_child(job: Job | bytes) -> None:
    # In a group of its own, a child is stopped by the supervisor alone and not also by the terminal's Ctrl-C.
    os.setpgrp()
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=_exit_with, args=[multiprocessing.parent_process()], daemon=True).start()
    if isinstance(job, bytes):
        django.setup()
        pickle.loads(job)()
    else:
        job()


class Supervisor:
    def __init__(self, jobs: Mapping[str, Job], grace: float = GRACE_SECONDS) -> None:
        self.jobs, self.grace = jobs, grace
        self.children: dict[str, BaseProcess] = {}

    def __enter__(self) -> Self:
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: sys.exit(0))
        # Loaded and frozen before the fork, so that the children share this memory.
        import_module(settings.ROOT_URLCONF)
        gc.freeze()
        for name in self.jobs:
            self._start(name)
        return self

    def _start(self, name: str) -> None:
        disconnect()
        job = self.jobs[name]
        # A spawned child can import a job's module only after it has set Django up.
        payload = job if sys.platform == "linux" else bytes(multiprocessing.reduction.ForkingPickler.dumps(job))
        self.children[name] = child = Process(target=_run_child, args=[payload], name=name)
        child.start()
        logger.info("The %s process has started as %d", name, child.pid)

    def watch(self, until: Callable[[], bool] = lambda: False, every: float | None = None) -> None:
        # Not at the top: a spawned child loads this module before Django is set up.
        from tracing_ui.background.heartbeats import sign_off

        while not until():
            wait([child.sentinel for child in self.children.values()], every)
            for name, child in list(self.children.items()):
                if not child.is_alive():
                    logger.error("The %s process ended with code %s and is started again", name, child.exitcode)
                    with suppress(Error, OSError):
                        sign_off(child.pid or 0)
                    time.sleep(RESTART_PAUSE_SECONDS)
                    self._start(name)

    def _kill(self, *_: object) -> None:
        for child in self.children.values():
            child.kill()

    def __exit__(self, *_: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        # A second Ctrl-C does not wait for turns in flight.
        signal.signal(signal.SIGINT, self._kill)
        for child in self.children.values():
            child.terminate()
        deadline = time.monotonic() + self.grace
        for child in self.children.values():
            child.join(max(0, deadline - time.monotonic()))
            child.kill()
            child.join()
