import re
import subprocess
import sys

from tests.support.processes import ROOT, clean_environment


def test_production_passes_the_deployment_check(tmp_path):
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    environment = clean_environment(CALLSHEET_DATA_DIR=tmp_path, CALLSHEET_PRODUCTION="true")
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_table_of_settings_is_the_variables_that_are_read():
    read = set(re.findall(r'env\.\w+\(\s*"(\w+)"', (ROOT / "tracing_ui/config/settings.py").read_text()))
    for path in (ROOT / "tracing_ui/config").rglob("*.py"):
        read.update(re.findall(r'"CALLSHEET_(\w+)"', path.read_text()))
    assert set(re.findall(r"^\| `CALLSHEET_(\w+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)) == read
