"""Settles problems and stores the outcome: what changes, what the timeline says, and what wakes rules."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from jobs.imports.problems import decisions, following
from jobs.imports.problems.settling import IS_OLD, OUTCOME, SIGHTING, WHERE, Occasion, Settled, settle
from models.changes import Changes, Delta, Door, status
from models.changes.events import Event
from models.changes.records import standing
from models.changes.sla import current_sla
from models.changes.status import STATUS_FIELDS
from models.changes.steps import Created, Heard, Replaced
from models.database import db
from models.fields import FINDING, Item
from models.provenance import Action
from models.scans import Engagement

# Keys of an item that are no fields: what to write without a timeline entry, and what is no event.
QUIET, RESPELT = "quiet", "respelt"
ALWAYS_QUIET = {
    *following.QUIET_FIELDS,
    *("identity", "scanner_status", "last_seen", "archived", "test_id", "reached_default", "decided"),
    "sighting_id",
}
_DUPLICATE_MARK = {"duplicate", "duplicate_of_id", "active"}


class ProblemWriter:
    """For one batch of problems: `settle` each, then `finish`."""

    def __init__(self, door: Door, occasion: Occasion, *, wake_rules: bool = True) -> None:
        self._door, self._occasion, self._wake_rules = door, occasion, wake_rules
        self._before: dict[int, Item] = {}
        # By whether they wake rules.
        self._changes = {wakes: Changes([], []) for wakes in (True, False)}
        self._new: dict[bool, list[Item]] = {True: [], False: []}
        self._quiet: dict[str, list[tuple[Any, int]]] = defaultdict(list)
        self._heard: dict[int, Heard] = {}
        # New Findings as they were reported, by their `id()`.
        self._reported: dict[int, Item] = {}
        self._exchanged: list[tuple[Item, Item]] = []
        self._heirs: dict[int, int] = {}
        self._arrived: list[int] = []
        # What became of each sighting that has an `OUTCOME`, and the Finding that has it now.
        self._outcomes: list[tuple[str, Item]] = []

    def remember(self, findings: Collection[Item]) -> None:
        """Before their sightings are brought up to date."""
        for finding in findings:
            self._before[finding["id"]] = dict(finding)
            prepare(finding)

    def hear(self, finding: Item, heard: Heard) -> None:
        self._heard[finding["id"]] = heard
        following.hear(finding, heard)

    def settle(self, findings: list[Item], originals: list[Item]) -> None:
        # Sightings may change places, so each takes with it whether it was closed.
        for each in findings:
            if each.get(OUTCOME):
                each[OUTCOME] = each[OUTCOME], each["is_mitigated"]
            if each["id"] is None:
                self._reported[id(each)] = dict(each)
        self._heard.setdefault(originals[0]["id"], Heard())
        settled = settle(findings, originals, self._occasion)
        if settled.left_behind is not None:
            self._exchanged.append((settled.original, settled.left_behind))
        self._heirs |= {each["id"]: settled.original["id"] for each in settled.merged}
        if settled.has_arrived:
            self._arrived.append(settled.original["id"])
        for each in findings:
            action = self._add(each, settled)
            if each.get(OUTCOME):
                self._outcomes.append((_outcome(each, action), each))

    def finish(self) -> list[tuple[str, int]]:
        """Returns each outcome with its Finding's id."""
        self._door.change_set.each(FINDING, self._heard.items())
        for wakes, changes in self._changes.items():
            self._door.change(FINDING, [changes], wake_rules=wakes, is_derived=True)
            new = self._new[wakes]
            columns = [{n: v for n, v in each.items() if n in FINDING.fields and n != "id"} for each in new]
            steps = [_creation(self._reported[id(each)], each) for each in new]
            ids = self._door.create(FINDING, columns, wake_rules=wakes, steps=steps)
            for finding, finding_id in zip(new, ids, strict=True):
                finding["id"] = finding_id
        for one, other in self._exchanged:
            self._quiet["sighting_id"] += [(sighting_of(other), one["id"]), (sighting_of(one), other["id"])]
        for name, rows in self._quiet.items():
            self._door.touch(FINDING, [name], rows, is_derived=True)
        self._door.hand_over(self._heirs)
        for finding_id in self._arrived if self._wake_rules else ():
            self._door.events.add(Event.FINDING_CREATED, finding_id)
        return [(outcome, finding["id"]) for outcome, finding in self._outcomes if outcome]

    def _add(self, finding: Item, settled: Settled) -> Action | None:
        """Returns what its timeline will call the change, if there is one."""
        if finding["id"] is None:
            self._new[self._wake_rules and finding is not settled.left_behind].append(finding)
            return Action.CREATED
        before = self._before[finding["id"]]
        if (finding["severity"], finding["date"]) != (before["severity"], before["date"]):
            finding |= current_sla(finding)
        changed = {
            name: (value, finding[name])
            for name, value in before.items()
            if finding[name] != value and name in FINDING.fields
        }
        has_moved = settled.left_behind is not None and (
            finding is settled.original or finding is settled.left_behind
        )
        quiet = changed.keys() & (ALWAYS_QUIET | finding.get(QUIET, set()))
        shown = {name: pair for name, pair in changed.items() if name not in quiet}
        detail = {"moved": {"from": _place(before), "to": _place(finding)}} if has_moved else None
        if detail and detail["moved"]["from"] == detail["moved"]["to"]:
            detail = None
        is_written = bool(shown or detail)
        for name in quiet - {"decided"} if is_written else quiet:
            self._quiet[name].append((finding[name], finding["id"]))
        if not is_written:
            return None
        changes = self._changes[self._wake_rules and self._is_event(finding, shown, settled)]
        changes.ids.append(finding["id"])
        changes.deltas.append(Delta(shown, before["decided"], _records(before, finding), detail))
        return status.action_of(shown) if shown else None

    def _is_event(self, finding: Item, changed: dict[str, Any], settled: Settled) -> bool:
        """Which Finding holds which sighting is bookkeeping. Rules hear what happens to the problem."""
        if finding is settled.left_behind or any(finding is each for each in settled.merged):
            return False
        if finding is not settled.original:
            return bool(changed.keys() - _DUPLICATE_MARK - finding.get(RESPELT, set()))
        if settled.has_arrived:
            return False  # they see it as created
        if settled.left_behind is not None or settled.merged:
            return not changed.keys().isdisjoint((*STATUS_FIELDS, "severity", "known_exploited"))
        # An alias that another series knows is another name, and no news.
        return bool(
            changed.keys() - finding.get(RESPELT, set() if finding.get(OUTCOME) else {"vulnerability_ids"})
        )


