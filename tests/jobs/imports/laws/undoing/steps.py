"""The steps of a history, each with the Findings as they really were before and after it."""

from dataclasses import dataclass

from models.changes.direct import BulkResult
from models.imports import Import
from models.runs import Run
from tests.jobs.imports.laws.reports import Report, Series
from tests.jobs.imports.laws.undoing.choices import Choice
from tests.jobs.imports.laws.undoing.views import View


@dataclass(eq=False)
class Step:
    before: View
    after: View
    record: Import | Run | BulkResult


@dataclass(eq=False)
class Scan(Step):
    series: Series
    report: Report
    fields: dict
    # A step before it was undone after it, so it was matched with Findings that the replay never has.
    met_undone_step: bool = False


@dataclass(eq=False)
class Decision(Step):
    choice: Choice
    # The Findings that a person chose, or that a rule changed.
    ids: list[int]
    # `user` or `rule`.
    by: str

    def signed(self, finding_id):
        """The decisions on a Finding that became this person's or rule's."""
        old, new = self.before.rows[finding_id].decided, self.after.rows[finding_id].decided
        return {name for name, record in new.items() if record != old.get(name) and record[0] == self.by}

    def changed(self, finding_id):
        has_new_version = self.before.rows[finding_id].version != self.after.rows[finding_id].version
        return has_new_version or bool(self.signed(finding_id))

    def reached(self, finding_id):
        return finding_id in self.ids or (finding_id in self.before.rows and self.changed(finding_id))
