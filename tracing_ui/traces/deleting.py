"""Deletes traces in batches small enough that other writers never wait long. A turn keeps its calls and its status."""

from django.db.models import F, Q, QuerySet

from tracing_ui.db.transactions import write_transaction
from tracing_ui.traces.models import Capture, ToolCall, Trace

BATCH_TRACES = 200
BATCH_SPANS = 4000


def _is_settled(prefix: str = "") -> Q:
    return Q(**{f"{prefix}closed": True, f"{prefix}revision": F(f"{prefix}derived_revision")})


def _next_batch(traces: QuerySet[Trace]) -> list[int]:
    ready = traces.filter(Q(capture=None) | _is_settled("capture__"))
    batch, spans = [], 0
    for pk, span_count in ready.values_list("pk", "span_count")[:BATCH_TRACES]:
        batch.append(pk)
        if (spans := spans + span_count) >= BATCH_SPANS:
            break
    return batch


def delete_batch(traces: QuerySet[Trace]) -> bool:
    """Delete some of these traces, and say whether there were any to delete.

    One whose turn is still collecting or being read is passed over: its calls can never be derived afterwards.
    """
    if not (batch := _next_batch(traces)):
        return False
    with write_transaction():
        rows = traces.filter(pk__in=batch).select_for_update(of=["self"]).order_by("otlp_id")
        links = dict(rows.values_list("pk", "capture"))
        captures = Capture.objects.filter(_is_settled(), pk__in=set(links.values()) - {None})
        settled = set(captures.select_for_update(no_key=True).order_by("pk").values_list("pk", flat=True))
        doomed = [pk for pk, capture_id in links.items() if capture_id is None or capture_id in settled]
        Capture.objects.filter(pk__in=settled).update(spans_deleted=True)
        calls = ToolCall.objects.filter(trace__in=doomed).values_list("pk", "capture")
        # Told apart here: as a condition, "no capture" would tempt SQLite to scan every such call.
        ToolCall.objects.filter(pk__in=[pk for pk, capture_id in calls if not capture_id]).only("pk").delete()
        Trace.objects.filter(pk__in=doomed).only("pk").delete()
    return True
