"""Stores a window's steps, in the format of `models.changes.steps`, and its items' signed records."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
import sqlalchemy as sa
from pyroaring import BitMap64

from models.migrations.old_history.grouping import unused_id_after
from models.migrations.old_history.reading import Kind
from models.migrations.old_history.records import is_signed, signed
from models.migrations.old_history.tracks import (
    COLLECTIONS,
    HANDED_BACK,
    NOTE,
    Change,
    Item,
    Record,
    extra_of,
    standing,
    with_extra,
)

_RECORDS = sa.table(
    "change_records", *map(sa.column, ("change_set_id", "kind", "first_id", "last_id", "steps"))
)
# Not every entry that changed them says so.
_UNTRACKED = (NOTE, HANDED_BACK, "risk_accepted_by_rules")


def write(connection: sa.Connection, kind: Kind, window: list[Item], items: dict[int, Item]) -> None:
    """`items` also has the former originals of those in the window."""
    # By change set, then by the step and its place among its item's.
    groups: dict[int, dict[tuple[int, bytes], list[int]]] = defaultdict(lambda: defaultdict(list))
    rows = []
    for item in window:
        decided = {name: _stored_record(connection, item, name) for name in item.row["decided"]}
        if decided != item.row["decided"]:
            rows.append({"id": item.id, "decided": msgspec.json.encode(decided).decode()})
        places: Counter[int] = Counter()
        for change_set_id, step in _steps(item, decided, items):
            groups[change_set_id][places[change_set_id], msgspec.json.encode(step)].append(item.id)
            places[change_set_id] += 1
    if rows:
        connection.execute(sa.text(f"UPDATE {kind.tables[0]} SET decided = :decided WHERE id = :id"), rows)
    if groups:
        records = [_record(own) | {"change_set_id": key, "kind": kind.name} for key, own in groups.items()]
        connection.execute(_RECORDS.insert(), records)


def _record(groups: dict[tuple[int, bytes], list[int]]) -> dict[str, Any]:
    steps = []
    for (_, step), ids in sorted(groups.items()):
        (bitmap := BitMap64(ids)).run_optimize()
        steps.append((msgspec.Raw(step), bitmap.serialize()))
    first, last = min(map(min, groups.values())), max(map(max, groups.values()))
    return {"first_id": first, "last_id": last, "steps": msgspec.json.encode(steps).decode()}


def _stored_record(connection: sa.Connection, item: Item, decision: str) -> Record:
    """A pruned run's gets an id that tells Undo so, where it came after a run that can still be undone."""
    record = signed(item, decision, item.row["decided"][decision])
    decided = standing(record)
    if not decided or decided[0] != "rule" or is_signed(decided):
        return record
    authors = (change.author for change in item.tracks.get(decision, ()))
    earlier = [
        each.change_set_id for each in authors if each.by == "rule" and each.signature[3] <= decided[3]
    ]
    if not earlier:
        return record
    pruned = with_extra(decided, change_set=unused_id_after(connection, max(earlier)))
    return pruned if decided is record else with_extra(record, waiting=pruned)


def _steps(item: Item, decided: dict[str, Record], items: dict[int, Item]) -> Iterator[tuple[int, Any]]:
    """Each with its change set's id."""
    by_entry: dict[int, dict[str, Change]] = defaultdict(dict)
    for decision in item.tracks:
        for change in _needed(item, decision, decided.get(decision), items):
            by_entry[change.entry_id][decision] = change
    runs, undone = {}, set()
    for _, changes in sorted(by_entry.items()):
        author = next(iter(changes.values())).author
        values = {name: pair for change in changes.values() for name, pair in change.values.items()}
        if handed_back := [name for name, change in changes.items() if HANDED_BACK in change.values]:
            values[HANDED_BACK] = None, handed_back
        step = {"decided": {name: change.record_before for name, change in changes.items() if name != NOTE}}
        if author.by == "undo":
            earlier = {name: before for name, (before, _) in values.items()}
            yield author.change_set_id, {"type": "replaced", "values": earlier, **step}
            undone.add(author.undoes)
        else:
            yield author.change_set_id, {"type": "edited", "values": values, **step, "node": author.node}
            runs[author.change_set_id] = author
        if "status" in changes and (replaced := changes["status"].replaced):
            yield author.change_set_id, {"type": "replaced", "values": replaced}
    for change_set_id, author in runs.items():
        if author.undone_in and (change_set_id in undone or not author.is_partly_undone):
            yield author.undone_in, {"type": "undid", "change_set_id": change_set_id}


def _needed(item: Item, decision: str, record: Record | None, items: dict[int, Item]) -> list[Change]:
    """Only runs can be undone, so a track matters from its first rule on. The rest is never replayed."""
    track = item.tracks[decision]
    if decision == NOTE:
        return [each for each in track if each.author.by == "rule"]
    if not any(each.author.by == "rule" for each in track):
        return []
    # An undo of a pruned run has nothing to be replayed against.
    track = [each for each in track if each.author.by != "undo" or each.author.undoes]
    if decision not in COLLECTIONS:
        track = _unbroken(item, track, record, items)
    first = next((place for place, each in enumerate(track) if each.author.by == "rule"), len(track))
    return track[first:]


def _unbroken(item: Item, track: list[Change], record: Record | None, items: dict[int, Item]) -> list[Change]:
    """The changes since the last one that must stay, since a replay could not arrive at what followed it."""
    made_in = extra_of(standing(record), "change_set")
    # Undo sees for itself that a pruned run had the last word, and says so.
    is_pruned = made_in and all(extra_of(each, "change_set") != made_in for each in item.past_records)
    state = {} if is_pruned else dict(item.row)
    for place in reversed(range(len(track))):
        change = track[place]
        for name, (before, after) in change.values.items():
            if name not in _UNTRACKED and state.get(name, after) != after:
                return track[place + 1 :]  # pruned entries came between
            state[name] = before
        former = items.get(change.values.get("duplicate_of_id", (0, 0))[0])
        if change.author.by == "rule" and former and former.row["duplicate_of_id"] == item.id:
            return track[place + 1 :]  # the two would be each other's duplicate
        if change.follows_gap:
            return track[place:]
    return track
