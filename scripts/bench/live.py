"""How soon an open page shows what has happened, and how soon a large trace can be used."""

import secrets
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from scripts.bench.visits import new_site, owner_page
from tests.servers import scripted_agent
from tests.support.live import Site
from tests.support.processes import eventually
from tests.support.spans import request_of, sent_context, span, tool_span, turn_spans

TRIES, WAIT_SECONDS, TRACE_SPANS = 8, 6, 2000


def _until_shown(page: Page, text: str) -> float:
    page.wait_for_function("text => document.querySelector('#turn-1').innerText.includes(text)", arg=text)
    return time.monotonic()


def _one_turn(site: Site, page: Page, offset: float) -> tuple[float, float]:
    """The top span is held back, so that the window's end shows as a notice."""
    with scripted_agent() as agent:
        run = site.simulate(agent.url, ["Hi"], trace_wait_seconds=WAIT_SECONDS)
        eventually(lambda: agent.requests)
        # At most a poll after the reply, so this reads the window's end up to 0.1 s late.
        closes = time.monotonic() + WAIT_SECONDS - 0.1
        page.goto(f"/conversations/{site.api(f'runs/{run}/conversations/')['results'][0]['id']}/")
    time.sleep(offset)
    sent = time.monotonic()
    site.http.post("/v1/traces", json=request_of(turn_spans(*sent_context(agent.requests[0]), ["refund"])[1:]))
    return _until_shown(page, "1 tool call") - sent, _until_shown(page, "top span never came") - closes


def _large_trace(site: Site, page: Page) -> float:
    """Seconds until the tree has loaded and a span chosen by keyboard shows its details."""
    trace_id = secrets.token_hex(16)
    spans = [span(trace_id, "agent")]
    spans += [span(trace_id, f"step {number}", spans[0]["spanId"]) for number in range(99)]
    spans += [tool_span(trace_id, spans[1 + n % 99]["spanId"], f"tool_{n % 7}") for n in range(TRACE_SPANS - 100)]
    site.http.post("/v1/traces", json=request_of(spans)).raise_for_status()
    time.sleep(3)
    began = time.monotonic()
    page.goto(f"/traces/{trace_id}/")
    page.locator("[role=treeitem]").first.press("ArrowDown")
    page.wait_for_function("() => document.querySelector('#span-detail').innerText.includes('step 0')")
    return time.monotonic() - began


def latencies(folder: Path) -> None:
    with new_site(folder) as site, owner_page(site) as page:
        calls, statuses = zip(*(_one_turn(site, page, number / TRIES) for number in range(TRIES)), strict=True)
        traces = [_large_trace(site, page) for _ in range(3)]
    for name, seconds in (
        ("Span sent to call visible", calls),
        ("Window's end to status shown", statuses),
        (f"{TRACE_SPANS:,}-span trace until usable", traces),
    ):
        print(f"{name:34}median {median(seconds):.2f} s, worst {max(seconds):.2f} s of {len(seconds)}")
