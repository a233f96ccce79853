"""All that two Assets' Findings are compared by, under names that mean the same in both."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy.orm import selectinload

from jobs.imports.engagements import default_engagement
from models.changes.records import standing
from models.fields import STATUS_FLAGS
from models.findings import Finding
from tests.jobs.imports.laws.asset import Asset, Row
from tests.jobs.imports.laws.reports import Series

_COMPARED = (
    *(*STATUS_FLAGS, "risk_accepted_reason", "risk_accepted_until", "scanner_status"),
    *("severity", "scanner_severity", "sla_expiration_date", "date", "assignee"),
    *("title", "fix_version", "component_version", "file_path", "line"),
)


class Name(NamedTuple):
    series: Series
    labels: frozenset[str]
    # A series may have several Findings of one problem, such as a closed one and its successor.
    number: int

    def __repr__(self):
        return " ".join([*self.series, *sorted(self.labels)]) + f" ({self.number})" * bool(self.number)


@dataclass(frozen=True)
class FullRow(Row):
    test_id: int
    # It stays with what a series says of a problem, whichever Finding holds that.
    sighting: int
    values: dict = field(compare=False)
    decided: dict = field(compare=False)


class FullAsset(Asset):
    loads = (*Asset.loads, selectinload(Finding.notes))

    def __init__(self):
        super().__init__()
        self.view = View({})

    def default_engagement(self):
        return getattr(default_engagement(self.id), "name", None)

    def read(self):
        super().read()
        self.view = View(self.rows)

    def _row(self, finding):
        holders = {name: standing(finding.decided, name) for name in finding.decided}
        values = {name: getattr(finding, name) for name in _COMPARED} | {
            "tags": sorted(finding.tags),
            "vulnerability_ids": sorted(finding.vulnerability_ids),
            "notes": sorted((note.text, "rule" if note.rule_id else "user") for note in finding.notes),
            "has mitigated": bool(finding.mitigated),
            "has reopened": bool(finding.reopened),
            "accepting rules": len(finding.risk_accepted_by_rules),
            **{f"holder of {name}": record[0] for name, record in holders.items() if record},
        }
        brief = vars(super()._row(finding))
        sighting = finding.details.sighting_id or finding.id
        return FullRow(
            **brief, test_id=finding.test_id, sighting=sighting, values=values, decided=finding.decided
        )


class View:
    """An Asset's Findings at one moment."""

    def __init__(self, rows):
        self.rows, self.names, self.named = rows, {}, {}
        seen = Counter()
        for row in sorted(rows.values(), key=lambda row: (not row.is_current, row.original_id, row.id)):
            name = Name(row.series, row.labels, seen[row.series, row.labels])
            seen[row.series, row.labels] += 1
            self.names[row.id], self.named[name] = name, row

    def original_of(self, row):
        return self.rows[row.original_id]

    def problem_of(self, row):
        """With `row` first."""
        return [row, *(e for e in self.rows.values() if e.original_id == row.original_id and e is not row)]

    def values_of(self, name):
        if row := self.named.get(name):
            return row.values | {"exists": True, "original": self.names[row.original_id]} | self._notes(row)
        return {}

    def _notes(self, row):
        """They belong to the problem: a note stays on a duplicate when that takes another series' place."""
        of_people = [text for text, by in self.original_of(row).values["notes"] if by == "user"]
        anywhere = {note for each in self.problem_of(row) for note in each.values["notes"]}
        return {"notes": of_people, "notes anywhere": sorted(anywhere)}
