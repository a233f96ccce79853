"""What an import remembers of each series: when it was last scanned, and whether that scan was doubted."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from jobs.imports.contract import Scope
from jobs.imports.identity import digest
from jobs.imports.stored import Stored
from jobs.imports.upload import ScanTime
from models.database import db
from models.scans import Series
from models.sql import among

# With fewer open Findings, a report that has none of them may well be right.
FEWEST_SPARED = 10


class SeriesLog:
    """Of the Tests that an import continues. It records the import under the last of them."""

    def __init__(self, test_ids: Collection[int], time: ScanTime) -> None:
        self._test_id, self._time = max(test_ids), time
        logged = sa.select(Series).where(among(Series.test_id, test_ids))
        newest = logged.with_only_columns(Series.key, sa.func.max(Series.test_id)).group_by(Series.key)
        rows = db.session.scalars(logged.where(sa.tuple_(Series.key, Series.test_id).in_(newest)))
        self._latest = {row.key: row for row in rows}
        # By the key of each series that it has recorded: what the Test's own row held before, if it had one.
        self.replaced: dict[str, tuple[datetime, bool] | None] = {}

    def later_scan(self, scope: Scope) -> datetime | None:
        """The time of the series' latest scan, if this one is older."""
        latest = self._latest.get(digest(scope))
        return latest.scanned if latest and self._time.is_before(latest.scanned) else None

    def to_spare(self, scope: Scope, stored: list[Stored]) -> list[Stored]:
        """The Findings that stay open though a report has none of them. One that was spared is not again."""
        open_ones = [old for old in stored if not (old.is_mitigated or old.is_gone)]
        if (latest := self._latest.get(digest(scope))) and latest.spared_findings:
            recent = [old for old in open_ones if old.last_seen and old.last_seen >= latest.scanned]
            open_ones = recent if len(recent) < len(open_ones) else []
        return open_ones if len(open_ones) >= FEWEST_SPARED else []

    def record(self, scope: Scope, *, spared_findings: bool | None) -> None:
        """With None, the report was too old to close or spare any."""
        key, scanned = digest(scope), self._time.earliest
        latest = self._latest.get(key)
        row = latest if latest and latest.test_id == self._test_id else Series(test_id=self._test_id, key=key)
        self.replaced[key] = (row.scanned, row.spared_findings) if row is latest else None
        row.scanned = max(scanned, latest.scanned) if latest else scanned
        row.spared_findings = (
            bool(latest and latest.spared_findings) if spared_findings is None else spared_findings
        )
        db.session.add(row)
