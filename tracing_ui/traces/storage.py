"""Writes spans under their traces, each once. Rows are locked in one order everywhere: traces, then captures."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.conf import settings
from django.utils.timezone import now

from tracing_ui.accounts.models import Organization
from tracing_ui.db.bulk import create_rows, insert_rows, update_rows
from tracing_ui.otlp.requests import WireSpan
from tracing_ui.otlp.spans import Span as PlainSpan
from tracing_ui.otlp.stored import read_span
from tracing_ui.traces.models import Capture, Project, Span, Trace

SPAN_COLUMNS = ("trace_id", "otlp_id", "parent_id", "name", "start_ns", "end_ns", "failed", "blob")
TRACE_FIELDS = (
    *("project", "name", "capture", "kept", "received_at", "stale"),
    *("start_ns", "end_ns", "span_count", "byte_count", "failed"),
)
CAPTURE_FIELDS = ("span_count", "byte_count", "last_span_at", "marks", "revision")

Traces = Mapping[str, Sequence[WireSpan]]


@dataclass
class Stored:
    """Spans counted by their fate, and the captures and traces that now need reading."""

    linked: int = 0
    kept: int = 0
    held: int = 0
    dropped: int = 0
    captures: set[UUID] = field(default_factory=set)
    traces: list[int] = field(default_factory=list)


def load_spans(trace_pks: Iterable[int]) -> dict[int, list[PlainSpan]]:
    spans = defaultdict(list)
    for trace_pk, blob in Span.objects.filter(trace__in=list(trace_pks)).values_list("trace", "blob"):
        spans[trace_pk].append(read_span(bytes(blob)))
    return spans


def _projects(organization: Organization, names: set[str]) -> dict[str, Project]:
    rows = Project.objects.filter(organization=organization, name__in=names)
    if missing := names - {project.name for project in rows}:
        new = [Project(organization=organization, name=name) for name in sorted(missing)]
        Project.objects.bulk_create(new, ignore_conflicts=True)
        rows = rows.all()
    return {project.name: project for project in rows}


def _lock_traces(organization: Organization, traces: Traces, projects: Mapping[str, Project]) -> list[Trace]:
    common = {"organization_id": organization.pk, "received_at": now()}
    blanks = [
        Trace(otlp_id=otlp_id, project_id=projects[spans[0].project].pk, **common)
        for otlp_id, spans in sorted(traces.items())
    ]
    create_rows(Trace, blanks, skip_conflicts=True)
    rows = Trace.objects.filter(organization=organization, otlp_id__in=list(traces)).only("otlp_id", *TRACE_FIELDS)
    return list(rows.select_for_update(no_key=True).order_by("otlp_id"))


def _admit(capture: Capture, spans: Sequence[WireSpan]) -> list[WireSpan]:
    """The spans for which the turn still has room."""
    admitted = []
    for span in spans:
        if capture.span_count < settings.TURN_SPANS and capture.byte_count + span.size <= settings.TURN_BYTES:
            capture.span_count += 1
            capture.byte_count += span.size
            admitted.append(span)
        elif "spans_dropped" not in capture.marks:
            capture.marks.append("spans_dropped")
    return admitted


def _extend(trace: Trace, spans: Sequence[WireSpan], projects: Mapping[str, Project]) -> None:
    # Of spans that start together the parent ends last, and comes in a later request than its children.
    first = min(spans, key=lambda span: (not span.start_ns, span.start_ns, -span.end_ns))
    # A start of 0 is no start.
    if not trace.span_count or not trace.start_ns or 0 < first.start_ns <= trace.start_ns:
        trace.start_ns, trace.name, trace.project_id = first.start_ns, first.name, projects[first.project].pk
    trace.end_ns = max(trace.end_ns, *(span.end_ns for span in spans))
    trace.span_count += len(spans)
    trace.byte_count += sum(span.size for span in spans)
    trace.failed = trace.failed or any(span.failed for span in spans)


def store_spans(organization: Organization, traces: Traces, links: Mapping[str, UUID], *, keep_all: bool) -> Stored:
    """Call inside a write transaction. `links` gives the capture of each trace that has one."""
    projects = _projects(organization, {span.project for spans in traces.values() for span in spans})
    rows = _lock_traces(organization, traces, projects)
    begun = Span.objects.filter(trace__in=[trace.pk for trace in rows if trace.span_count])
    incoming = {span.span_id for trace in rows if trace.span_count for span in traces[trace.otlp_id]}
    repeated = set(begun.filter(otlp_id__in=incoming).values_list("trace", "otlp_id"))
    capture_ids = {trace.pk: trace.capture_id or links.get(trace.otlp_id) for trace in rows}
    locked = Capture.objects.filter(pk__in=set(capture_ids.values()) - {None}).only(*CAPTURE_FIELDS, "spans_deleted")
    captures = {capture.pk: capture for capture in locked.select_for_update(no_key=True).order_by("pk")}

    stored, new_rows, arrival = Stored(), [], now()
    for trace in rows:
        sent = traces[trace.otlp_id]
        fresh = admitted = [span for span in sent if (trace.pk, span.span_id) not in repeated]
        capture = captures.get(capture_ids[trace.pk])  # type: ignore[arg-type]
        if capture and fresh:
            if not trace.capture_id:
                trace.capture = capture
                capture.span_count += trace.span_count
                capture.byte_count += trace.byte_count
            admitted = _admit(capture, fresh)
            capture.last_span_at = now()
            capture.revision += 1
            stored.captures.add(capture.pk)
        trace.kept = trace.kept or keep_all or bool(capture) or any(projects[span.project].keep_all for span in sent)
        if admitted:
            _extend(trace, admitted, projects)
            trace.received_at = arrival
            new_rows += [
                (trace.pk, s.span_id, s.parent_id, s.name, s.start_ns, s.end_ns, s.failed, s.blob) for s in admitted
            ]
        if trace.kept and fresh:
            trace.stale = True
            stored.traces.append(trace.pk)
        dropped = len(fresh) - len(admitted)
        fate = "linked" if capture else "kept" if trace.kept else "held"
        setattr(stored, fate, getattr(stored, fate) + len(sent) - dropped)
        stored.dropped += dropped

    insert_rows(Span, SPAN_COLUMNS, new_rows)
    update_rows(Trace, TRACE_FIELDS, rows)
    update_rows(Capture, CAPTURE_FIELDS, (captures[pk] for pk in stored.captures))
    Trace.objects.filter(pk__in=[trace.pk for trace in rows if not trace.span_count]).delete()
    return stored
