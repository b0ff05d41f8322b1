"""The tools on an agent's Overview tab."""

import pytest

from simulations.agents.tools import known_tool_names
from tests.agents.building import new_agent, simulate
from tests.servers import scripted_agent
from tests.support.spans import attribute, created, export, sent_context, transcripts, turn_spans

OFFERED = [{"type": "function", "name": name} for name in ("find_order", "refund", "<wipe>")]


@pytest.fixture
def server():
    with scripted_agent() as server:
        yield server


@pytest.fixture
def agent(api, server):
    return new_agent(api, server.url)


def trace_last_turn(api, worker, server, *calls):
    spans = turn_spans(*sent_context(server.requests[-1]), calls)
    spans[-1]["attributes"].append({"key": "gen_ai.tool.definitions", "value": attribute(OFFERED)})
    export(api, spans)
    worker.finish()


def listed(api, agent, column):
    return {tool["name"]: tool[column] for tool in api.get(f"/api/v1/agents/{agent}/tools/").json()["results"]}


def test_only_a_call_in_a_run_exercises_a_tool(api, web, worker, server, agent, organization, other_organization):
    created(api, f"agents/{agent}/tracing-check", {})
    worker.drain()
    trace_last_turn(api, worker, server, "refund")
    assert listed(api, agent, "exercised") == {"<wipe>": False, "find_order": False, "refund": False}

    simulation = simulate(api, worker, agent, "Hi")
    trace_last_turn(api, worker, server, "find_order", "ask_human")
    assert listed(api, agent, "exercised") == {"<wipe>": False, "ask_human": True, "find_order": True, "refund": False}
    page = web.get(f"/agents/{agent}/").text
    assert all(words in page for words in ("2 of 4 tools", "&lt;wipe&gt;", f"/runs/{simulation['latest_run']}/"))
    assert listed(api, new_agent(api, server.url), "name") == {}
    assert known_tool_names(organization) == ["<wipe>", "ask_human", "find_order", "refund"]
    assert known_tool_names(other_organization) == []


def test_tool_links_to_its_latest_run_and_outlives_it(api, worker, server, agent):
    for _ in range(2):
        simulation = simulate(api, worker, agent, "Hi")
        trace_last_turn(api, worker, server, "refund")
    [conversation] = transcripts(api, simulation["latest_run"])
    assert listed(api, agent, "turn_url")["refund"] == f"/conversations/{conversation['id']}/#turn-1"
    assert api.delete(f"/api/v1/simulations/{simulation['id']}/").status_code == 204
    assert (listed(api, agent, "turn_url")["refund"], listed(api, agent, "exercised")["refund"]) == ("", True)


def test_tools_are_marked_by_tick_or_by_name_and_can_be_forgotten(api, web, worker, server, agent):
    simulate(api, worker, agent, "Hi")
    trace_last_turn(api, worker, server)
    web.post(f"/agents/{agent}/", {"destructive": ["refund", "<wipe>"], "others": " close_account, ,refund"})
    assert api.get(f"/api/v1/agents/{agent}/").json()["destructive_tools"] == ["<wipe>", "close_account", "refund"]
    web.post(f"/agents/{agent}/forget-tool/", {"name": "<wipe>"})
    assert api.delete(f"/api/v1/agents/{agent}/tools/?name=find_order").status_code == 204
    assert listed(api, agent, "seen") == {"close_account": False, "refund": True}
    api.patch(f"/api/v1/agents/{agent}/", {"destructive_tools": []})
    assert listed(api, agent, "destructive") == {"refund": False}
