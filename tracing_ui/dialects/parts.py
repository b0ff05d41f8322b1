"""The parts of a message, as the model providers and the frameworks spell them."""

from typing import Any

from tracing_ui.dialects.calls import Message, Request
from tracing_ui.dialects.envelopes import block_value, marks_failure
from tracing_ui.dialects.values import as_label, as_object, parse_value, pick, recorded

REQUEST_TYPES = {"tool_call", "tool-call", "tool_use", "function_call", "custom_tool_call", "server_tool_call"}
RESULT_TYPES = {
    "tool_call_response",
    "tool-result",
    "tool_result",
    "function_call_output",
    "custom_tool_call_output",
    "server_tool_call_response",
}
# Gemini and Bedrock name a part by its key instead of a type.
REQUEST_KEYS = ("function_call", "functionCall", "toolUse")
RESULT_KEYS = ("function_response", "functionResponse", "toolResult")
CALL_ID_KEYS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId")
NAME_KEYS = ("name", "toolName", "tool_name")
ARGUMENT_KEYS = ("arguments", "args", "input", "server_tool_call")
RESULT_VALUE_KEYS = ("response", "result", "output", "content", "server_tool_call_response")
# The Vercel AI SDK wraps a result as {type, value}.
TYPED_RESULTS = {"text", "json", "content", "error-text", "error-json"}
THOUGHT_TYPES = {"reasoning", "thinking", "redacted_thinking"}


def read_part(part: Any) -> Request | Message | str | None:
    """A request, a tool's result, or text. Media is named by its type, and a model's thoughts are left out."""
    if not isinstance(part, dict):
        return part if isinstance(part, str) else None
    part = as_object(part.get("message_content")) or part
    kind = as_label(part.get("type"))
    if kind in REQUEST_TYPES:
        return read_request(part)
    if kind in RESULT_TYPES:
        return _read_result(part)
    if request := pick(part, *REQUEST_KEYS):
        return read_request(request)
    if result := pick(part, *RESULT_KEYS):
        return _read_result(as_object(result))
    if kind in THOUGHT_TYPES or part.get("thought"):
        return None
    text = recorded(pick(part, "text", "content") if kind == "text" else part.get("text"))
    return text if isinstance(text, str) else f"[{kind}]" if kind and kind != "text" else None


def read_request(value: Any) -> Request | None:
    call = as_object(value)
    call = as_object(call.get("tool_call")) or call
    function = as_object(pick(call, "function", "custom")) or call
    name = as_label(pick(function, *NAME_KEYS))
    if name is None:
        return None
    arguments = recorded(pick(function, *ARGUMENT_KEYS))
    # Providers send empty text for a tool that takes no arguments.
    return Request(name, {} if arguments == "" else parse_value(arguments), as_label(pick(call, *CALL_ID_KEYS, "id")))


def _read_result(part: dict[str, Any]) -> Message:
    content, failed = recorded(pick(part, *RESULT_VALUE_KEYS)), marks_failure(part)
    if isinstance(content, dict) and content.keys() == {"type", "value"} and as_label(content["type"]) in TYPED_RESULTS:
        content, failed = content["value"], failed or content["type"].startswith("error")
    return Message(
        "tool",
        block_value(content),
        call_id=as_label(pick(part, *CALL_ID_KEYS, "id")),
        name=as_label(pick(part, *NAME_KEYS)),
        failed=failed,
    )
