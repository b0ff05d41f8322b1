"""A model-style reply, whole or streamed, in the shape of OpenAI, Anthropic or Gemini, as one chat message."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from simulations.agents.connectors.reported import blocks
from tracing_ui.dialects.values import as_label, as_object, as_text, dig, pick


@dataclass(slots=True)
class Answer:
    content: list[Any] = field(default_factory=list)
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    finish_reason: str | None = None

    @property
    def message(self) -> dict[str, Any]:
        return {"role": "assistant", "content": self.content, "tool_calls": self.tool_calls}


def _first(items: Any) -> dict[str, Any]:
    return next((item for item in blocks(items) if not item.get("index")), {})


def read_whole(body: Any) -> Answer | None:
    """None if the shape is unknown."""
    if isinstance(body, list):
        # Gemini streams a JSON list unless it is asked for events.
        return read_stream(body)
    body = as_object(body)
    choice = _first(body.get("choices"))
    if _first(body.get("candidates")):
        return read_stream([body])
    if isinstance(choice.get("text"), str):
        message = {"content": choice["text"]}
    else:
        message = as_object(choice.get("message") if choice else body.get("message", body))
    if not message.keys() & {"content", "tool_calls", "function_call", "refusal"}:
        return None
    content = message.get("content") or message.get("refusal") or []
    asked = blocks(message.get("tool_calls") or [message.get("function_call")])
    reason = as_label(choice.get("finish_reason") or pick(body, "stop_reason", "done_reason"))
    return Answer(content if isinstance(content, list) else [{"type": "text", "text": content}], asked, reason)


def read_stream(events: list[Any]) -> Answer | None:
    stream = _Stream()
    for event in blocks(events):
        if "choices" in event:
            stream.openai(_first(event["choices"]))
        elif "candidates" in event:
            stream.gemini(_first(event["candidates"]))
        elif str(event.get("type")).startswith(("message_", "content_block_")):
            stream.anthropic(event)
    return stream.answer() if stream.recognised else None


@dataclass(slots=True)
class _Asked:
    call_id: Any = None
    name: Any = None
    pieces: list[str] = field(default_factory=list)


class _Stream:
    def __init__(self) -> None:
        self.recognised = False
        self._text: list[str] = []
        self._asked: list[_Asked] = []
        self._open: dict[str | None, _Asked] = {}
        self._results: list[Any] = []
        self._reason: str | None = None

    def answer(self) -> Answer:
        calls = [{"id": c.call_id, "name": c.name, "arguments": "".join(c.pieces) or {}} for c in self._asked]
        return Answer([{"type": "text", "text": "".join(self._text)}, *self._results], calls, self._reason)

    def openai(self, choice: dict[str, Any]) -> None:
        self._note(choice.get("finish_reason"))
        delta = as_object(pick(choice, "delta", "message"))
        self._text += _words(delta.get("content") or delta.get("refusal") or choice.get("text"))
        for piece in blocks(delta.get("tool_calls")):
            index, call_id = as_label(piece.get("index")), piece.get("id")
            asked = self._open.get(index)
            # Some servers give every call the same index, or none.
            if not asked or (call_id and asked.call_id and call_id != asked.call_id):
                asked = self._begin(index)
            asked.call_id, asked.name = asked.call_id or call_id, asked.name or dig(piece, "function", "name")
            asked.pieces.append(as_text(dig(piece, "function", "arguments") or ""))

    def anthropic(self, event: dict[str, Any]) -> None:
        index, block, delta = as_label(event.get("index")), as_object(event.get("content_block")), event.get("delta")
        self._note(dig(delta, "stop_reason"))
        self._text += _words(block.get("text") or dig(delta, "text"))
        if str(block.get("type")).endswith("tool_use"):
            self._begin(index, block.get("id"), block.get("name"))
        elif str(block.get("type")).endswith("tool_result"):
            self._results.append(block)
        elif index in self._open:
            self._open[index].pieces.append(as_text(dig(delta, "partial_json") or ""))

    def gemini(self, candidate: dict[str, Any]) -> None:
        self._note(candidate.get("finishReason"))
        for part in blocks(dig(candidate, "content", "parts")):
            if call := as_object(pick(part, "functionCall", "function_call")):
                self._begin(None, call.get("id"), call.get("name")).pieces.append(as_text(call.get("args") or {}))
            elif not part.get("thought"):
                self._text += _words(part.get("text"))

    def _begin(self, index: str | None, call_id: Any = None, name: Any = None) -> _Asked:
        self._open[index] = asked = _Asked(call_id, name)
        self._asked.append(asked)
        return asked

    def _note(self, reason: Any) -> None:
        self.recognised, self._reason = True, as_label(reason) or self._reason


def _words(content: Any) -> Iterator[str]:
    texts = [block.get("text") for block in blocks(content) if block.get("type") == "text"] or [content]
    return (text for text in texts if isinstance(text, str))
