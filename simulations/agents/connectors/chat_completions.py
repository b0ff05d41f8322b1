"""An agent that takes a POST in the chat-completions shape."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from simulations.agents.connectors.completions import Answer, read_stream, read_whole
from simulations.agents.connectors.exchange import Prompt, Reply
from simulations.agents.connectors.line import Line
from simulations.agents.connectors.options import cleaned
from simulations.agents.connectors.reported import Pairing, blocks, requests_in, results_in, text_of
from simulations.agents.variables import fill
from simulations.outbound.http import Response
from tracing_ui.dialects.values import parse_value


class Options(msgspec.Struct):
    history: Literal["whole", "latest"] = "whole"
    # The body field that takes the conversation id.
    session_field: str = ""


def clean_options(raw: Any) -> dict[str, Any]:
    options = cleaned(raw, Options)
    if options["session_field"] == "messages":
        raise ValueError("session_field: name a field other than messages.")
    if options["history"] == "latest":
        options["session_field"] = options["session_field"] or "session_id"
    return options


def body_fault(body: Mapping[str, Any]) -> str | None:
    if not isinstance(body.get("messages") or [], list):
        return "In the agent's extra body fields, messages must be a list. It goes before the conversation's own."
    return None


def send(line: Line, prompt: Prompt, options: dict[str, Any]) -> Reply:
    body = fill(dict(line.endpoint.body), prompt.placeholders)
    opening = body.get("messages") or []
    past = prompt.past_messages if options["history"] == "whole" else []
    body["messages"] = [*opening, *past, {"role": "user", "content": prompt.message}]
    if options["session_field"]:
        body[options["session_field"]] = prompt.conversation_id
    answer = _read(line, line.post(body))
    pairing = Pairing()
    pairing.ask([call for call in requests_in(answer.message) if call.name])
    for result in results_in(answer.message):
        pairing.answer(result)
    details = {"finish_reason": answer.finish_reason} if answer.finish_reason else {}
    # A reply without tool_calls says nothing about the tools that the agent ran on its own side.
    return Reply(text_of(answer.content), calls=tuple(pairing.calls) or None, details=details)


def _read(line: Line, response: Response) -> Answer:
    events = line.events_in(response)
    values = [parse_value(response.text)] if events is None else events
    for value in blocks(values):
        if value.get("error"):
            raise line.failure("The agent reported an error", value)
    answer = read_whole(values[0]) if events is None else read_stream(events)
    if answer is None:
        raise line.failure("The reply holds no message in the shape of OpenAI, Anthropic or Gemini", response.text)
    return answer
