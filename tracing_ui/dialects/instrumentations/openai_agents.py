"""The OpenAI Agents SDK under OpenInference."""

from tracing_ui.dialects.dialect import Dialect

DIALECT = Dialect(
    "openai-agents",
    scopes=("openinference.instrumentation.openai_agents", "@arizeai/openinference-instrumentation-openai-agents"),
)
