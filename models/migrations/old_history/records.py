"""Follows who had decided what, entry by entry, and so tells which change set each record is of."""

from collections.abc import Iterable
from itertools import chain

from models.migrations.old_history.inheriting import inherit
from models.migrations.old_history.tracks import (
    HANDED_BACK,
    NOTE,
    Change,
    Entry,
    Item,
    Record,
    extra_of,
    standing,
    with_extra,
)


def follow_records(items: dict[int, Item], entries: Iterable[Entry]) -> None:
    for entry in entries:
        item, author = entry.item, entry.author
        before = dict(item.records) if entry.succeeds else {}
        for decision, change in entry.changes.items():
            if decision != NOTE:
                _find_record_before(entry, decision, change)
                item.records[decision] = _record_after(item, decision, change)
        item.past_records.append(author.signature)
        if entry.action == "reopened" and author.by != "undo":
            entry.changes["status"].replaced = {"reopened": item.reopened}
            item.reopened = author.created
        if entry.succeeds:
            inherit(entry, before, items[entry.succeeds])


def signed(item: Item, decision: str, record: Record) -> Record:
    """A record that the release stored, with its change set if any entry so far accounts for it.

    The record that is in force is tried first, since two runs of a rule can have the same second.
    """
    if waiting := extra_of(record, "waiting"):
        record = with_extra(record, waiting=signed(item, decision, waiting))
    in_force = item.records.get(decision)
    for known in chain((in_force, standing(in_force)), reversed(item.past_records)):
        # Not by the id, which a cause loses when its rule is deleted.
        if known and known[3] == record[3] and known[:2] == record[:2] and is_signed(known):
            return with_extra(record, change_set=extra_of(known, "change_set"))
    return record


def is_signed(record: Record) -> bool:
    return extra_of(record, "change_set") is not None


def _find_record_before(entry: Entry, decision: str, change: Change) -> None:
    item, author = entry.item, entry.author
    change.record_before = in_force = item.records.get(decision)
    # A run's later nodes kept what its first one found.
    if author.by != "rule" or extra_of(in_force, "change_set") == author.change_set_id:
        return
    stored = entry.earlier.get(decision)
    change.record_before = record = stored and signed(item, decision, stored)
    if record and not is_signed(record):
        change.follows_gap = record[0] == "rule" and record != standing(in_force)
    elif record and extra_of(extra_of(in_force, "waiting"), "change_set") == extra_of(record, "change_set"):
        change.record_before = in_force  # as migration 0002 left the records of closed Findings


def _record_after(item: Item, decision: str, change: Change) -> Record | None:
    author, before = change.author, change.record_before
    if HANDED_BACK in change.values:
        return None
    if author.by == "undo":
        undone = (each for each in item.tracks[decision] if each.author.change_set_id == author.undoes)
        is_whole = extra_of(standing(before), "change_set") == author.undoes
        return next((each.record_before for each in undone), None) if is_whole else before
    if change.values.keys() == {"scanner_severity"}:
        return before
    if author.by == "import" and decision == "status" and (decided := standing(before)):
        verified, reason, is_closed = (
            item.value_after(change.entry_id, decision, name)
            for name in ("verified", "risk_accepted_reason", "is_mitigated")
        )
        if verified or reason is not None:
            return with_extra(author.signature, waiting=decided) if is_closed else decided
    return author.signature
