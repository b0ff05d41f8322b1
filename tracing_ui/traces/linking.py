"""Which capture a trace belongs to. Every lookup stays within one organization."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import cast
from uuid import UUID

from django.db.models import Q
from django.dispatch import Signal

from tracing_ui.accounts.models import Organization
from tracing_ui.otlp.requests import WireSpan
from tracing_ui.traces.models import Capture, Trace

# The second name lets an agent that was set up for Arklex work unchanged.
CAPTURE_KEYS = ("callsheet.capture.id", "arklex.capture.id")
# Future AGI's spans name only their conversation.
GROUP_KEYS = ("fi.simulator.call_execution_id", "gen_ai.simulator.call_execution_id", "thread_id")
LINK_KEYS = (*CAPTURE_KEYS, *GROUP_KEYS)

# Sent with `organization` and `traces` before spans are stored. A receiver returns the captures it knows, by trace id.
linking = Signal()


def trace_headers(capture: Capture) -> dict[str, str]:
    """What a request to the agent carries, so that its spans find their way back."""
    if not capture.traced:
        return {}
    return {
        "traceparent": f"00-{capture.sent_trace_id}-{capture.sent_span_id}-01",
        "baggage": ",".join(f"{key}={capture.pk}" for key in CAPTURE_KEYS),
    }


def _named_captures(spans: Iterable[WireSpan]) -> list[UUID]:
    named = []
    for value in dict.fromkeys(
        span.link_values[key] for span in spans for key in CAPTURE_KEYS if key in span.link_values
    ):
        with suppress(ValueError):
            named.append(UUID(value))
    return named


def find_links(organization: Organization, traces: Mapping[str, Sequence[WireSpan]]) -> dict[str, UUID]:
    """By trace id, the capture of each trace that has one: linked before, sent by us, or named on one of its spans."""
    named = {trace_id: _named_captures(spans) for trace_id, spans in traces.items()}
    wanted = Q(sent_trace_id__in=list(traces)) | Q(pk__in={pk for pks in named.values() for pk in pks})
    # The organization is compared here: as a condition it would tempt SQLite to scan all of its captures.
    rows = Capture.objects.filter(wanted).values_list("pk", "sent_trace_id", "organization", "traced")
    captures = {pk: sent for pk, sent, owner, traced in rows if traced and owner == organization.pk}

    links = {trace_id: pk for trace_id, pks in named.items() for pk in reversed(pks) if pk in captures}
    links |= {sent: pk for pk, sent in captures.items() if sent in traces}
    for _, placed in linking.send(None, organization=organization, traces=traces):
        links = cast(dict[str, UUID], placed) | links
    known = Trace.objects.filter(organization=organization, otlp_id__in=list(traces))
    return links | {trace_id: pk for trace_id, pk in known.values_list("otlp_id", "capture") if pk}
