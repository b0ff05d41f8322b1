"""Two web processes, two workers and the scheduler in production mode, on PostgreSQL and Redis of their own."""

import secrets

import httpx
import pytest

from scripts.chaos import faults
from scripts.chaos.stacks import Cluster
from scripts.chaos.trial import under_load
from tests.config.commands import callsheet, refusal
from tests.support.processes import eventually, free_port
from tests.support.services import PostgreSQL, Redis, throwaway
from tests.support.spans import request_of, span

pytestmark = pytest.mark.postgresql_only
FAULTS = {fault.name: fault for fault in faults.CLUSTER}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    variables = {"INGEST_MIB_PER_MINUTE": 8, "PUBLIC_URL": "https://callsheet.example.com"}
    with throwaway(PostgreSQL) as postgresql, throwaway(Redis) as redis:
        stack = Cluster(tmp_path_factory.mktemp("cluster"), postgresql, redis, **variables)
        with stack.started():
            yield stack


@pytest.fixture
def http(stack):
    with httpx.Client(base_url=stack.urls[0], trust_env=False, timeout=60) as client:
        yield client


def test_a_simulation_keeps_its_concurrency_across_workers(stack):
    playing, most = set(), []

    def watch(line, step):
        if step == "sent":
            playing.add(line)
            most.append(len(playing))
        elif step == "replying":
            playing.remove(line)

    with under_load(stack) as trial:
        trial.agent.reach = watch
        trial.start_run("Plain", conversations=12, concurrency=3)
        findings = trial.audit()
    assert findings.breaches == []
    assert findings.figures["turns complete"] == findings.figures["messages sent"] == 24
    assert 1 < max(most) <= 3


def test_web_processes_share_one_budget(stack, http):
    key = callsheet(stack.environment, "create-key", "--org", "Heavy").stdout.split()[-1]
    body = request_of([span(secrets.token_hex(16), attributes={"text": "x" * 3 * 2**20})])
    first, second = stack.urls
    replies = [
        http.post(f"{url}/v1/traces", json=body, headers={"Authorization": f"Bearer {key}"})
        for url in (first, second, first)
    ]
    assert [reply.status_code for reply in replies] == [200, 200, 429]


def test_pages_need_https_as_the_proxy_reports_it(http):
    host = {"Host": "callsheet.example.com"}
    assert http.get("/", headers=host).headers["Location"] == "https://callsheet.example.com/"
    page = http.get(
        http.get("/", headers=(host := host | {"X-Forwarded-Proto": "https"})).headers["Location"], headers=host
    )
    assert page.status_code == 200
    assert "max-age" in page.headers["Strict-Transport-Security"]
    assert "Secure" in page.headers["Set-Cookie"]
    assert http.get("/", headers={"Host": "elsewhere.example.com"}).status_code == 400


def test_a_load_balancer_may_ask_for_health_under_any_name(http):
    assert http.get("/healthz?receiving", headers={"Host": "10.1.2.3:8000"}).status_code == 200


def test_a_new_installation_refuses_a_short_secret_key(stack):
    variables = {"CALLSHEET_DATABASE_URL": stack.postgresql.new_database(), "CALLSHEET_SECRET_KEY": "changeme"}
    assert "50 or more random characters" in refusal(callsheet(stack.environment | variables, "beat"))


def test_a_database_that_is_not_there_gets_one_line(stack):
    nowhere = {"CALLSHEET_DATABASE_URL": f"postgresql://user:hunter2@127.0.0.1:{free_port()}/callsheet"}
    line = refusal(callsheet(stack.environment | nowhere, "beat"))
    assert "Cannot open the database" in line
    assert "hunter2" not in line


def test_health_names_a_missing_broker_while_spans_are_still_taken(stack, http):
    with FAULTS["restart Redis"].apply(stack):
        health = http.get("/healthz")
        assert http.get("/healthz?receiving").status_code == 200
    assert (health.status_code, health.json()["broker"], health.json()["database"]) == (503, False, True)
    eventually(stack.is_healthy)


def test_a_database_restart_gives_503_and_is_not_put_down_to_the_agent(stack):
    with under_load(stack) as trial:
        trial.strike(FAULTS["restart PostgreSQL"], "sent")
        findings = trial.audit()
    assert findings.breaches == []
    assert findings.figures["exports answered 503"] >= 1
    assert findings.figures["turns with downtime"] >= 1
