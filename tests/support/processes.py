"""Starting programs on loopback, and waiting for what they do."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
ON_POSTGRESQL = os.environ.get("TEST_DATABASE") == "postgresql"
# Generous, since it only bounds how long a failing test takes.
PATIENCE = 90


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(check, what="the condition", seconds=PATIENCE):
    """The first true value that `check` returns."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain for {what}"
        time.sleep(0.1)
    return value


def clean_environment(**variables):
    ours = ("CALLSHEET_", "OTEL_", "DJANGO_", "PYTEST_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return inherited | {"no_proxy": "127.0.0.1,localhost"} | {name: str(value) for name, value in variables.items()}


@contextmanager
def running(command, log, *, stop=signal.SIGTERM, cwd=ROOT, **options):
    """A program in a process group of its own, with its output in the file `log`."""
    with Path(log).open("a") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, cwd=cwd, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            process.send_signal(stop)
            with suppress(subprocess.TimeoutExpired):
                process.wait(15)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
