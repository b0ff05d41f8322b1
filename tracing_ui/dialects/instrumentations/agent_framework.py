"""Microsoft Agent Framework, which follows the GenAI conventions."""

from tracing_ui.dialects.dialect import Dialect
from tracing_ui.dialects.instrumentations.otel_genai import OUTPUT_TOKENS

DIALECT = Dialect(
    "agent-framework",
    scopes=("agent_framework",),
    # It records a call without arguments as Python's `None`.
    unwrap_arguments=lambda value: {} if value == "None" else value,
    run_output_tokens=(OUTPUT_TOKENS,),
)
