"""An agent's settings as a run keeps them, and as a connector takes them."""

from collections.abc import Mapping
from typing import Any

from simulations.agents.connectors.exchange import AgentError, Endpoint
from simulations.agents.models import Agent
from simulations.outbound.policy import operator_policy
from tracing_ui.db.fields import SecretUnreadable

KEPT = ("name", "kind", "url", "setup_url", "body", "options", "timeout_seconds", "max_reply_kib", "traces_only_tools")


def snapshot_of(agent: Agent) -> dict[str, Any]:
    """Headers are left out. They stay with the agent, encrypted."""
    return {name: getattr(agent, name) for name in KEPT}


def endpoint_of(agent: Agent, snapshot: Mapping[str, Any]) -> Endpoint:
    try:
        origin, headers = agent.stored_headers()
    except SecretUnreadable as error:
        raise AgentError(str(error)) from None
    return Endpoint(
        kind=snapshot["kind"],
        url=snapshot["url"],
        headers=headers,
        headers_origin=origin,
        body=snapshot["body"],
        options=snapshot["options"],
        timeout_seconds=snapshot["timeout_seconds"],
        max_reply_bytes=snapshot["max_reply_kib"] * 1024,
        policy=operator_policy(),
    )
