import subprocess

from tests.support.live import CALLSHEET
from tests.support.processes import PATIENCE, ROOT


def callsheet(environment, *arguments, **options):
    """Run a command to its end."""
    command = [*CALLSHEET, *map(str, arguments)]
    options = {"text": True, "timeout": PATIENCE, **options}
    return subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, **options)


def refusal(result):
    """The one line with which a command gave up."""
    assert result.returncode == 1, result.stderr
    (line,) = result.stderr.splitlines()
    return line
