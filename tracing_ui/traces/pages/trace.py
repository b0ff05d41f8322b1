"""One trace: its span tree, and a detail pane that loads on demand."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from tracing_ui.accounts.access import MemberRequest, get_owned
from tracing_ui.otlp.stored import read_span
from tracing_ui.traces.models import Trace
from tracing_ui.traces.tree import lay_out


def _detail(trace: Trace, span_id: str) -> dict[str, Any]:
    span = read_span(bytes(get_object_or_404(trace.spans, otlp_id=span_id).blob))
    return {
        "trace": trace,
        "span": span,
        "duration_ms": max(0, span.end_ns - span.start_ns) / 1e6,
        "calls": trace.calls.current().filter(span_id=span_id),
    }


def trace_detail(request: MemberRequest, otlp_id: str) -> HttpResponse:
    traces = Trace.objects.filter(kept=True).select_related("capture", "project")
    trace = get_owned(request, traces, otlp_id=otlp_id.lower())
    if request.htmx.target == "span-detail":
        return render(request, "traces/span.html", _detail(trace, request.GET.get("span", "")))
    rows = lay_out(list(trace.spans.defer("blob")), trace.roles, trace.capture.sent_span_id if trace.capture else "")
    selected = request.GET.get("span") or rows[0].span.otlp_id
    return render(request, "traces/trace.html", {"rows": rows, **_detail(trace, selected)})
