"""The oracle: takes the steps that were not undone again, on a new Asset. It knows nothing of Undo.

What a person or rule decided stays theirs, even where it would not have come about without the undone step.
"""

from contextlib import contextmanager

from jobs.imports.problems import following
from models.changes import Actor, edit_as, edits, open_door
from models.changes.status import STATUS_FIELDS, accept_risk
from models.columns import Frozen
from models.fields import FINDING
from models.findings import Finding
from models.items import read_items, select_items
from models.times import utc_today
from tests.jobs.imports.laws.undoing.choices import RULE_ACCEPTS_FOR
from tests.jobs.imports.laws.undoing.pairing import matched_differently
from tests.jobs.imports.laws.undoing.steps import Scan
from tests.jobs.imports.laws.undoing.views import FullAsset

_STATUS = ("decided", *STATUS_FIELDS)


class Replay:
    def __init__(self, user, left_out):
        self.asset, self._user = FullAsset(), user
        # The labels of the problems that cannot be compared.
        self.left_out = set(left_out)
        # Decisions on problems that only an undone import had reported by then, each with its Finding's id.
        self._waiting = []
        # Ours by the real one. Their labels may differ meanwhile, if an undone scan found other places.
        self._sightings = {}

    def take(self, step):
        if isinstance(step, Scan):
            self._scan(step)
            return
        places = {each: self._place_of(step, each, step.before) for each in step.ids}
        self._waiting += ((step, each) for each in step.ids if not self._original(each, step.before))
        self._decide(step, places)

    def _scan(self, scan):
        before = self.asset.view
        self.asset.upload(scan.series, scan.report, **scan.fields)
        for name, row in self.asset.view.named.items():
            if name.series == scan.series and name in scan.after.named:
                self._sightings[scan.after.named[name].sighting] = row.sighting
        real, replayed = (scan.before, scan.after), (before, self.asset.view)
        for labels in matched_differently(scan.series, real, replayed, self.left_out):
            if scan.met_undone_step or labels & self.left_out:
                self.left_out |= labels
        for step, finding_id in list(self._waiting):
            if original := self._original(finding_id, scan.after):
                self._waiting.remove((step, finding_id))
                really = scan.after.original_of(scan.after.rows[finding_id])
                if _reached_original(step, finding_id) and _has_outlasted_the_scan(step.choice, really):
                    self._decide(step, {finding_id: original})

    def _original(self, finding_id, real):
        """The replay's original of the problem that the Finding really belonged to."""
        problem = real.problem_of(real.rows[finding_id]) if finding_id in real.rows else ()
        return next((self.asset.view.original_of(row) for row in map(self._same_as, problem) if row), None)

    def _same_as(self, real):
        sighting = self._sightings.get(real.sighting)
        return next((row for row in self.asset.rows.values() if row.sighting == sighting), None)

    def _place_of(self, step, finding_id, real):
        is_duplicate = real.rows[finding_id].original_id != finding_id
        if is_duplicate and (same := self._same_as(real.rows[finding_id])):
            return same
        return self._original(finding_id, real) if _reached_original(step, finding_id) else None

    def _decide(self, step, places):
        """`places` has the replay's Finding, if any, by the id of the real one."""
        places = {real_id: row for real_id, row in places.items() if row}
        if not places:
            return
        real, view = step.before, self.asset.view
        pairs = [(real.rows[real_id], row) for real_id, row in places.items()]
        # A person's decision on a duplicate goes to the original too.
        pairs += [(real.original_of(a), view.original_of(b)) for a, b in pairs if step.by == "user"]
        closed = {row.id for was, row in pairs if was.status != "mitigated" and _is_closed_by_scan(row)}
        ids = sorted({row.id for was, row in pairs if was.id in places or _was_carried_to(step, was.id)})
        with self._open_meanwhile(closed):
            if step.by == "user":
                actor = Actor.person(self._user)
                step.choice.by_hand(self._user, ids)
            else:
                actor = Actor.of_run(step.choice.by_rule(self._user, ids, override_people=True))
                _accept_inactive_ones(step.choice, actor, ids)
            self._sign(actor, [(row.id, name) for was, row in pairs for name in step.signed(was.id)])
        self.asset.read()

    def _sign(self, actor, signed):
        """For where the value was there already. `signed` has each Finding's id with a decision's name."""
        with self._quietly(actor, [finding_id for finding_id, _ in signed]) as (door, findings):
            for finding in findings:
                own = {name: door.change_set.signature for each, name in signed if each == finding["id"]}
                finding["decided"] = Frozen(finding["decided"] | own)

    @contextmanager
    def _open_meanwhile(self, ids):
        """They were open only because of an undone step, and close again as their scan closed them."""
        if not ids:
            yield
            return
        scanner = Actor.importer(None, None, "The replay")
        with self._quietly(scanner, ids) as (door, findings):
            for finding in findings:
                following.report(finding, door.change_set.signature)
        yield
        with self._quietly(scanner, ids) as (door, findings):
            for finding in findings:
                following.close(finding, door.now, door.change_set.signature)

    @contextmanager
    def _quietly(self, actor, ids):
        """Stores what is changed in the Findings' status, though not as a change that anyone made."""
        with open_door(actor, [self.asset.id]) as door:
            findings = read_items(
                select_items(FINDING, [*_STATUS, "scanner_status"]).where(Finding.id.in_(ids))
            )
            yield door, findings
            door.touch(FINDING, _STATUS, [(*map(each.get, _STATUS), each["id"]) for each in findings])


def _reached_original(step, finding_id):
    original_id = step.before.rows[finding_id].original_id
    return original_id == finding_id or _was_carried_to(step, original_id)


def _was_carried_to(step, original_id):
    return step.changed(original_id) and original_id not in step.ids


def _has_outlasted_the_scan(choice, original):
    """A report reopens what was marked fixed. In another Engagement, some decisions lapse or stay behind."""
    if choice.name == "mitigated":
        return original.status == "mitigated"
    if choice.name.startswith("add tag"):
        return choice.name.split()[-1] in original.values["tags"]
    return choice.decides is None or f"holder of {choice.decides}" in original.values


def _is_closed_by_scan(row):
    return row.status == "mitigated" and row.decided.get("status", ["import"])[0] not in ("user", "rule")


def _accept_inactive_ones(choice, actor, ids):
    """The node passes over them, but they were active when it really accepted them."""

    def accept(finding):
        rules = finding["risk_accepted_by_rules"]
        if actor.run.rule_id in rules:
            return {}
        terms = accept_risk(finding, choice.node["config"]["reason"], utc_today() + RULE_ACCEPTS_FOR)
        return terms | {"risk_accepted_by_rules": (*rules, actor.run.rule_id)}

    if choice.node["type"] == "finding.risk_accept":
        edit_as(actor, FINDING, Finding.id.in_(ids), edits.transition(accept))
