"""One module an instrumentation. A framework stands before the conventions that it builds on."""

from tracing_ui.dialects.instrumentations import (
    google_adk,
    http,
    langchain,
    langsmith,
    openai_agents,
    openinference,
    otel_genai,
    traceai,
)

DIALECTS = (
    google_adk.DIALECT,
    langchain.DIALECT,
    langsmith.DIALECT,
    openai_agents.DIALECT,
    traceai.DIALECT,
    openinference.DIALECT,
    otel_genai.DIALECT,
    traceai.HAND_MADE,
    http.DIALECT,
)
# Their attributes are looked for on any span, last, since instrumentations borrow from them freely.
CONVENTIONS = (otel_genai.DIALECT, openinference.DIALECT)
