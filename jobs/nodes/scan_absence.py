"""The trigger for a scanner that has gone quiet."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, ClassVar

import sqlalchemy as sa
from pydantic import Field

from jobs.engine.context import Context, Source
from jobs.engine.paths import ContextField
from jobs.nodes.scans import ScanTrigger, ScanTypes
from models.assets import Asset
from models.database import db
from models.fields import FieldType
from models.imports import Import, ImportStatus
from models.scans import Engagement


class OnMissingScan(ScanTrigger):
    """On the rule's schedule, gives one item for each Asset and scan type that is overdue."""

    type = "trigger.scan_absence"
    label = "On a Missing Scan"
    icon = "radar-off"
    follows_schedule = True
    by_hand = "Checks for overdue scans now."
    adds: ClassVar[Mapping[str, ContextField]] = {
        "scan_type": ContextField("Scan type"),
        "last_scan": ContextField("Last completed import", FieldType.MOMENT),
        "days_since": ContextField("Days since the last scan", FieldType.INTEGER),
        "never_scanned": ContextField("Never scanned", FieldType.BOOL),
    }

    days: int = Field(3, ge=1, le=3650)
    """A type is overdue when no import of it has completed for this long."""
    scan_types: ScanTypes = Field(default_factory=list, title="Scan types")
    """These are expected even of an Asset that never had them. With none, those that each Asset has had."""

    def describe(self) -> str:
        quiet = f"for {self.days:,} day{'s' * (self.days > 1)}"
        return f"No {' or '.join(self.scan_types) or 'scan'} {quiet}: {super().describe()}"

    def source(self, context: Context, given: Mapping[str, Any]) -> Source:
        since = context.now - timedelta(days=self.days)
        slots = defaultdict(list)
        for (asset_id, scan_type), last in sorted(self._last_scans(context).items()):
            if last is None or last < since:
                age = last and (context.now - last).days
                slots[asset_id].append(
                    {"scan_type": scan_type, "last_scan": last, "days_since": age, "never_scanned": not last}
                )
        return self.slotted(context, slots, None if slots else "No scan is overdue.")

    def _last_scans(self, context: Context) -> dict[tuple[Any, Any], datetime | None]:
        query = (
            sa.select(Import.asset_id, Import.scan_type, sa.func.max(Import.finished))
            .where(self.of_assets(context), Import.status == ImportStatus.COMPLETED)
            .group_by(Import.asset_id, Import.scan_type)
        )
        last_scans: dict[tuple[Any, Any], datetime | None] = {}
        if self.scan_types:
            query = query.where(Import.scan_type.in_(self.scan_types))
            asset_ids = db.session.scalars(sa.select(Asset.id).where(self.assets(context)))
            last_scans = {(asset_id, name): None for asset_id in asset_ids for name in self.scan_types}
        else:
            # Nobody is going to send again what only archived Engagements had.
            query = query.join(Import.engagement).having(sa.func.count().filter(~Engagement.archived) > 0)
        return last_scans | {(asset_id, name): last for asset_id, name, last in db.session.execute(query)}
