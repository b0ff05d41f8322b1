"""A model's input or output as messages, whichever provider's or framework's shape it has."""

from collections.abc import Iterator
from typing import Any

from tracing_ui.dialects.calls import Message, OfferedTool, Request
from tracing_ui.dialects.envelopes import block_value, marks_failure
from tracing_ui.dialects.parts import (
    CALL_ID_KEYS,
    REQUEST_TYPES,
    RESULT_TYPES,
    read_part,
    read_request,
)
from tracing_ui.dialects.values import as_label, as_list, as_object, dig, parse_value, pick, recorded

ROLES = {
    **dict.fromkeys(("system", "developer", "systemmessage"), "system"),
    **dict.fromkeys(("user", "human", "humanmessage"), "user"),
    **dict.fromkeys(("assistant", "model", "ai", "aimessage", "aimessagechunk", "chatbot"), "assistant"),
    **dict.fromkeys(("tool", "function", "toolmessage"), "tool"),
}
# Where a request, a response or a serialized object keeps its messages.
HOLDERS = ("messages", "contents", "choices", "candidates", "generations", "message", "kwargs", "data")
LAST_HOLDERS = ("output", "input", "content")
LISTS_OF_REQUESTS = {"tool_calls", "toolCalls", "additional_kwargs", "function_call", "function_call_name"}
CALL_TYPES = REQUEST_TYPES | RESULT_TYPES
SCHEMA_KEYS = ("parameters", "parameters_json_schema", "parametersJsonSchema", "input_schema", "inputSchema")


def read_messages(value: Any, role: str | None = None) -> tuple[Message, ...] | None:
    """None if no message can be read. `role` stands in where the items of a list name none."""
    value = parse_value(value)
    messages = [message for item, its_role in _items(value, role) for message in _read_message(item, its_role)]
    if messages and isinstance(value, dict):
        prompt = pick(value, "system", "instructions") or dig(value, "config", "system_instruction")
        if prompt and "output" not in value:
            messages[:0] = _read_message({"content": prompt}, "system")
    return tuple(messages) or None


def _items(value: Any, default_role: str | None) -> Iterator[tuple[dict[str, Any], str]]:
    stack = [(value, default_role)]
    while stack:
        item, role = stack.pop()
        if isinstance(item, list | tuple):
            stack.extend((member, role) for member in reversed(item))
        elif isinstance(item, dict):
            named = _role(item)
            if as_label(item.get("type")) in CALL_TYPES:
                yield {"content": [item]}, "assistant"
            elif "role" in item and named:
                yield item, named
            elif isinstance(held := pick(item, *HOLDERS), dict | list):
                stack.append((held, named or role))
            elif isinstance(held := item.get("content"), dict) and "parts" in held:
                stack.append((held, role))
            elif (role := named or role) and item.keys() & {"content", "parts", "tool_calls"}:
                yield item, role
            elif isinstance(item.get("input"), str) and "model" in item:
                yield {"content": item["input"]}, "user"
            else:
                stack.append((pick(item, *LAST_HOLDERS), None))


def _role(item: dict[str, Any]) -> str | None:
    # LangChain serializes a message with its class path as `id`.
    path = item.get("id")
    name = path[-1] if isinstance(path, list) and path else pick(item, "role", "type")
    return ROLES.get(name.lower()) if isinstance(name, str) else None


def _read_message(item: dict[str, Any], role: str) -> list[Message]:
    """Results become messages of their own, whatever role carried them."""
    content = recorded(pick(item, "parts", "contents", "content"))
    if role == "tool" and isinstance(content, str):
        content = parse_value(content)
    parts = [read_part(part) for part in (content if isinstance(content, list) else [content])]
    results = [part for part in parts if isinstance(part, Message)]
    if role == "tool" and not results:
        if "parts" in item or "contents" in item:
            content = "\n".join(part for part in parts if isinstance(part, str)) or None
        call_id, name = as_label(pick(item, *CALL_ID_KEYS)), as_label(item.get("name"))
        return [Message(role, block_value(content), call_id=call_id, name=name, failed=marks_failure(item))]
    requests = _listed_requests(item) or tuple(part for part in parts if isinstance(part, Request))
    text = "\n".join(part for part in parts if isinstance(part, str) and part) or None
    if results and not (text or requests):
        return results
    message = Message(role, text, requests)
    return [message, *results] if role == "assistant" else [*results, message]


def _listed_requests(item: dict[str, Any]) -> tuple[Request, ...]:
    if item.keys().isdisjoint(LISTS_OF_REQUESTS):
        return ()
    listed = as_list(pick(item, "tool_calls", "toolCalls")) or as_list(dig(item, "additional_kwargs", "tool_calls"))
    if not listed:
        flat = {"name": item.get("function_call_name"), "arguments": item.get("function_call_arguments_json")}
        listed = [item.get("function_call") or flat]
    return tuple(filter(None, map(read_request, listed)))


def read_offered_tools(value: Any) -> tuple[OfferedTool, ...] | None:
    tools = []
    for listed in as_list(value):
        entry = as_object(listed) or {"name": listed}
        entry = as_object(dig(entry, "tool", "json_schema")) or entry
        for declared in map(
            as_object, as_list(pick(entry, "function_declarations", "functionDeclarations")) or [entry]
        ):
            tool = as_object(pick(declared, "function", "toolSpec")) or declared
            if name := as_label(tool.get("name")):
                schema = as_object(pick(tool, *SCHEMA_KEYS))
                schema = as_object(schema.get("json")) or schema
                tools.append(OfferedTool(name, as_label(tool.get("description")) or "", schema or None))
    return tuple(tools) or None
