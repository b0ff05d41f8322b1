"""One server on loopback that plays the model (OpenAI chat completions) and collects OTLP exports."""

import asyncio
import gzip
import itertools
import json
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import uvicorn
from conversation import Step
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

KEY = "recording-key"
# Half the batch delay, so that a turn's spans are spread over several exports.
MODEL_SECONDS = 0.15


@dataclass(frozen=True)
class Export:
    is_json: bool
    body: bytes


@dataclass
class Loopback:
    url: str = ""
    steps: deque[Step] = field(default_factory=deque)
    exports: list[Export] = field(default_factory=list)
    serial: Iterator[int] = field(default_factory=lambda: itertools.count(1))

    async def collect(self, request: Request) -> Response:
        if request.headers.get("authorization") != f"Bearer {KEY}":
            return Response(status_code=401)
        body, content_type = await request.body(), request.headers["content-type"]
        if request.headers.get("content-encoding") == "gzip":
            body = gzip.decompress(body)
        is_json = "json" in content_type
        self.exports.append(Export(is_json, body))
        return Response("{}" if is_json else "", media_type=content_type)

    async def complete(self, request: Request) -> Response:
        asked = await request.json()
        await asyncio.sleep(MODEL_SECONDS)
        message = self.message(self.steps.popleft())
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        head = {"id": f"chatcmpl-{next(self.serial)}", "created": int(time.time()), "model": asked["model"]}
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        if not asked.get("stream"):
            choices = [choice | {"message": message}]
            return JSONResponse(head | {"object": "chat.completion", "choices": choices, "usage": usage})
        calls = [{"tool_calls": [call | {"index": n}]} for n, call in enumerate(message.pop("tool_calls", []))]
        chunks: list[dict[str, Any]] = [
            *({"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in [message, *calls]),
            {"choices": [choice | {"delta": {}}]},
            {"choices": [], "usage": usage},
        ]
        events = [json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
        return Response("".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]), media_type="text/event-stream")

    def message(self, step: Step) -> dict[str, Any]:
        if isinstance(step, str):
            return {"role": "assistant", "content": step}
        functions = [{"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)} for name, arguments in step]
        calls = [{"id": f"call_{next(self.serial):04}", "type": "function", "function": each} for each in functions]
        return {"role": "assistant", "content": None, "tool_calls": calls}


@contextmanager
def serving() -> Iterator[Loopback]:
    loopback = Loopback()
    routes = [
        Route("/v1/traces", loopback.collect, methods=["POST"]),
        Route("/v1/chat/completions", loopback.complete, methods=["POST"]),
    ]
    server = uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        loopback.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield loopback
        finally:
            server.should_exit = True
            thread.join()
