"""Commits to a project and scans it in any order. Each search adds what is decided, and what is checked."""

import os
from datetime import timedelta

from hypothesis import Phase, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from models.times import utc_today
from tests.jobs.imports.laws import world
from tests.jobs.imports.laws.reports import SCANNERS, Series, report_of

ENGAGEMENTS = ("main", "pr-1", "pr-2")
# Hypothesis's own choices favour the first of everything, which in a few examples meets few cases.
RANDOM = st.randoms(use_true_random=True)


class Scanning(RuleBasedStateMachine):
    def __init__(self, trial):
        super().__init__()
        self.trial, self.history = trial, [world.first_world()]
        # By series: the commit that it last scanned, and its first report.
        self.scanned, self.first_reports = {}, {}
        self.days_back = 0

    @initialize(random=RANDOM)
    def choose_series(self, random):
        """Few enough that each is scanned several times."""
        self.kind = random.choice(["code", "code", "packages", "packages", "site"])
        scanners = random.sample(SCANNERS[self.kind], random.choice([2, 3]) if self.kind == "packages" else 1)
        engagements = ENGAGEMENTS[: random.choice([1, 2, 3] if self.kind == "code" else [2, 3])]
        self.series = [Series(each, scanner) for each in engagements for scanner in scanners]
        self.commits = world.COMMITS[self.kind]
        self.scan(random)

    @rule(random=RANDOM)
    def decide_commit_and_scan(self, random):
        self.someone_decides(random)
        self.commit_and_scan(random)

    @rule(random=RANDOM)
    def commit_and_scan(self, random):
        for commit in random.choices(self.commits, k=random.choice([1, 2, 3])):
            note(f"# Commit {len(self.history)}: {commit.__name__}")
            self.history.append(self.history[-1].after(commit, random))
        self.scan(random)

    @rule(random=RANDOM)
    def scan(self, random):
        series, latest = random.choice(self.series), len(self.history) - 1
        last = self.scanned.get(series)
        fields = {"reimport": False, "close_old_findings": True} if random.random() < 0.3 else {}
        fields |= {"active": False} if random.random() < 0.05 else {}
        fields |= self.more_fields(random)
        commit = latest if random.random() < 0.7 else random.randint(last or 0, latest)
        if random.random() < 0.12:
            self.days_back += 1
            fields["scan_date"] = utc_today() - timedelta(self.days_back)
            commit = random.randint(0, latest if last is None else last)
        is_late = "scan_date" in fields and last is not None
        self.scanned[series] = last if is_late else commit

        report = report_of(self.history[commit], series.scanner, random, self.trial.last_results(series))
        suppressed = [each.label for each in report.results if each.is_suppressed]
        note(f"# {series} scans commit {commit} {fields}, suppresses {suppressed}, skips {report.unseen}")
        self.first_reports.setdefault(series, report)
        self.trial.upload(series, report, fields, is_late=is_late)
        if random.random() < 0.2:
            note("# The same file again")
            self.trial.upload_again(series, report, fields)

    def more_fields(self, random):
        return {}

    def someone_decides(self, random):
        raise NotImplementedError


def search(machine, *, examples, steps):
    examples = int(os.environ.get("LAWS_EXAMPLES", examples))
    # Shrinking would take minutes. A failure prints each step, and what it did to the Findings.
    limits = settings(max_examples=examples, stateful_step_count=steps, phases=[Phase.generate])
    run_state_machine_as_test(seed(int(os.environ.get("LAWS_SEED", 1)))(machine), settings=limits)
