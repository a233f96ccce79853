"""Scans, decides and undoes in any order. The Findings must be as if the undone steps had never been taken.

For a longer search: `LAWS_EXAMPLES=100 LAWS_SEED=7 pytest tests/jobs/imports/laws/test_undoing.py -k sqlite`.
"""

from collections import Counter

from hypothesis import note
from hypothesis.stateful import initialize, invariant, rule

from tests.factories import make_admin, make_user
from tests.jobs.imports.laws.machine import RANDOM, Scanning, search
from tests.jobs.imports.laws.undoing.choices import ASSIGNEES, topics
from tests.jobs.imports.laws.undoing.steps import Scan
from tests.jobs.imports.laws.undoing.trial import UndoTrial

UPLOAD_OPTIONS = (
    {"do_not_reactivate": True},
    {"minimum_severity": "High"},
    {"close_old_findings": False},
    {"verified": True},
    {"tags": "red", "apply_tags_to_findings": True},
)


class Undoing(Scanning):
    def __init__(self, user, tally):
        super().__init__(UndoTrial(note, user, tally))

    @initialize(random=RANDOM)
    def choose_series(self, random):
        # An example keeps to two topics, so that its decisions meet.
        self.choices = [each for topic in random.sample(topics(), 2) for each in topic]
        self.random = random
        super().choose_series(random)
        self.decide_commit_and_scan(random)
        self.decide_commit_and_scan(random)

    def more_fields(self, random):
        return random.choice(UPLOAD_OPTIONS) if random.random() < 0.25 else {}

    def someone_decides(self, random):
        rows = sorted(self.trial.asset.rows.values(), key=lambda row: sorted(row.labels))
        if not rows:
            return
        share = random.choice([0, 0.3, 0.6, 1])
        ids = sorted({random.choice(rows).id, *(row.id for row in rows if random.random() < share)})
        choice = random.choice(self.choices)
        if choice.node and random.random() < 0.45:
            override_people = random.random() < 0.3
            note(f"# A rule{' that overrides people' * override_people} on {ids}: {choice.name}")
            self.trial.run(choice, ids, override_people=override_people)
        else:
            note(f"# A person on {ids}: {choice.name}")
            self.trial.edit(choice, ids)

    @rule(random=RANDOM)
    def decide_twice(self, random):
        self.someone_decides(random)
        self.someone_decides(random)

    @invariant()
    def someone_may_undo(self):
        """It is no rule, since Hypothesis leaves some rules out of each example."""
        if self.random.random() < 0.35:
            self.undo(self.random)

    def undo(self, random):
        decisions, scans = self.trial.undoable()
        if steps := (decisions if random.random() < 0.55 else scans) or scans:
            step = random.choice(steps)
            remove_decided = isinstance(step, Scan) and random.random() < 0.85
            if isinstance(step, Scan):
                note(f"# Undo the last scan of {step.series}, {remove_decided=}")
            else:
                note(f"# Undo the {step.by}'s on {step.ids}: {step.choice.name}")
            self.trial.undo(step, remove_decided=remove_decided)


def test_an_undo_leaves_what_the_history_without_that_step_would_have(app):
    user, tally = make_admin("analyst"), Counter()
    for name in ASSIGNEES:
        make_user(name)
    search(lambda: Undoing(user, tally), examples=8, steps=10)
    print(dict(tally))  # for `pytest -s`
    assert tally["undos compared whole"] > 0.6 * tally["undos"]
    assert tally["problems compared"] > 4 * tally["problems left out"]
