"""`python -m scripts.keep_sample`: saves a small installation of this version for tests/config/test_upgrades.py.

The file holds the data folder, a backup of it, and what the API answered about everything in it.
"""

import json
import os
import re
import sqlite3
import tempfile
import tomllib
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

import django

from tests.config.commands import callsheet
from tests.support.live import Site, serving
from tests.support.processes import ROOT, eventually
from tests.support.world import World

# These say nothing of what is stored.
LEFT_OUT = ("api/v1/schema/", "api/v1/tracing-setup/")
ID = re.compile(r'"([0-9a-f-]{36})"')
SPAN = re.compile(r'"([0-9a-f]{16})"')
TRACE = re.compile(r'"([0-9a-f]{32})"')


def _readable_routes() -> list[str]:
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.support.routes import routes

    return [path for path, methods in routes() if path.startswith("api/") and "GET" in methods and path not in LEFT_OUT]


def _fillings(route: str, seen: str) -> set[str]:
    paths = {route}
    for name in re.findall(r"{(\w+)}", route):
        values = set({"span_id": SPAN, "trace_id": TRACE}.get(name, ID).findall(seen))
        paths = {path.replace(f"{{{name}}}", value) for path in paths for value in values}
    return paths


def _answers(site: Site) -> dict[str, Any]:
    """Every JSON reply that the API's lists lead to."""
    routes, answers, tried = _readable_routes(), {}, set[str]()
    while new := {path for route in routes for path in _fillings(route, json.dumps(answers))} - tried:
        for path in sorted(new):
            reply = site.http.get(f"/{path}")
            if reply.is_success and reply.headers["content-type"] == "application/json":
                answers[path] = reply.json()
        tried |= new
    return answers


def main(folder: Path) -> None:
    with serving(folder) as installation:
        site = Site(installation)
        world = World(site.http, "Zoë’s order")
        site.api(f"runs/{world.client_played[1]}/cancel/", {})
        site.finished(world.client_played[1])
        checks = [f"agents/{each['id']}/tracing-check/" for each in site.api("agents/")["results"] if each["url"]]
        eventually(lambda: all(site.api(check)["status"] == "done" for check in checks), "the tracing check", 180)
        known = {"url": site.url, "key": site.key, "answers": _answers(site)}
        callsheet(installation.environment, "backup", folder / "callsheet.backup").check_returncode()
    with closing(sqlite3.connect(folder / "data/callsheet.sqlite3")) as database:
        database.execute("VACUUM INTO ?", [str(folder / "callsheet.sqlite3")])
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    with zipfile.ZipFile(ROOT / f"tests/fixtures/upgrades/{version}.zip", "x", zipfile.ZIP_LZMA) as sample:
        sample.write(folder / "callsheet.sqlite3", "data/callsheet.sqlite3")
        sample.write(folder / "data/secret_key", "data/secret_key")
        sample.write(folder / "callsheet.backup", "callsheet.backup")
        sample.writestr("known.json", json.dumps(known))
    print(f"Kept {len(known['answers'])} answers of version {version}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
