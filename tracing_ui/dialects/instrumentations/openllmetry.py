"""Traceloop's OpenLLMetry: its decorators, and its instrumentations of model clients and of LangChain."""

from typing import Any

from tracing_ui.dialects.dialect import Dialect, Kind, flattened, inside, kind_from
from tracing_ui.dialects.envelopes import python_arguments
from tracing_ui.dialects.instrumentations import langchain
from tracing_ui.dialects.instrumentations.otel_genai import TOOL_NAME
from tracing_ui.dialects.values import parse_value, pick
from tracing_ui.otlp.spans import Span

KIND = "traceloop.span.kind"
NAME = "traceloop.entity.name"
INPUT = "traceloop.entity.input"
OUTPUT = "traceloop.entity.output"
REQUEST_TYPE = "llm.request.type"
PROPERTIES = "traceloop.association.properties"
_entity_kind = kind_from(KIND, {"tool": "tool", "agent": "agent"}, otherwise="step")
_request_kind = kind_from(REQUEST_TYPE, {"chat": "model", "completion": "model"}, otherwise="step")


def _kind(span: Span) -> Kind | None:
    return _request_kind(span) or _entity_kind(span)


def _unwrap_arguments(value: Any) -> Any:
    if isinstance(value, dict) and "input_str" in value:
        return parse_value(pick(value, "inputs", "input_str"))
    return python_arguments(value)


def _unwrap_result(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() == {"output", "kwargs"}:
        value = value["output"]
    return langchain.unwrap_result(value)


DIALECT = Dialect(
    "openllmetry",
    scopes=("traceloop", "@traceloop/"),
    marks=(KIND, REQUEST_TYPE, "traceloop.workflow.name"),
    kind=_kind,
    thread_id=(f"{PROPERTIES}.thread_id", f"{PROPERTIES}.session_id"),
    tool_name=(TOOL_NAME, NAME),
    call_id=(langchain.call_id_in(OUTPUT), inside(INPUT, "kwargs", "tool_call_id"), f"{PROPERTIES}.lc_tool_call_id"),
    arguments=(INPUT,),
    result=(OUTPUT,),
    error=(langchain.error_in(OUTPUT),),
    unwrap_arguments=_unwrap_arguments,
    unwrap_result=_unwrap_result,
    inputs=(flattened("gen_ai.prompt"),),
    outputs=(flattened("gen_ai.completion"),),
    offered_tools=(flattened("llm.request.functions"),),
    finish_reason=("gen_ai.completion.0.finish_reason",),
)
