"""A played conversation as a script, so that what happened can be repeated exactly."""

from django.core.exceptions import ValidationError

from simulations.agents.variables import names_in
from simulations.runs.models import Conversation
from simulations.scenarios.models import Scenario
from simulations.scenarios.saving import save_copy


def replay_scenario(conversation: Conversation) -> Scenario:
    """Variables keep the values that were played, since the lines now spell those out. Raises ValidationError."""
    lines = [line for line in conversation.turns.values_list("user", flat=True) if line and line.strip()]
    if not lines:
        raise ValidationError("This conversation has no user lines to replay.")
    spec = conversation.spec()
    kept = names_in(spec.get("assertions", [])) | conversation.snapshot.spec.get("variables", {}).keys()
    variables = {name: value for name, value in spec["variables"].items() if name in kept}
    changes = {"name": conversation.snapshot.name, "script": lines, "variables": variables}
    return save_copy(conversation.organization, spec | changes, "replay")
