"""One module an instrumentation. A framework stands before the conventions that it builds on."""

from tracing_ui.dialects.instrumentations import (
    agent_framework,
    google_adk,
    http,
    langchain,
    langsmith,
    llamaindex,
    mcp,
    openai_agents,
    openinference,
    openllmetry,
    otel_genai,
    pydantic_ai,
    smolagents,
    strands,
    traceai,
    vercel_ai,
)

DIALECTS = (
    google_adk.DIALECT,
    langchain.DIALECT,
    langchain.JAVASCRIPT,
    langsmith.DIALECT,
    openai_agents.DIALECT,
    pydantic_ai.DIALECT,
    vercel_ai.DIALECT,
    strands.DIALECT,
    agent_framework.DIALECT,
    smolagents.DIALECT,
    llamaindex.DIALECT,
    openllmetry.DIALECT,
    mcp.DIALECT,
    traceai.DIALECT,
    openinference.DIALECT,
    otel_genai.DIALECT,
    traceai.HAND_MADE,
    http.DIALECT,
)
# Their attributes are looked for on any span, last, since instrumentations borrow from them freely.
CONVENTIONS = (otel_genai.DIALECT, openinference.DIALECT)
