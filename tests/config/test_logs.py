import json
import logging

import pytest
from django.db import OperationalError
from django.test import Client

from tracing_ui.config.celery import app
from tracing_ui.config.logs import Formatter

SECRET = "hunter2"
logger = logging.getLogger("tracing_ui.test")


def lines(caplog, **options):
    return [json.loads(Formatter(**options).format(record)) for record in caplog.records]


def test_a_failed_task_is_named_with_its_place_but_not_the_value(caplog):
    @app.task(name="choking", shared=False)
    def choke(text):
        return int(text)

    choke.apply([SECRET])
    (line,) = lines(caplog)
    assert line["message"] == "The task choking failed"
    assert "return int(text)" in line["exception"]
    assert line["exception"].endswith("ValueError")
    assert SECRET in lines(caplog, details=True)[0]["exception"]


@pytest.mark.sqlite_only
def test_a_failed_request_is_logged_by_route_without_its_link(db, caplog, monkeypatch):
    def choke(token, *_):
        raise KeyError(token)

    monkeypatch.setattr("tracing_ui.accounts.pages.entry.find_link", choke)
    assert Client(raise_request_exception=False).get(f"/join/{SECRET}/").status_code == 500
    (line,) = lines(caplog)
    assert line["message"].startswith("GET /join/<")
    assert SECRET not in json.dumps(line)


@pytest.mark.parametrize(
    ("argument", "logged"),
    [
        (f"redis://:{SECRET}@redis/0", "redis://***@redis/0"),
        (f"Bearer {SECRET}", "Bearer ***"),
        (ValueError(SECRET), "ValueError"),
        (OperationalError(f"disk is full\nDETAIL: {SECRET}"), "OperationalError: disk is full"),
    ],
)
def test_arguments_lose_what_may_be_secret(caplog, argument, logged):
    logger.error("%s", argument)
    assert lines(caplog)[0]["message"] == logged
