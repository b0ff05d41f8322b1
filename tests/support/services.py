"""Throwaway PostgreSQL and Redis servers."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.support.processes import ON_POSTGRESQL, eventually, free_port, is_listening, running

REDIS_DATABASES = 256


def program(name, package):
    """Debian keeps PostgreSQL's server programs off the PATH."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    return found or pytest.skip(f"{package} is not installed")


class Service:
    """A server that can be stopped and started again on the same port and data."""

    def __init__(self, folder):
        self.folder, self.port, self._stack = Path(folder), free_port(), ExitStack()

    def stop(self):
        self._stack.close()


class PostgreSQL(Service):
    def __init__(self, folder, *, durable=False):
        super().__init__(folder)
        self.durable = durable
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(folder, self.user)
        initdb = [program("initdb", "PostgreSQL"), "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync", "data"]
        subprocess.run([*initdb, "--no-locale"], cwd=folder, user=self.user, check=True, capture_output=True)

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def _answers(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True

    def start(self):
        command = [program("postgres", "PostgreSQL"), "-D", "data", "-p", self.port, "-k", "", "-N", 200]
        command += [] if self.durable else ["-F"]
        log = self.folder / "log"
        self._stack.enter_context(running(command, log, stop=signal.SIGINT, cwd=self.folder, user=self.user))
        eventually(self._answers, "PostgreSQL")

    def new_database(self):
        name = f"callsheet_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Service):
    _numbers = itertools.count()

    def start(self):
        command = [program("redis-server", "Redis"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        command += ["--databases", REDIS_DATABASES]
        self._stack.enter_context(running(command, self.folder / "log", cwd=self.folder))
        eventually(lambda: is_listening(self.port), "Redis")

    def new_database(self):
        return f"redis://127.0.0.1:{self.port}/{next(self._numbers) % REDIS_DATABASES}"


@contextmanager
def throwaway(kind, **options):
    with tempfile.TemporaryDirectory(prefix="callsheet-service-") as folder:
        service = kind(folder, **options)
        try:
            service.start()
            yield service
        finally:
            service.stop()


@pytest.fixture(scope="session")
def postgresql():
    with throwaway(PostgreSQL) as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with throwaway(Redis) as server:
        yield server


@pytest.fixture(scope="session")
def database_settings(request):
    """A function that gives the CALLSHEET_* variables for an empty database of the kind that this run is on."""
    if not ON_POSTGRESQL:
        return dict
    postgresql, redis = request.getfixturevalue("postgresql"), request.getfixturevalue("redis")
    return lambda: {"DATABASE_URL": postgresql.new_database(), "REDIS_URL": redis.new_database()}
