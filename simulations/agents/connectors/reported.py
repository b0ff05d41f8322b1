"""Pair the calls in chat-completions or Anthropic messages with their results."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from tracing_ui.dialects.calls import Call
from tracing_ui.dialects.values import as_label, as_text, parse_value

Message = Mapping[str, Any]
_ESCAPE = re.compile(r"\\(?:u0000|.)")


def parse_text(value: Any) -> Any:
    """The value that JSON text spells, else the text itself. An escaped NUL, which PostgreSQL refuses, is replaced."""
    if not isinstance(value, str) or "\\u0000" not in value or parse_value(value) == value:
        return parse_value(value)
    return parse_value(_ESCAPE.sub(lambda escape: "\ufffd" if escape[0] == "\\u0000" else escape[0], value))


def blocks(content: Any) -> list[dict[str, Any]]:
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _is_kind(block: Message, kind: str) -> bool:
    """Anthropic's own tools have types such as `server_tool_use` and `web_search_tool_result`."""
    return str(block.get("type")).endswith(kind)


def text_of(content: Any) -> str:
    """The words of a message. An image or a file shows as its type in brackets."""
    if not isinstance(content, list):
        return "" if content is None else as_text(content)
    parts = []
    for block in content:
        if not isinstance(block, dict) or "type" not in block:
            parts.append(as_text(block.get("text", block) if isinstance(block, dict) else block))
        elif not any(_is_kind(block, kind) for kind in ("tool_use", "tool_result", "thinking", "reasoning")):
            parts.append(as_text(block.get("text", block.get("refusal", f"[{block['type']}]"))))
    return "\n".join(parts)


def requests_in(message: Message) -> list[Call]:
    """A request with no name comes back with an empty one."""
    asked = blocks(message.get("tool_calls") or [message.get("function_call")])
    asked = asked or [block for block in blocks(message.get("content")) if _is_kind(block, "tool_use")]
    calls = []
    for request in asked:
        function = next(iter(blocks([request.get("function"), request.get("custom")])), request)
        arguments = next((function[key] for key in ("arguments", "input", "args") if key in function), None)
        name = as_label(function.get("name")) or ""
        calls.append(Call(name, parse_text(arguments), outcome="requested", call_id=as_label(request.get("id"))))
    return calls


def results_in(message: Message) -> Iterator[Message]:
    if str(message.get("role")).strip().lower() in ("tool", "function"):
        yield message
    else:
        yield from (block for block in blocks(message.get("content")) if _is_kind(block, "tool_result"))


class Pairing:
    """Collects calls in the order asked. A result answers the nearest earlier call of its id, or else of its name."""

    def __init__(self, *, parse_results: bool = True) -> None:
        self.calls: list[Call] = []
        self._parse_results = parse_results
        self._latest: dict[tuple[str, str | None], deque[int]] = {}

    def ask(self, requests: list[Call]) -> None:
        latest: dict[tuple[str, str | None], deque[int]] = {}
        for index, call in enumerate(requests, len(self.calls)):
            for key in (("id", call.call_id), ("name", call.name), ("name", None)):
                latest.setdefault(key, deque()).append(index)
        self._latest |= latest
        self.calls += requests

    def answer(self, result: Message) -> int | None:
        """The index of the call that the result belongs to, if there is one."""
        call_id = as_label(result.get("tool_call_id") or result.get("tool_use_id"))
        waiting = self._latest.get(("id", call_id) if call_id else ("name", as_label(result.get("name"))))
        if not waiting:
            return None
        while len(waiting) > 1 and self.calls[waiting[0]].outcome != "requested":
            waiting.popleft()
        if self.calls[waiting[0]].outcome == "requested":
            self.calls[waiting[0]] = self._answered(self.calls[waiting[0]], result)
        return waiting[0]

    def _answered(self, call: Call, result: Message) -> Call:
        content = result.get("content")
        if blocks(content) and all(block.get("type") == "text" for block in blocks(content)):
            content = text_of(content)
        if result.get("is_error") is True or result.get("status") == "error":
            return replace(call, error=text_of(content), outcome="error")
        value = parse_text(content) if self._parse_results else content
        if isinstance(value, dict) and value.keys() == {"error"} and isinstance(value["error"], str) and value["error"]:
            return replace(call, error=value["error"], outcome="error")
        return replace(call, result=value, outcome="ok", returned_null=value is None and content is not None)
