"""Reads what has happened to some items since a change set: their steps, in order."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from pyroaring import BitMap64

from jobs.batches import batches
from jobs.imports.problems.settling import Occasion
from models.bulk import table_of
from models.change_sets import ChangeRecord, ChangeSet
from models.changes.records import Decision, signed
from models.changes.steps import Edited, Removed, Replaced, Step, Undid, decode_record, decode_step
from models.database import db
from models.fields import FINDING, Kind
from models.findings import Finding, FindingDetails
from models.sql import Clause, among

_RECORDS_AT_A_TIME = 50
# The fields whose values are the ids of other Findings.
_LINKS = ("duplicate_of_id", "sighting_id")


@dataclass(eq=False)
class Author:
    """A change set, apart from its steps."""

    id: int
    by: str
    created: datetime
    signature: list[Any]
    details: dict[str, Any]
    # Where it concerns only one.
    asset_id: int | None

    @property
    def decides(self) -> bool:
        return self.by in ("user", "rule")

    @cached_property
    def occasion(self) -> Occasion:
        if "occasion" in self.details:
            return msgspec.convert(self.details["occasion"], Occasion)
        return Occasion(["system", *self.signature[1:]], self.created, is_import=False)


class Entry(NamedTuple):
    # Puts the entries of several items in the order in which they happened.
    order: tuple[int, int, int]
    author: Author
    step: Step


@dataclass
class History:
    """Of items that belong together: one Asset, or the Findings that are or were of one problem."""

    entries: dict[int, list[Entry]] = field(default_factory=dict)
    # The Asset of each that still exists.
    asset_ids: dict[int, int] = field(default_factory=dict)


def ids_in(kind: Kind, change_set_ids: Collection[int]) -> BitMap64:
    """The items that have a step in any of the change sets."""
    ids = BitMap64()
    own = (ChangeRecord.kind == kind.name) & among(ChangeRecord.change_set_id, change_set_ids)
    for record in _records(db.session.scalars(sa.select(ChangeRecord.id).where(own)).all()):
        for _, of_step in decode_record(record.steps):
            ids |= of_step
    return ids


def _records(ids: Collection[int]) -> Iterator[sa.Row[int, int, str]]:
    for batch in batches(ids, _RECORDS_AT_A_TIME):
        columns = ChangeRecord.id, ChangeRecord.change_set_id, ChangeRecord.steps
        yield from (
            db.session.connection().execute(sa.select(*columns).where(among(ChangeRecord.id, batch))).all()
        )


class HistoryReader:
    def __init__(self, kind: Kind, first_change_set_id: int) -> None:
        self._kind, self._first = kind, first_change_set_id
        self._authors: dict[int, Author | None] = {}

    def read(self, ids: Collection[int]) -> list[History]:
        """The histories that these items are part of, each from where its replay has to start."""
        since = self._first
        while True:
            histories = self._read_since(ids, since)
            earliest = min((self._start_of(each, since) for each in histories), default=since)
            if earliest == since:
                break
            since = earliest
        for history in histories if since < self._first else ():
            start = self._first
            while (earlier := self._start_of(history, start)) < start:
                start = earlier
            for entries in history.entries.values():
                entries[:] = [each for each in entries if each.author.id >= start]
        return histories

    def author(self, change_set_id: int) -> Author | None:
        """None for a run that release 0.1.0 had pruned."""
        if change_set_id not in self._authors:
            self._authors[change_set_id] = _read_author(change_set_id)
        return self._authors[change_set_id]

    def _start_of(self, history: History, start: int) -> int:
        """What came after a change set may hold its values, even once it has been undone."""
        undone = (
            step.change_set_id
            for entries in history.entries.values()
            for _, author, step in entries
            if type(step) is Undid and author.id >= start
        )
        return min((each for each in undone if each < start), default=start)

    def _read_since(self, ids: Collection[int], since: int) -> list[History]:
        entries: dict[int, list[Entry]] = {}
        asset_ids: dict[int, int] = {}
        links: list[tuple[int, int]] = []
        wanted = set(ids)
        while wanted:
            found = self._read_links(wanted, asset_ids)
            entries |= (
                read := self._read_entries(wanted, since, {asset_ids.get(each, 0) for each in wanted})
            )
            if self._kind is FINDING:
                steps = {each.step for own in read.values() for each in own}
                if linking := {step: named for step in steps if (named := list(_findings_named(step)))}:
                    found += (
                        (item_id, other)
                        for item_id, own in read.items()
                        for each in own
                        for other in linking.get(each.step, ())
                    )
            links += found
            wanted = {each for pair in found for each in pair} - entries.keys()
        return [
            History({each: entries[each] for each in own}, {k: asset_ids[k] for k in own if k in asset_ids})
            for own in _connected(entries, links)
        ]

    def _read_links(self, ids: set[int], asset_ids: dict[int, int]) -> list[tuple[int, int]]:
        model, execute = self._kind.model, db.session.connection().execute
        asset_ids.update(execute(sa.select(model.id, self._kind.asset_id).where(among(model.id, ids))).all())
        if self._kind is not FINDING:
            return []
        duplicates = sa.select(Finding.id, Finding.duplicate_of_id)
        exchanged = sa.select(FindingDetails.id, FindingDetails.sighting_id)
        queries = (
            duplicates.where(among(Finding.id, ids), Finding.duplicate_of_id.is_not(None)),
            duplicates.where(among(Finding.duplicate_of_id, ids)),
            exchanged.where(among(FindingDetails.id, ids), FindingDetails.sighting_id.is_not(None)),
        )
        return [(one, other) for query in queries for one, other in execute(query) if other]

    def _read_entries(self, ids: set[int], since: int, asset_ids: set[int]) -> dict[int, list[Entry]]:
        """An Asset id of 0 stands for that of an item which no longer exists."""
        wanted, entries = BitMap64(ids), {item_id: list[Entry]() for item_id in ids}
        elsewhere: Clause = sa.exists().where(
            ChangeSet.id == ChangeRecord.change_set_id,
            ChangeSet.asset_id.is_not(None) & ~among(ChangeSet.asset_id, asset_ids),
        )
        near = sa.select(ChangeRecord.id, ChangeRecord.first_id, ChangeRecord.last_id).where(
            ChangeRecord.change_set_id >= since,
            ChangeRecord.kind == self._kind.name,
            ChangeRecord.first_id <= wanted.max(),
            ChangeRecord.last_id >= wanted.min(),
            sa.true() if 0 in asset_ids else ~elsewhere,
        )
        rows = db.session.connection().execute(near)
        for record in _records(
            [key for key, first, last in rows if wanted.range_cardinality(first, last + 1)]
        ):
            if author := self.author(record.change_set_id):
                for place, (encoded, of_step) in enumerate(decode_record(record.steps)):
                    if own := of_step & wanted:
                        entry = Entry((author.id, record.id, place), author, decode_step(self._kind, encoded))
                        for item_id in own:
                            entries[item_id].append(entry)
        for own_entries in entries.values():
            if len(own_entries) > 1:
                own_entries.sort()
        return entries


def _read_author(change_set_id: int) -> Author | None:
    row = db.session.execute(sa.select(table_of(ChangeSet)).where(ChangeSet.id == change_set_id)).first()
    if row is None:
        return None
    decision = Decision(row.by, row.name, row.by_id, row.created.isoformat(timespec="seconds"))
    return Author(row.id, row.by, row.created, signed(decision, row.id), row.details, row.asset_id)


def _findings_named(step: Step) -> Iterator[int]:
    if isinstance(step, Removed):
        yield step.heir
    for name in _LINKS if isinstance(step, Edited | Replaced | Removed) else ():
        value = step.values.get(name)  # type: ignore[attr-defined]
        yield from filter(None, value if isinstance(value, tuple) else [value])


def _connected(ids: Collection[int], links: list[tuple[int, int]]) -> Iterator[list[int]]:
    neighbours: dict[int, list[int]] = defaultdict(list)
    for one, other in links:
        neighbours[one].append(other)
        neighbours[other].append(one)
    seen: set[int] = set()
    for item_id in sorted(ids):
        if item_id not in seen:
            seen.add(item_id)
            group = [item_id]
            for member in group:
                for other in neighbours.get(member, ()):
                    if other not in seen:
                        seen.add(other)
                        group.append(other)
            yield sorted(group)
