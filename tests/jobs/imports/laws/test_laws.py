"""Scans a changing project in any order, decides on its Findings, and checks the four laws at every step.

For a longer search: `LAWS_EXAMPLES=300 LAWS_SEED=7 pytest tests/jobs/imports/laws/test_laws.py -k sqlite`.
"""

from hypothesis import note
from hypothesis.stateful import rule

from tests.jobs.imports.laws import checks
from tests.jobs.imports.laws.asset import Asset
from tests.jobs.imports.laws.machine import RANDOM, Scanning, search
from tests.jobs.imports.laws.oracle import DISMISSALS
from tests.jobs.imports.laws.trial import LOW_RATINGS, Trial


class Laws(Scanning):
    def __init__(self):
        super().__init__(Trial(note))

    @rule(random=RANDOM)
    def someone_decides(self, random):
        asset = self.trial.asset
        rows = [
            row
            for row in asset.rows.values()
            if row.is_current and "mitigated" not in (row.status, asset.original_of(row).status)
        ]
        if not rows:
            return
        row = random.choice(rows)
        is_original = row.id == row.original_id
        by_rule = is_original and random.random() < 0.3
        choices = [*DISMISSALS, *LOW_RATINGS]
        if not by_rule:
            choices += ["out_of_scope"] + ["active"] * 3 * (row.status in DISMISSALS)
            if asset.counted_as(row).status == "active":
                choices += ["mitigated"] + ["inactive"] * is_original
        value = random.choice([each for each in choices if each not in (row.status, row.severity)])
        note(f"# {'A rule' if by_rule else 'A person'} sets {row.id} to {value}")
        self.trial.decide(row, value, by_rule=by_rule)
        self.trial.check()

    @rule(random=RANDOM)
    def first_reports_arrive_in_another_order(self, random):
        if len(self.first_reports) < 2 or random.random() < 0.7:
            return
        reports = random.sample(list(self.first_reports.items()), min(len(self.first_reports), 3))
        note(f"# Into two new Assets, forwards and backwards: {[series for series, _ in reports]}")
        one, other = Asset(), Asset()
        for asset, ordered in ((one, reports), (other, reports[::-1])):
            for series, report in ordered:
                asset.upload(series, report)
            note("\n".join(f"#     {row}" for row in asset.rows.values()))
        checks.order_does_not_matter(one, other)


def test_the_four_laws_hold_whatever_is_scanned_and_decided(app):
    search(Laws, examples=18, steps=18)
