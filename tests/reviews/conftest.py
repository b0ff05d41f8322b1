import pytest

from tests.support.inprocess import new_member, signed_in
from tests.support.spans import play, transcripts

NO_REFUND = {"type": "tool_calls", "forbidden": [{"name": "refund"}]}
LOOK_UP = ("check_order", {"order": "ORD-1"}, {"status": "expédié"})
CALLS = {
    "Where is ORD-1?": [LOOK_UP, LOOK_UP],
    "Refund ORD-1, Émile": [("refund", {"order": "ORD-1"}, {"refunded": True})],
    "Lost": None,
}
SCENARIOS = (
    {"name": "A refund", "script": ["Where is ORD-1?", "Refund ORD-1, Émile"], "assertions": [NO_REFUND]},
    {"name": "B greeting", "script": ["Hello"], "assertions": [NO_REFUND]},
    {"name": "C lost", "script": ["Lost"], "assertions": [NO_REFUND]},
)


class Played:
    """A finished run of a conversation that fails, one that passes and one that is inconclusive."""

    def __init__(self, api, run):
        self.api, self.run = api, run
        self.conversations = transcripts(api, run)
        self.failed, self.passed, self.lost = (each["id"] for each in self.conversations)
        first, second = self.conversations[0]["turns"]
        self.turn = first["id"]
        self.look_up, self.repeat, self.refund = (call["id"] for call in first["tool_calls"] + second["tool_calls"])

    def get(self, path):
        reply = self.api.get(f"/api/v1/runs/{self.run}/{path}")
        assert reply.status_code == 200, reply.content
        return reply.json()


def post(client, path, status=201, **body):
    options = {"format": "json"} if hasattr(client, "credentials") else {"content_type": "application/json"}
    reply = client.post(f"/api/v1/{path}/", body, **options)
    assert reply.status_code == status, reply.content
    return reply.json()


@pytest.fixture
def played(api, worker):
    return Played(api, play(api, worker, *SCENARIOS, calls=CALLS))


@pytest.fixture
def member(organization):
    return signed_in(new_member(organization, "Member"))
