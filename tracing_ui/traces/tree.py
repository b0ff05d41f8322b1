"""Lays a trace's spans out as rows of a tree on a shared time axis."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tracing_ui.traces.models import Span

MIN_BAR_PERCENT = 0.4


@dataclass(frozen=True, slots=True)
class Row:
    span: Span
    role: str
    depth: int
    has_children: bool
    # Its parent never came, or is its own descendant.
    orphan: bool
    left: float
    width: float

    @property
    def duration_ms(self) -> float:
        return max(0, self.span.end_ns - self.span.start_ns) / 1e6


def lay_out(spans: Sequence[Span], roles: Mapping[str, str], sent_span_id: str = "") -> list[Row]:
    """Depth first, siblings by start. Every span gets one row, also in a cycle of parents."""
    ordered = sorted(spans, key=lambda span: (span.start_ns, -span.end_ns, span.otlp_id))
    known = {span.otlp_id for span in ordered}
    children = defaultdict(list)
    for span in ordered:
        children[span.parent_id].append(span)
    origin = ordered[0].start_ns if ordered else 0
    extent = max([1, *(max(span.start_ns, span.end_ns) - origin for span in ordered)])

    rows, placed = [], set()
    for top in [span for span in ordered if span.parent_id not in known] + ordered:
        stack = [(top, 0)]
        while stack:
            span, depth = stack.pop()
            if span.otlp_id in placed:
                continue
            placed.add(span.otlp_id)
            below = [child for child in children[span.otlp_id] if child.otlp_id not in placed]
            stack += [(child, depth + 1) for child in reversed(below)]
            width = max(MIN_BAR_PERCENT, 100 * (span.end_ns - span.start_ns) / extent)
            left = min(100 - width, 100 * (span.start_ns - origin) / extent)
            orphan = depth == 0 and span.parent_id not in ("", sent_span_id)
            rows.append(Row(span, roles.get(span.otlp_id, "other"), depth, bool(below), orphan, left, width))
    return rows
