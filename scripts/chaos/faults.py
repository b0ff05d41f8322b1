"""Each fault breaks something on entering, and mends on leaving whatever does not mend itself."""

import os
import resource
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

import redis

from scripts.chaos.stacks import Cluster, Command, Embedded, Stack

REFUSE_SPANS = """
    CREATE FUNCTION disk_full() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN RAISE 'could not extend file: No space left on device' USING ERRCODE = 'disk_full'; END $$;
    CREATE TRIGGER disk_full BEFORE INSERT ON traces_span EXECUTE FUNCTION disk_full()
"""


@dataclass(frozen=True)
class Fault:
    name: str
    apply: Callable[[Any], AbstractContextManager[None]]
    # While it lasts, an export must get 503.
    stops_storage: bool = False


def killing(role: str) -> Fault:
    @contextmanager
    def kill(stack: Stack) -> Iterator[None]:
        stack.kill(role)
        yield

    return Fault(f"kill {role}", kill)


@contextmanager
def _gone(commands: list[Command]) -> Iterator[None]:
    for command in commands:
        command.kill()
    yield
    for command in commands:
        command.start()


@contextmanager
def _empty_file_broker(stack: Embedded) -> Iterator[None]:
    for message in (stack.folder / "data/broker").glob("*.msg"):
        message.unlink(missing_ok=True)
    yield


@contextmanager
def _no_file_may_grow(stack: Embedded) -> Iterator[None]:
    """The kernel fails every write of these processes, as on a full disk, which only root could set up."""
    unlimited, pids = resource.RLIM_INFINITY, stack.serve.children().values()
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, unlimited))
    yield
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))


@contextmanager
def _flush_redis(stack: Cluster) -> Iterator[None]:
    with redis.Redis.from_url(stack.redis_url) as client:
        client.flushdb()
    yield


@contextmanager
def _restart_redis(stack: Cluster) -> Iterator[None]:
    stack.redis.stop()
    yield
    stack.redis.start()


@contextmanager
def _restart_postgresql(stack: Cluster) -> Iterator[None]:
    stack.postgresql.stop()
    yield
    stack.postgresql.start()


@contextmanager
def _crash_postgresql(stack: Cluster) -> Iterator[None]:
    """On SIGQUIT it ends with no checkpoint, and must recover from its log."""
    os.kill(int((stack.postgresql.folder / "data/postmaster.pid").read_text().split()[0]), signal.SIGQUIT)
    with _restart_postgresql(stack):
        yield


@contextmanager
def _postgresql_out_of_space(stack: Cluster) -> Iterator[None]:
    stack.query(REFUSE_SPANS)
    yield
    stack.query("DROP FUNCTION disk_full CASCADE")


KILLS = [killing("web"), killing("play worker"), killing("settle worker")]
EMBEDDED = [
    *KILLS,
    Fault("kill everything", lambda stack: _gone(stack.commands)),
    Fault("empty the broker", _empty_file_broker),
    *([Fault("fill the disk", _no_file_may_grow, stops_storage=True)] if hasattr(resource, "prlimit") else []),
]
CLUSTER = [
    *KILLS,
    killing("beat"),
    Fault("lose a web machine", lambda stack: _gone(stack.webs[:1])),
    Fault("lose a worker machine", lambda stack: _gone(stack.workers[:1])),
    Fault("flush Redis", _flush_redis),
    Fault("restart Redis", _restart_redis),
    Fault("restart PostgreSQL", _restart_postgresql, stops_storage=True),
    Fault("crash PostgreSQL", _crash_postgresql, stops_storage=True),
    Fault("fill the disk", _postgresql_out_of_space, stops_storage=True),
]
