"""The Model Context Protocol's conventions, on clients and servers."""

from typing import Any

from tracing_ui.dialects.dialect import Dialect, kind_from
from tracing_ui.dialects.instrumentations.otel_genai import TOOL_NAME
from tracing_ui.otlp.spans import Span

METHOD = "mcp.method.name"
CALL = "tools/call"


def _name_in_title(span: Span) -> Any:
    return span.name.partition(CALL + " ")[2]


DIALECT = Dialect(
    "mcp",
    marks=(METHOD,),
    kind=kind_from(METHOD, {CALL: "tool"}, otherwise="step"),
    tool_name=(TOOL_NAME, "mcp.tool.name", _name_in_title),
    prefixed_by_callers=True,
)
