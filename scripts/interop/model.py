"""The scripted model. It answers from the messages alone, so conversations may interleave."""

import re
import secrets
from typing import Any

from tests.servers import Raw, Received, completion, stream, tool_call


def _message(request: dict[str, Any]) -> dict[str, Any]:
    last = request["messages"][-1]
    line, tools = str(last["content"]), [tool["function"]["name"] for tool in request.get("tools") or ()]
    if last["role"] == "tool":
        marker = re.search(r"marker=\w+", line)
        return completion(f"The file holds {marker[0]}." if marker else "It has shipped.")
    if file := re.search(r"Read (\S+\.txt)", line):
        asked = [("read_file", {"path": file[1]})]
    else:
        asked = [(tools[0], {"order": order}) for order in re.findall(r"ORD-\d+", line) if tools]
    calls = [tool_call(name, arguments, f"call_{secrets.token_hex(4)}") for name, arguments in asked]
    return completion(None, finish_reason="tool_calls", tool_calls=calls) if calls else completion("How can I help?")


def answer(received: Received) -> Raw:
    request = received.json
    whole = _message(request)
    if not request.get("stream"):
        return Raw(whole, delay=0.02)
    choice = whole.pop("choices")[0]
    delta = choice.pop("message")
    for index, call in enumerate(delta.get("tool_calls", ())):
        call["index"] = index
    return stream(whole | {"object": "chat.completion.chunk", "choices": [choice | {"delta": delta}]}, "[DONE]")