def record_occasion(door: Door, asset_id: int, occasion: Occasion) -> None:
    """So that Undo can settle the Asset's problems again as they were settled now."""
    default = sa.select(Engagement.id).where(Engagement.asset_id == asset_id, Engagement.is_default)
    door.change_set.asset_id = asset_id
    door.change_set.details |= {"occasion": occasion, "default": db.session.scalar(default)}


def prepare(finding: Item) -> None:
    """For settling. It fills in what release 0.1.0 did not store."""
    finding[IS_OLD] = finding.get("identity", "") is None
    if finding["duplicate_of_id"] and finding["scanner_status"] is None:
        decisions.mark_as_own(finding)
    following.tell_scanner_from_people(finding)


def sighting_of(finding: Item) -> int:
    """An id that stays with a sighting, whichever Finding holds it."""
    sighting_id: int = finding.get("sighting_id") or finding["id"]
    return sighting_id


def record_sightings(door: Door, findings: Iterable[Item]) -> None:
    """Before Findings are removed. Undo winds back through them any sighting that they have held."""
    names = [name for name in SIGHTING if name not in WHERE]
    door.change_set.each(FINDING, ((each["id"], Replaced({n: each[n] for n in names})) for each in findings))


def _creation(reported: Item, stored: Item) -> Created:
    return Created(
        {n: value for n, value in reported.items() if n in FINDING.fields and stored.get(n) != value}
    )


def _records(before: Item, after: Item) -> dict[str, Any]:
    """The records to store in place of "set by this import, now"."""
    old, new = before["decided"], after["decided"]
    return {
        name: new.get(name) for name in (*old, *new) if old.get(name) != new.get(name) or standing(new, name)
    }


def _place(finding: Item) -> str:
    return f"{finding['tool'] or finding['test.scan_type']} in {finding['engagement.name']}"


def _outcome(finding: Item, own: Action | None) -> str:
    """`OUTCOME` holds what the import came to the sighting for: `created`, `reported` or `missed`."""
    expected, was_closed = finding[OUTCOME]
    if expected == "created":
        return "created"
    if finding["is_mitigated"] != was_closed:
        return "closed" if finding["is_mitigated"] else "reopened"
    if expected == "missed":
        return ""
    return "reopened" if own is Action.REOPENED else "updated" if own else "untouched"
