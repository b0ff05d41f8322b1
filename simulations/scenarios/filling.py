"""A scenario as one conversation plays it, with its `{{name}}` placeholders filled."""

from collections.abc import Mapping
from typing import Any

from simulations.agents.variables import fill, fill_text


def filled(spec: Mapping[str, Any], conversation_id: str, repetition: int) -> dict[str, Any]:
    """Its `variables` gain `conversation_id` and `repetition`, which their values may use. Assertions stay unfilled."""
    own = {"conversation_id": conversation_id, "repetition": repetition}
    variables = own | fill(spec.get("variables", {}), own)
    return {
        **spec,
        **{name: fill_text(spec.get(name, ""), variables) for name in ("goal", "user_profile", "agent_context")},
        **{name: [_texts(item, variables) for item in spec.get(name, ())] for name in ("knowledge", "goal_checklist")},
        "script": [fill_text(line, variables) for line in spec.get("script", ())],
        "variables": variables,
    }


def _texts(item: Mapping[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
    return {key: fill_text(value, variables) if isinstance(value, str) else value for key, value in item.items()}
