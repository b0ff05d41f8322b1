"""Runs the `callsheet` commands that it reads, one a line, so that Django loads once and not for every test."""

import json
import sys

from click.testing import CliRunner

from tracing_ui.config.cli import main

if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(CliRunner().invoke(main, json.loads(line), catch_exceptions=False).stdout), flush=True)
