"""An organization's latest requests to the receiver, and what became of their spans."""

from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.utils.timezone import now

from tracing_ui.accounts.models import Organization
from tracing_ui.traces.models import Export

SHOWN = 20
UNCLAIMED = "No turn claimed them."


@dataclass(frozen=True)
class RecentExport:
    received_at: datetime
    key: str
    projects: str
    status: int
    linked: int
    kept: int
    held: int
    discarded: int
    refused: int
    reason: str


def recent_exports(organization: Organization) -> list[RecentExport]:
    """Spans are counted as they were on arrival, so held ones that a later span linked still count as unclaimed."""
    exports = Export.objects.filter(organization=organization).select_related("key").order_by("-received_at")[:SHOWN]
    return [_described(export) for export in exports]


def _described(export: Export) -> RecentExport:
    expired = export.received_at < now() - settings.HOLD_PERIOD
    return RecentExport(
        received_at=export.received_at,
        key=export.key.name,
        projects=export.projects,
        status=export.status,
        linked=export.linked,
        kept=export.kept,
        held=0 if expired else export.held,
        discarded=export.held if expired else 0,
        refused=export.refused,
        reason=" ".join(filter(None, [export.reason, UNCLAIMED if export.held else ""])),
    )
