"""Carries out scans, decisions and undos. From the first undo on, it compares the Asset with a replay."""

from tests.jobs.imports.laws.undoing.comparing import differences, with_their_problems
from tests.jobs.imports.laws.undoing.replay import Replay
from tests.jobs.imports.laws.undoing.steps import Decision, Scan
from tests.jobs.imports.laws.undoing.views import FullAsset
from tests.support.undoing import undone


class UndoTrial:
    def __init__(self, note, user, tally):
        self.asset, self._note, self._user, self._tally = FullAsset(), note, user, tally
        # Those that have not been undone.
        self.steps = []
        self._replay = None
        # The labels of Findings that stayed when their import was undone. The replay never has them.
        self._kept = set()
        self._has_another_default = False

    def last_results(self, series):
        scans = (each for each in self.steps if isinstance(each, Scan) and each.series == series)
        return {result.label: result for scan in scans for result in scan.report.results}

    def upload(self, series, report, fields, *, is_late=False):
        before, record = self.asset.view, self.asset.upload(series, report, **fields)
        self._add(Scan(before, self.asset.view, record, series, report, fields))

    upload_again = upload

    def edit(self, choice, ids):
        before, result = self.asset.view, choice.by_hand(self._user, ids)
        self.asset.read()
        self._add(Decision(before, self.asset.view, result, choice, ids, "user"))

    def run(self, choice, ids, *, override_people):
        before, run = self.asset.view, choice.by_rule(self._user, ids, override_people=override_people)
        self.asset.read()
        step = Decision(before, self.asset.view, run, choice, ids, "rule")
        if changed := [each for each in ids if step.changed(each)]:
            step.ids = changed
            self._add(step)

    def undoable(self):
        latest = {each.series: each for each in self.steps if isinstance(each, Scan)}
        decisions = [each for each in self.steps if isinstance(each, Decision) and each.record.change_set_id]
        return decisions, list(latest.values())

    def undo(self, step, *, remove_decided):
        before = self.asset.view
        undone(self._user, step.record, remove_decided=remove_decided)
        self.asset.read()
        self._note_changes(before)
        place = self.steps.index(step)
        del self.steps[place]
        for later in self.steps[place:]:
            if isinstance(later, Scan):
                later.met_undone_step = True
        self._replay = Replay(self._user, self._kept)
        for each in self.steps:
            self._replay.take(each)
        if isinstance(step, Scan) and not remove_decided:
            self._check_kept(step, before)
        self._compare()
        self._count()

    def _check_kept(self, scan, before):
        """A new Finding may stay if a person has decided on it, and must if its problem would go."""
        real, replayed = self.asset.view, self._replay.asset.view
        by_people = [each for each in self.steps if isinstance(each, Decision) and each.by == "user"]
        staying = {row.sighting for row in real.rows.values()}
        for row in before.rows.values():
            name, problem = before.names[row.id], before.problem_of(row)
            if row.series != scan.series or name in replayed.named or row.labels & self._replay.left_out:
                continue
            if row.sighting in staying:
                is_extra = row.id in real.rows and real.names[row.id] not in replayed.named
                if is_extra and any(step.reached(each.id) for step in by_people for each in problem):
                    self._kept |= row.labels
            elif all(each.id not in real.rows for each in problem):
                deciders = [*row.values.values(), *(by for _, by in row.values["notes"])]
                assert "user" not in deciders, f"{name} is gone, though a person had decided on it"
        self._replay.left_out |= self._kept

    def _add(self, step):
        self.steps.append(step)
        self._note_changes(step.before)
        if self._replay:
            self._replay.take(step)
            self._compare()

    def _compare(self):
        real, replay = self.asset.view, self._replay
        if (default := self.asset.default_engagement()) != replay.asset.default_engagement():
            # An Engagement that is not empty stays, and so stays the default.
            in_use = (*real.rows.values(), *(each for each in self.steps if isinstance(each, Scan)))
            assert default in {each.series.engagement for each in in_use}, f"{default} is empty"
            self._has_another_default = True
        if self._has_another_default:
            replay.left_out.update(
                label for name in (*real.named, *replay.asset.view.named) for label in name.labels
            )
        replay.left_out = with_their_problems(replay.left_out, real, replay.asset.view)
        found = list(differences(real, replay.asset.view, replay.left_out))
        assert not found, "\n".join(found)

    def _count(self):
        originals = [row for row in self.asset.rows.values() if row.id == row.original_id]
        left_out = sum(bool(row.labels & self._replay.left_out) for row in originals)
        self._tally.update({"undos": 1, "undos compared whole": int(not left_out)})
        self._tally.update({"problems compared": len(originals) - left_out, "problems left out": left_out})

    def _note_changes(self, before):
        for finding_id in sorted(before.rows.keys() | self.asset.rows.keys()):
            row = self.asset.rows.get(finding_id, f"{finding_id} is removed")
            if str(row) != str(before.rows.get(finding_id)):
                self._note(f"#     {row}")
