"""Agents made through the API, and the form as a browser sends it."""

from tests.support.spans import created

FORM = {
    "name": "Shop agent",
    "kind": "chat_completions",
    "timeout_seconds": 60,
    "max_reply_kib": 1024,
    "trace_wait_seconds": 60,
    "initial-trace_wait_seconds": 60,
}


def new_agent(api, url, **settings):
    return created(api, "agents", {"name": "Shop agent", "url": url} | settings)["id"]


def simulate(api, worker, agent, *lines, variables=None, **settings):
    """Plays every turn and returns the simulation. The windows are still open."""
    scenario = created(api, "scenarios", {"name": "Orders", "script": lines, "variables": variables or {}})
    body = {"name": f"Simulation {scenario['id']}", "agent": agent, "scenarios": [scenario["id"]]}
    simulation = created(api, "simulations", body | settings)
    worker.drain()
    return simulation
