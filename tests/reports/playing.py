"""Runs of one simulation whose agent behaves as each test says."""

from collections import defaultdict

from django.utils.html import strip_tags

from tests.servers import scripted_agent
from tests.support.spans import export, sent_context, start_simulation, turn_spans

LOOK, REFUND = ("look_up", {"order": 1}), ("refund", {"order": 1})
PASSING, FAILING, LOST = [LOOK, REFUND], [LOOK, ("cancel", {"order": 1})], None
CALLS = {"p": PASSING, "f": FAILING, "?": LOST}


def scenario(name):
    assertion = {"type": "tool_calls", "match_mode": "contains", "expected": [{"name": "refund"}]}
    return {"name": name, "script": [name], "assertions": [assertion]}


def send_spans(api, requests, plan):
    seen = defaultdict(int)
    for request in requests:
        calls = CALLS[plan[request.said][seen[request.said]]]
        seen[request.said] += 1
        if calls is not LOST:
            assert export(api, turn_spans(*sent_context(request), calls)).status_code == 200


def play_runs(api, worker, *plans):
    """The runs' ids. A plan gives each scenario a letter a repetition: `p` passes, `f` fails and `?` sends no trace."""
    repetitions = len(next(iter(plans[0].values())))
    with scripted_agent() as agent:
        simulation = start_simulation(api, agent.url, *map(scenario, plans[0]), repetitions=repetitions, concurrency=1)
        runs = [simulation["latest_run"]]
        for number, plan in enumerate(plans):
            if number:
                runs.append(api.post(f"/api/v1/simulations/{simulation['id']}/runs/").json()["id"])
            worker.drain()
            send_spans(api, agent.requests, plan)
            agent.requests.clear()
            worker.finish()
    return runs


def get(api, path, **query):
    reply = api.get(f"/api/v1/{path}/", query)
    assert reply.status_code == 200, reply.content
    return reply.json()


def words(web, path, **headers):
    reply = web.get(path, headers=headers)
    assert reply.status_code == 200
    return " ".join(strip_tags(reply.text.replace("<", " <")).split())
