"""LlamaIndex under OpenInference."""

from typing import Any

from tracing_ui.dialects.dialect import Dialect, Kind
from tracing_ui.dialects.envelopes import python_arguments
from tracing_ui.dialects.instrumentations.openinference import OUTPUT
from tracing_ui.dialects.values import as_list, as_object, as_text, dig
from tracing_ui.otlp.spans import Span

# Every traced method of a model class is marked LLM, and these send no request.
LOCAL_METHODS = ("_prepare_", "_validate_", "get_tool_calls")


def _kind(span: Span) -> Kind | None:
    return "step" if span.name.rpartition(".")[2].startswith(LOCAL_METHODS) else None


def _unwrap_result(value: Any) -> Any:
    return value.get("raw_output") if isinstance(value, dict) and {"tool_name", "raw_input"} <= value.keys() else value


def _error(span: Span) -> str | None:
    output = as_object(span.attributes.get(OUTPUT))
    if output.get("is_error") is not True or "raw_input" not in output:
        return None
    return "\n".join(as_text(dig(block, "text")) for block in as_list(output.get("blocks"))) or "error"


DIALECT = Dialect(
    "llamaindex",
    scopes=("openinference.instrumentation.llama_index",),
    kind=_kind,
    error=(_error,),
    unwrap_arguments=python_arguments,
    unwrap_result=_unwrap_result,
    pauses=("WaitingForEvent",),
)
