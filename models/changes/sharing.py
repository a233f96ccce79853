"""A problem has one set of decisions and notes, so what a person decides on a duplicate goes to its original.

What is about a place stays on the duplicate: closing it, and setting it out of scope.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from models.changes import edits, status
from models.changes.door import Door
from models.changes.editor import Editor
from models.changes.edits import Edit
from models.changes.records import NOTE, set_by_person, standing
from models.changes.sla import SLA_READS
from models.changes.status import STATUS_FIELDS, Values
from models.changes.steps import Confirmed, Step
from models.columns import Frozen
from models.database import db
from models.fields import FINDING, Item
from models.fields.types import unique
from models.findings import Finding
from models.items import read_chunks, read_items, select_items
from models.settings import current_settings
from models.sql import Clause, among

Change = dict[str, tuple[Any, Any]]
_READS = ("id", "decided", "assignee", "tags", *STATUS_FIELDS, *SLA_READS)
_DISMISSALS = ("false_p", "risk_accepted")


def edit_problems(door: Door, where: Clause, edit: Edit) -> int:
    """Edits the Findings, and carries that over to the others of their problems. Counts only the former."""
    other = aliased(Finding)
    is_dismissed = other.false_p | other.risk_accepted
    has_dismissed = Finding.id.in_(sa.select(other.duplicate_of_id).where(is_dismissed))
    query = select_items(FINDING, {"decided", "duplicate_of_id", *edit.reads})
    changes: dict[int, list[Change]] = defaultdict(list)
    editor, edited = Editor(FINDING, edit), set()
    linked = where & (Finding.duplicate_of_id.is_not(None) | has_dismissed)
    for chunk in read_chunks(FINDING, query, linked, current_settings().chunk_size):
        outcome = editor.apply(chunk)
        for finding, delta in zip(outcome.items, outcome.changes.deltas, strict=True):
            if "duplicate" not in delta.values:
                changes[finding["duplicate_of_id"] or finding["id"]].append(delta.values)
    if changes:
        related = among(Finding.id, changes) | among(Finding.duplicate_of_id, changes)
        edited = set(db.session.scalars(sa.select(Finding.id).where(related, where)))
    count = door.edit(FINDING, where, edit)

    def carry_over(finding: Item, _: None) -> Values:
        return edits.with_sla(finding, carried(finding, changes[finding["duplicate_of_id"] or finding["id"]]))

    if changes:
        others, carrying = related & ~among(Finding.id, edited), Edit(_READS, carry_over)
        door.edit(FINDING, others & Finding.duplicate_of_id.is_(None), carrying)
        # Another duplicate only loses a dismissal, and nobody has decided anything about it.
        door.edit(FINDING, others & Finding.duplicate_of_id.is_not(None), carrying, is_derived=True)
        _sign_originals(door, changes)
    return count


def carried(finding: Item, changes: list[Change]) -> Values:
    """What a person's changes to the other Findings of its problem set on it."""
    values: Values = {}
    for change in changes:
        values |= _lifted(finding | values, change)
        if not finding["duplicate_of_id"]:
            values |= _decided(finding | values, change)
    return values


def shared_by(changes: list[Change]) -> Change:
    """The part of them that makes the original's value the person's, even where it is there already."""
    return {name: pair for change in changes for name, pair in _decisions_in(change)}


def _sign_originals(door: Door, changes: dict[int, list[Change]]) -> None:
    """An original may have had the value from a rule or scanner. It is the person's now, so it lasts."""
    record, rows = door.change_set.signature, []
    steps: list[tuple[int, Step]] = []
    for original in read_items(select_items(FINDING, ["decided"]).where(among(Finding.id, changes))):
        shared = shared_by(changes[original["id"]])
        steps.append((original["id"], Confirmed(shared, is_signed=True)))
        names = {FINDING.fields[name].decision or name for name in shared}
        if unsigned := [name for name in names if not set_by_person(original["decided"], name)]:
            rows.append((Frozen(original["decided"] | dict.fromkeys(unsigned, record)), original["id"]))
    door.touch(FINDING, ["decided"], rows, is_derived=True)
    door.change_set.each(FINDING, steps)


def _decisions_in(change: Change) -> Iterator[tuple[str, tuple[Any, Any]]]:
    for name, pair in change.items():
        if name in ("severity", "assignee") or (name in _DISMISSALS and pair == (False, True)):
            yield name, pair


def _lifted(finding: Item, change: Change) -> Values:
    """A dismissal that is taken back or replaced goes from every Finding that someone gave it to."""
    if any(change.get(flag) == (False, True) for flag in ("is_mitigated", "out_of_scope")):
        return {}
    given = [flag for flag in _DISMISSALS if change.get(flag) == (False, True)]
    lifted = set(_DISMISSALS) - set(given) if given else change.keys() & _DISMISSALS
    was_lifted = any(finding[flag] for flag in lifted)
    return status.reopen(finding) if was_lifted and standing(finding["decided"], "status") else {}


def _decided(original: Item, change: Change) -> Values:
    after = {name: value for name, (_, value) in change.items()}
    values = {name: after[name] for name in ("severity", "assignee", NOTE) if name in after}
    if "tags" in change:
        before, now = change["tags"]
        kept = (tag for tag in original["tags"] if tag in now or tag not in before)
        values["tags"] = unique((*kept, *(tag for tag in now if tag not in before)))
    if after.get("false_p"):
        return values | status.TRANSITIONS["false_positive"](original)
    if "verified" in after:
        values |= status.TRANSITIONS["verified" if after["verified"] else "unverified"](original)
    terms = original | after
    if terms["risk_accepted"] and after.keys() & {
        "risk_accepted",
        "risk_accepted_reason",
        "risk_accepted_until",
    }:
        until = after.get(
            "risk_accepted_until", None if "risk_accepted" in after else terms["risk_accepted_until"]
        )
        values |= status.accept_risk(original, terms["risk_accepted_reason"], until)
    return values
