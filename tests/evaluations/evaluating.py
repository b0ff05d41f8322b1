"""Playing runs and reading their evaluations through the API."""

import json

from simulations.outbound.models import ModelSetting
from tests.servers import scripted_agent
from tests.support.spans import created, export, sent_context, start_simulation, turn_spans

NEVER_REFUNDS = {"type": "tool_calls", "forbidden": [{"name": "refund"}]}
LOOKS_UP = {"type": "tool_calls", "match_mode": "contains", "expected": [{"name": "get_order"}]}
TWICE = [("get_order", {"order": 1}, {"status": "shipped"})] * 2


def scenario(line, *assertions, **fields):
    return {"name": line, "script": [line], "assertions": list(assertions), **fields}


def start(api, worker, *scenarios, **settings):
    """A run that is collecting, and each user line's trace context."""
    with scripted_agent() as agent:
        run = start_simulation(api, agent.url, *scenarios, **settings)["latest_run"]
        worker.drain()
    return run, {request.said: sent_context(request) for request in agent.requests}


def send(api, context, calls=()):
    assert export(api, turn_spans(*context, calls)).status_code == 200


def get(api, path):
    reply = api.get(f"/api/v1/{path}")
    assert reply.status_code == 200, reply.content
    return reply.json()


def evaluations(api, run):
    """Oldest first."""
    return get(api, f"runs/{run}/evaluations/")["results"][::-1]


def results(api, evaluation, query=""):
    return get(api, f"evaluations/{evaluation['id']}/results/?{query}")["results"]


def newest(api, run):
    return results(api, evaluations(api, run)[-1])


def evaluate(api, worker, run, **body):
    started = created(api, f"runs/{run}/evaluations", body)
    worker.finish()
    return get(api, f"evaluations/{started['id']}/")


def use(organization, server, **fields):
    return ModelSetting.objects.create(organization=organization, base_url=server.url, name="judge", **fields)


def shown(request):
    """The conversation as a judge was sent it."""
    return json.loads(request.said)
