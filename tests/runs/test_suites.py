import pytest

from simulations.agents.models import Agent
from simulations.runs.models import Run, Simulation
from simulations.scenarios.models import Scenario

SUITE = {
    "agent": {"name": "Shop", "url": "http://127.0.0.1:9/chat", "headers": {"X-Key": "secret"}},
    "simulation": {"name": "Nightly", "repetitions": 3},
    "scenarios": [{"name": "Greeting", "script": ["Hi"]}, {"name": "Order", "script": ["Where is it?"]}],
}


def send(api, **changes):
    return api.post("/api/v1/suites/", SUITE | changes)


def test_a_suite_is_created_once_and_then_updated_by_name(api):
    first = send(api).json()
    assert (first["run"], Simulation.objects.get().repetitions) == (None, 3)
    changes = {
        "agent": {"name": "Shop", "timeout_seconds": 9},
        "simulation": {"name": "Nightly"},
        "scenarios": [{"name": "Greeting", "script": ["Hello"]}],
    }
    second = send(api, **changes, run={"label": "abc123"}).json()
    assert second | {"run": None} == first | {"scenarios": first["scenarios"][:1]}
    agent, run = Agent.objects.get(), Run.objects.get(pk=second["run"])
    assert (agent.timeout_seconds, agent.header_names, run.label) == (9, ["X-Key"], "abc123")
    assert [each.spec()["script"] for each in run.conversations.all()] == [["Hello"]]
    [listed] = api.get("/api/v1/simulations/?name=Nightly").json()["results"]
    assert listed["latest_run"] == second["run"]
    assert api.get("/api/v1/simulations/?name=Night").json()["results"] == []


def test_another_agents_or_organizations_scenario_of_the_same_name_is_left_alone(api, other_organization):
    Scenario.objects.create(organization=other_organization, name="Greeting", script=["Theirs"])
    send(api)
    bank = {"name": "Bank", "url": "http://127.0.0.1:9/"}
    for _ in range(2):
        send(api, agent=bank, simulation={}, scenarios=[{"name": "Greeting", "script": ["Good day"]}])
    scripts = Scenario.objects.filter(name="Greeting").values_list("script", flat=True)
    assert sorted(scripts) == [["Good day"], ["Hi"], ["Theirs"]]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"simulation": {"repetition": 3}}, "There is no such field. Did you mean repetitions?"),
        ({"simulation": {"repetitions": 1001}}, "2,002 conversations"),
        ({"agent": {"name": "Shop"}}, "full address"),
        ({"agent": {}}, "name"),
        ({"scenarios": [{"name": "A"}]}, "Scenario 1, field goal"),
        ({"scenarios": [{"name": "A", "goal": "x"}] * 2}, "2 scenarios are named"),
        ({"scenarios": [{"name": "A", "goal": "x"}], "run": {}}, "No model is set"),
    ],
)
def test_a_bad_suite_saves_nothing(api, changes, words):
    reply = send(api, **changes)
    assert reply.status_code == 400
    assert words in reply.text
    assert not Agent.objects.exists()
    assert not Scenario.objects.exists()
