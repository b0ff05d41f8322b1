"""Microsoft Agent Framework, which follows the GenAI conventions."""

from tracing_ui.dialects.dialect import Dialect

DIALECT = Dialect(
    "agent-framework",
    scopes=("agent_framework",),
    # It records a call without arguments as Python's `None`.
    unwrap_arguments=lambda value: {} if value == "None" else value,
)
