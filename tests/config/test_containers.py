"""What can be checked of the Dockerfile and the Compose file without Docker."""

import json
import re

import pytest
import yaml

from tests.support.processes import ROOT
from tracing_ui.config.cli import main

SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
OURS = [service for service in SERVICES.values() if "build" in service]
IMAGE_COMMAND = json.loads(re.search(r"^CMD (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1])


@pytest.mark.parametrize("command", [IMAGE_COMMAND, *(service["command"] for service in OURS)], ids=" ".join)
def test_callsheet_takes_the_command(command):
    name, *arguments = command
    assert main.commands[name].make_context(name, arguments).args == []


def test_every_variable_is_a_setting():
    settings = (ROOT / "docs/settings.md").read_text()
    assert [name for service in OURS for name in service["environment"] if f"`{name}`" not in settings] == []
