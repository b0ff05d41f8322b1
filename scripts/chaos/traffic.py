"""An agent and exporters that keep their own books of what they were sent and what was acknowledged."""

import random
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import httpx

from tests.servers import Received
from tests.support.spans import request_of, sent_context, turn_spans

TOOLS = ("look_up", "refund")
Spans = list[dict[str, Any]]


class Exporter:
    def __init__(self, urls: list[str], key: str) -> None:
        self.urls = urls
        # A new connection each time, as through a load balancer.
        headers = {"Authorization": f"Bearer {key}", "Connection": "close"}
        self.http = httpx.Client(headers=headers, timeout=60, trust_env=False)
        self.acknowledged: set[tuple[str, str]] = set()
        self.statuses: Counter[int] = Counter()
        self._lock = threading.Lock()

    def send(self, spans: Spans) -> int | None:
        """The status from the first web process that answers at all."""
        for url in random.sample(self.urls, len(self.urls)):
            try:
                status = self.http.post(f"{url}/v1/traces", json=request_of(spans)).status_code
            except httpx.TransportError:
                continue
            with self._lock:
                self.statuses[status] += 1
                if status == 200:
                    self.acknowledged.update((span["traceId"], span["spanId"]) for span in spans)
            return status
        return None

    def send_until_taken(self, spans: Spans) -> None:
        """And then once more, as when the answer is lost."""
        deadline = time.monotonic() + 120
        while self.send(spans) != 200 and time.monotonic() < deadline:
            time.sleep(1)
        self.send(spans)

    def send_unrelated(self) -> int | None:
        return self.send([span for _ in range(5) for span in turn_spans(secrets.token_hex(16), "", TOOLS)])

    def keep_busy(self, stopping: threading.Event) -> None:
        while not stopping.wait(0.25):
            self.send_unrelated()


class Agent:
    """Exports a turn's tool spans before it replies, and the rest after. A "hasty" line's exports are not retried."""

    def __init__(self, exporter: Exporter) -> None:
        self.exporter = exporter
        self.tool_spans: dict[str, Spans] = {}
        self.exports: list[threading.Thread] = []
        # Called with the line and the step that its turn has reached.
        self.reach: Callable[[str, str], None] = lambda line, step: None

    def _export(self, line: str, spans: Spans, delay: float = 0) -> threading.Thread:
        send = self.exporter.send if "hasty" in line else self.exporter.send_until_taken
        self.exports.append(thread := threading.Timer(delay, send, [spans]))
        thread.start()
        return thread

    def __call__(self, request: Received) -> str:
        line = request.said
        top, *tools, model = turn_spans(*sent_context(request), TOOLS)
        self.tool_spans[line] = tools
        self.reach(line, "sent")
        exporting = self._export(line, tools)
        self.reach(line, "exporting")
        exporting.join(1)
        self._export(line, [model, top], delay=0.4)
        self.reach(line, "replying")
        return "Done."
