"""Reads all the Findings of some problems."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from jobs.imports.problems.settling import SIGHTING, WHERE
from models.change_sets import ChangeSet
from models.changes.sla import SLA_READS
from models.changes.status import STATUS_FIELDS
from models.database import db
from models.fields import FINDING, Item
from models.findings import Finding
from models.items import read_items, select_items
from models.provenance import Cause, Provenance
from models.sql import Clause, among

# Enough to close a Finding that is the only one of its problem.
BRIEF = {
    *(*STATUS_FIELDS, *SLA_READS, *WHERE),
    *("decided", "scanner_severity", "scanner_status", "last_seen", "archived", "test_id", "tool"),
}
FULL = {*BRIEF, *SIGHTING, "sighting_id", "tags", "assignee", "reached_default", "resembles_id", "asset_id"}


def read_problems(ids: Collection[int], brief_ids: Collection[int] = ()) -> dict[int, list[Item]]:
    """By the id of each of their Findings: the problem's Findings, with the original first."""
    items = {item["id"]: item for item in _read(BRIEF, among(Finding.id, brief_ids))} if brief_ids else {}
    wanted, asked = set(ids), set[int]()
    # More than twice only where a duplicate's original has itself become a duplicate.
    while wanted:
        asked |= wanted
        found = _read(FULL, among(Finding.id, wanted - items.keys()))
        found += _read(FULL, among(Finding.duplicate_of_id, wanted))
        found = [item for item in found if items.setdefault(item["id"], item) is item]
        related = (each for item in found for each in (item["duplicate_of_id"], item["id"]))
        wanted = set(filter(None, related)) - asked

    by_original: dict[int, list[Item]] = defaultdict(list)
    for finding_id in sorted(items):
        original_id = _original_id(items, finding_id)
        by_original[original_id].insert(0 if original_id == finding_id else len(items), items[finding_id])
    return {finding["id"]: problem for problem in by_original.values() for finding in problem}


def _read(keys: set[str], where: sa.ColumnElement[bool]) -> list[Item]:
    return read_items(select_items(FINDING, keys).where(where))


def _original_id(items: dict[int, Item], finding_id: int) -> int:
    passed = []
    while finding_id not in passed:
        passed.append(finding_id)
        if (finding_id := items[finding_id]["duplicate_of_id"]) not in items:
            return passed[-1]
    return min(passed[passed.index(finding_id) :])  # an undo can make two Findings each other's duplicate


def _entries(ids: Iterable[int], *of_cause: Clause) -> Iterable[tuple[int, str, dict[str, Any]]]:
    """The Findings' changes that are not undone, oldest first, as far as their timelines go back."""
    was_undone = sa.exists().where(ChangeSet.id == Cause.change_set_id, ChangeSet.undone.is_not(None))
    entries = (
        sa.select(Provenance.item_id, Cause.by, Provenance.stored_changes)
        .join(Provenance.cause)
        .where(among(Provenance.item_id, ids), Cause.kind == FINDING.name, ~Cause.is_send)
        .where(Cause.by != "undo", ~was_undone, *of_cause)
    )
    return db.session.execute(entries.order_by(Provenance.id))


def tags_from_rules(ids: Iterable[int], *of_cause: Clause) -> dict[int, set[str]]:
    """The tags of each Finding that a rule was the last to add."""
    tags: dict[int, set[str]] = defaultdict(set)
    for finding_id, by, changes in _entries(ids, *of_cause):
        if "tags" in changes:
            added = set(changes["tags"][1]) - set(changes["tags"][0] or ())
            tags[finding_id] = tags[finding_id] | added if by == "rule" else tags[finding_id] - added
    return tags


def set_apart(ids: Iterable[int]) -> set[int]:
    """Those that a person or rule has made a problem of its own, by making a duplicate active."""
    changed = {finding_id: by for finding_id, by, changes in _entries(ids) if "duplicate_of_id" in changes}
    return {finding_id for finding_id, by in changed.items() if by in ("user", "rule")}
