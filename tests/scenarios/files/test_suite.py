from pathlib import Path

import pytest

from simulations.scenarios.files import InvalidFile, read_suite

SUITE = (Path(__file__).parents[2] / "fixtures" / "scenarios" / "suite.yaml").read_text(encoding="utf-8")
ENVIRONMENT = {"AGENT_URL": "http://127.0.0.1:9000", "AGENT_TOKEN": "a: ${b}"}


def read(text):
    return read_suite(text.encode(), "suite.yaml", ENVIRONMENT)


def test_a_suite_holds_an_agent_scenarios_and_a_simulation():
    suite = read(SUITE)
    assert suite.agent == {
        "name": "Bookshop",
        "kind": "chat_completions",
        "url": "http://127.0.0.1:9000/v1/chat/completions",
        "headers": {"Authorization": "Bearer a: ${b}", "X-Version": "2"},
        "timeout_seconds": 30,
    }
    assert suite.simulation == {"name": "Bookshop regression", "repetitions": 3, "capture_tool_calls": True}
    assert (suite.scenarios[0].script[1], suite.scenarios[1].max_turns, suite.warnings) == ("yes", 3, ())


def test_the_environment_never_reaches_a_script_and_a_doubled_dollar_is_text():
    suite = read(SUITE.replace("- yes", "- ${AGENT_TOKEN}").replace("Bearer $", "Bearer $$"))
    assert suite.scenarios[0].script[1] == "${AGENT_TOKEN}"
    assert suite.agent["headers"]["Authorization"] == "Bearer ${AGENT_TOKEN}"


def test_a_switch_may_be_typed_as_no():
    assert read(SUITE.replace("calls: true", "calls: no")).simulation["capture_tool_calls"] is False


def test_a_misspelt_section_is_warned_of_and_the_simulation_takes_the_agent_s_name():
    suite = read(SUITE.replace("simulation:", "simulaton:"))
    assert suite.simulation == {"name": "Bookshop"}
    assert "'simulaton'" in suite.warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("AGENT_TOKEN", "UNSET", "agent.headers.Authorization: The environment variable UNSET is not set"),
        ("  name: Bookshop\n", "", "agent.name"),
        ("Opening hours", "Late order", "2 scenarios are named 'Late order'"),
        ("calls: true", "calls: perhaps", "simulation.capture_tool_calls"),
        ("max_turns: 3", "max_turns: 99", "scenario 2 .*field max_turns"),
        ("scenarios:", "cases:", "needs a list of scenarios"),
    ],
)
def test_a_bad_suite_names_its_field(old, new, message):
    with pytest.raises(InvalidFile, match=f"suite.yaml, .*{message}"):
        read(SUITE.replace(old, new))
