"""Passes requests on to a server on loopback, and saves them as the recordings that the default tests replay."""

import json
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
from google.protobuf.message import Message
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.interop.cases import RECORDINGS
from tests.servers import Raw, Received, scripted_agent

KEPT_HEADERS = ("content-type", "authorization", "x-api-key", "x-secret-key", "traceparent", "baggage")


@dataclass
class Tape:
    exchanges: list[tuple[float, Received, httpx.Response]] = field(default_factory=list)

    @contextmanager
    def tapping(self, target: str) -> Iterator[str]:
        """Yields the address that stands in for `target`."""
        with httpx.Client(base_url=target, timeout=120, trust_env=False) as http:

            def relay(request: Received) -> Raw:
                at, headers = time.time(), {name: request.headers[name] for name in KEPT_HEADERS}
                sent = {name: value for name, value in headers.items() if value}
                reply = http.request(request.method, request.path, content=request.body, headers=sent)
                self.exchanges.append((at, request, reply))
                return Raw(reply.content, reply.status_code, {"Content-Type": reply.headers["content-type"]})

            with scripted_agent(relay) as server:
                handler = server.RequestHandlerClass
                server.RequestHandlerClass = type("Patching", (handler,), {"do_PATCH": handler.do_POST})
                yield server.origin

    def save(self, name: str, *private: Path) -> None:
        """`private` are folders of this machine, whose paths are replaced."""
        shutil.rmtree(folder := RECORDINGS / name, ignore_errors=True)
        folder.mkdir(parents=True)
        paths, lines = [*map(str, private), sys.base_prefix], []
        for number, (at, request, reply) in enumerate(sorted(self.exchanges, key=lambda each: each[0]), 1):
            line: dict[str, Any] = {"at": at, "method": request.method, "path": request.path}
            if request.path.endswith("/v1/traces"):
                export = ExportTraceServiceRequest.FromString(request.body)
                _scrub(export, paths)
                line["file"] = f"{number:03}.pb"
                (folder / line["file"]).write_bytes(export.SerializeToString())
            else:
                line |= {"body": request.json if request.body else None, "reply": reply.json()}
                line |= {"traceparent": parent} if (parent := request.headers["traceparent"]) else {}
            lines.append(_without(json.dumps(line, ensure_ascii=False), paths) + "\n")
        (folder / "traffic.jsonl").write_text("".join(lines))


def _without(text: str, paths: list[str]) -> str:
    for path in paths:
        text = text.replace(path, "/app")
    return text


def _scrub(message: Message, paths: list[str]) -> None:
    for descriptor, value in message.ListFields():
        if isinstance(value, str):
            setattr(message, descriptor.name, _without(value, paths))
        elif descriptor.message_type:
            for child in [value] if isinstance(value, Message) else value:
                _scrub(child, paths)
