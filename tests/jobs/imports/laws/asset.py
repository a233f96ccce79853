"""An Asset as its users have it: they upload reports, and read Findings."""

from dataclasses import dataclass
from itertools import count

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from models.database import db
from models.findings import Finding
from tests.jobs.imports.laws.reports import Series, labels_of
from tests.support.importing import imported

_numbers = count(1)
_STATUSES = {
    "is_mitigated": "mitigated",
    "false_p": "false_positive",
    "risk_accepted": "accept",
    "out_of_scope": "out_of_scope",
    "duplicate": "duplicate",
    "active": "active",
}


@dataclass(frozen=True)
class Row:
    """A Finding, with the labels of the true problems that it stands for."""

    id: int
    series: Series
    labels: frozenset[str]
    status: str
    severity: str
    original_id: int
    resembles_id: int | None
    # Its series has not stopped reporting it.
    is_current: bool
    version: int

    def __str__(self):
        of = f" of {self.original_id}" * (self.original_id != self.id)
        like = f", resembles {self.resembles_id}" * bool(self.resembles_id)
        names = " ".join([*self.series, *sorted(self.labels)])
        return f"{self.id} {names}: {self.severity} {self.status}{of}{like}{', gone' * (not self.is_current)}"


class Asset:
    loads = (joinedload(Finding.details),)

    def __init__(self):
        self.name, self.rows = f"shop-{next(_numbers)}", {}
        self.id, self._series = None, {}

    def upload(self, series, report, **fields):
        where = {"product_name": self.name, "engagement_name": series.engagement}
        # An empty list could be any scanner's.
        named = {"scan_type": "Nuclei Scan"} if series.scanner == "nuclei" else {}
        record = imported(report.content, **where | named | fields)
        self.id, self._series[record.test_id] = record.asset_id, series
        self.read()
        return record

    def read(self):
        db.session.rollback()
        query = sa.select(Finding).filter_by(asset_id=self.id).options(*self.loads)
        self.rows = {each.id: self._row(each) for each in db.session.scalars(query.order_by(Finding.id))}

    def rows_of(self, series, label):
        return [row for row in self.rows.values() if row.series == series and label in row.labels]

    def row_of(self, series, label):
        """The Finding that stands for what the series last said of the problem."""
        rows = self.rows_of(series, label)
        return max(rows, key=lambda row: (row.is_current, row.status != "mitigated", -row.id), default=None)

    def original_of(self, row):
        return self.rows[row.original_id]

    def problem_of(self, row):
        return [each for each in self.rows.values() if each.original_id == row.original_id]

    def counted_as(self, row):
        """A duplicate counts as its original does, unless it has a status of its own."""
        return self.original_of(row) if row.status == "duplicate" else row

    def _row(self, finding):
        return Row(
            finding.id,
            self._series[finding.test_id],
            labels_of(finding),
            next((name for flag, name in _STATUSES.items() if getattr(finding, flag)), "inactive"),
            finding.severity,
            finding.duplicate_of_id or finding.id,
            finding.resembles_id,
            finding.scanner_status not in ("gone", "merged"),
            finding.version,
        )
