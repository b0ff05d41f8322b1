"""Takes in one decoded request: charges the budgets, stores its spans and logs what became of them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.conf import settings
from django.utils.timezone import now

from tracing_ui.accounts.models import ApiKey, Organization
from tracing_ui.background.queues import enqueue
from tracing_ui.db.transactions import write_transaction
from tracing_ui.otlp.errors import Refused
from tracing_ui.otlp.replies import Media
from tracing_ui.otlp.requests import Batch, WireSpan, decode_request
from tracing_ui.traces import budgets, tasks
from tracing_ui.traces.linking import LINK_KEYS, find_links
from tracing_ui.traces.losses import UNKNOWN_SPAN, remember_losses
from tracing_ui.traces.models import Export
from tracing_ui.traces.storage import Stored, store_spans

BUDGET_SPENT = "This organization's budget for {} is spent for this minute."
TURN_FULL = "A turn holds at most {:,} spans and {:,} bytes."
LOGGED_PROJECTS = 5


@dataclass(frozen=True)
class Receipt:
    """How many spans of an accepted request were refused, and why."""

    refused: int
    reason: str


def decode(organization: Organization, body: bytes, media: Media) -> Batch:
    return decode_request(
        body, media, max_spans=settings.REQUEST_SPANS, link_keys=LINK_KEYS, masked_keys=organization.masked_keys
    )


def by_trace(spans: Sequence[WireSpan]) -> dict[str, list[WireSpan]]:
    traces: dict[str, dict[str, WireSpan]] = defaultdict(dict)
    for span in spans:
        traces[span.trace_id].setdefault(span.span_id, span)
    return {trace_id: list(unique.values()) for trace_id, unique in traces.items()}


def _size(traces: Mapping[str, Sequence[WireSpan]]) -> int:
    return sum(span.size for spans in traces.values() for span in spans)


def read_soon(stored: Stored) -> None:
    for capture_id in stored.captures:
        enqueue(tasks.settle_capture, str(capture_id))
    if stored.traces:
        enqueue(tasks.derive_traces, stored.traces)


def ingest(key: ApiKey, batch: Batch) -> Receipt:
    """Raises `Refused` when nothing was taken and a retry can help."""
    traces = by_trace(batch.spans)
    links = find_links(key.organization, traces)
    linked = {trace_id: spans for trace_id, spans in traces.items() if trace_id in links}
    others = {trace_id: spans for trace_id, spans in traces.items() if trace_id not in links}

    if linked and (wait := budgets.spend(key.organization_id, budgets.SIMULATION, _size(linked))):
        accepted, reasons = {}, [BUDGET_SPENT.format("simulation traces")]
    elif (others or not linked) and (wait := budgets.spend(key.organization_id, budgets.OTHER, _size(others))):
        accepted, reasons = linked, [BUDGET_SPENT.format("traces from outside simulations")]
    else:
        accepted, reasons, wait = traces, [], None

    lost = {trace_id: [span.span_id for span in traces[trace_id]] for trace_id in traces.keys() - accepted.keys()}
    refused = sum(map(len, lost.values())) + len(batch.invalid)
    for invalid in batch.invalid:
        if invalid.trace_id:
            lost.setdefault(invalid.trace_id, []).append(UNKNOWN_SPAN)
    reasons += Counter(invalid.reason for invalid in batch.invalid)

    with write_transaction():
        stored = store_spans(key.organization, accepted, links, keep_all=key.keep_all)
        stored.captures |= remember_losses(key.organization, lost)
        if stored.dropped:
            reasons.append(TURN_FULL.format(settings.TURN_SPANS, settings.TURN_BYTES))
        export = Export.objects.create(
            organization=key.organization,
            key=key,
            received_at=now(),
            status=429 if wait and not accepted else 200,
            projects=", ".join(sorted({span.project for span in batch.spans})[:LOGGED_PROJECTS]),
            linked=stored.linked,
            kept=stored.kept,
            held=stored.held,
            refused=refused + stored.dropped,
            reason=" ".join(reasons[:3]),
        )
        read_soon(stored)
    if export.status == 429:
        raise Refused(429, export.reason, retry_after=wait)
    return Receipt(export.refused, export.reason)


def log_unread(key: ApiKey, refused: Refused) -> None:
    with write_transaction():
        Export.objects.create(
            organization=key.organization, key=key, received_at=now(), status=refused.status, reason=refused.message
        )
