from simulations.agents.connectors import send
from simulations.agents.connectors.exchange import Endpoint, Prompt
from simulations.outbound.guard import Policy


def endpoint(url, kind="chat_completions", *, headers=None, body=None, timeout=10, **options):
    return Endpoint(kind, url, headers or {}, body or {}, options, timeout, 1024 * 1024, Policy(allow_private=True))


def ask(url, kind="chat_completions", prompt=None, **settings):
    return send(endpoint(url, kind, **settings), prompt or Prompt("Hi", conversation_id="c-1"))
