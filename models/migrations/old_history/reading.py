"""Reads the entries of a window of items, and the items as they are now."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from models.migrations.old_history.tracks import (
    HANDED_BACK,
    NOTE,
    STATUS_FIELDS,
    Author,
    Change,
    Entry,
    Item,
    Pairs,
    Record,
)

_AT_A_TIME = 1000
_SEVERITY_BY_RANK = ("Info", "Low", "Medium", "High", "Critical")
_STORED_AS_JSON = ("decided", "tags", "meta", "vulnerability_ids", "risk_accepted_by_rules")


class Kind(NamedTuple):
    name: str
    # The one with `decided` is first.
    tables: tuple[str, ...]
    # From each field that a rule can change to its track. No undo of a run changes any other.
    decisions: dict[str, str]
    always_read: tuple[str, ...] = ()


def _own(*names: str) -> dict[str, str]:
    return {name: name for name in names}


KINDS = (
    Kind(
        "finding",
        ("findings", "finding_details"),
        _own("title", "description", "mitigation", "impact", "references", "severity", "cvssv3")
        | _own("cvssv3_score", "cwe", "vulnerability_ids", "component_name", "component_version")
        | _own("fix_version", "file_path", "line", "date", "tags", "assignee")
        | dict.fromkeys(STATUS_FIELDS, "status")
        | {"scanner_severity": "severity"},
        (*STATUS_FIELDS, "severity", "scanner_severity"),
    ),
    Kind(
        "asset",
        ("assets",),
        _own("name", "description", "business_criticality", "lifecycle", "internet_accessible")
        | _own("tags", "meta", "organization_id", "sla_configuration_id"),
    ),
)

_ENTRIES = sa.text(
    """
    SELECT p.id, p.item_id, p.cause_id, c."by", p.action, CAST(p.changes AS text), CAST(p.restore AS text)
    FROM provenance AS p JOIN causes AS c ON c.id = p.cause_id
    WHERE p.item_id IN :ids AND c.kind = :kind AND NOT c.is_send AND p.action != 'created'
    """
).bindparams(sa.bindparam("ids", expanding=True))
_AUTHORS = (
    sa.text(
        """
        SELECT c.id, c.change_set_id, c."by", c.node_id, c.created, s.name, s.by_id, s.is_partly_undone,
            own.undoes_change_set_id AS undoes, undo.change_set_id AS undone_in
        FROM causes AS c
        JOIN change_sets AS s ON s.id = c.change_set_id
        LEFT JOIN runs AS own ON own.id = c.run_id
        LEFT JOIN runs AS undo ON undo.id = s.undo_run_id
        WHERE c.id IN :ids
        """
    )
    .bindparams(sa.bindparam("ids", expanding=True))
    .columns(created=sa.DateTime(timezone=True))
)


class _Parsed(NamedTuple):
    # By decision: the values, and which of them are truncated.
    parts: dict[str, tuple[Pairs, tuple[str, ...]]]
    earlier: dict[str, Record]
    # The Finding of which this one stopped being a duplicate.
    former_original: int | None


class Reader:
    def __init__(self, connection: sa.Connection, kind: Kind) -> None:
        self._connection, self._kind = connection, kind
        columns_of = sa.inspect(connection).get_columns
        self._tables = [
            sa.table(name, *(sa.column(each["name"], each["type"]) for each in columns_of(name)))
            for name in kind.tables
        ]
        self._parsed = lru_cache(maxsize=4096)(self._parse)

    def windows(self) -> Iterator[Sequence[int]]:
        key, last = self._tables[0].c.id, 0
        query = sa.select(key).order_by(key).limit(_AT_A_TIME)
        while ids := self._connection.scalars(query.where(key > last)).all():
            yield ids
            last = ids[-1]

    def read(self, ids: Sequence[int]) -> tuple[dict[int, Item], list[Entry]]:
        """Those that someone may have decided on, and their former originals. Entries are oldest first."""
        rows = self._entry_rows(set(ids))
        wanted = {
            item_id
            for _, item_id, _, by, _, parsed in rows
            if parsed.former_original or (parsed.parts and by in ("user", "rule"))
        }
        rows, asked = [row for row in rows if row[1] in wanted], set(wanted)
        while originals := {row[-1].former_original for row in rows} - {None} - asked:
            rows += self._entry_rows(originals)
            asked |= originals

        names = {name for row in rows for values, _ in row[-1].parts.values() for name in values}
        items = self._items(asked, names.union(self._kind.always_read))
        authors, entries = self._authors({row[2] for row in rows}), []
        for entry_id, item_id, cause_id, by, action, parsed in sorted(rows):
            item, author, changes = items[item_id], authors[cause_id], {}
            for decision, (values, truncated) in parsed.parts.items():
                changes[decision] = change = Change(entry_id, author, dict(values), truncated)
                item.tracks.setdefault(decision, []).append(change)
            succeeds = parsed.former_original if by == "import" else None
            entries.append(Entry(entry_id, item, author, action, changes, parsed.earlier, succeeds))
        return items, entries

    def _entry_rows(self, ids: set[int]) -> list[tuple[Any, ...]]:
        return [
            (entry_id, item_id, cause_id, by, action, self._parsed(changes, restore))
            for some in _batches(ids)
            for entry_id, item_id, cause_id, by, action, changes, restore in self._connection.execute(
                _ENTRIES, {"ids": some, "kind": self._kind.name}
            ).all()
        ]

    def _parse(self, changes: str, restore: str | None) -> _Parsed:
        kept = (restore and msgspec.json.decode(restore)) or {"values": {}, "decided": {}}
        stored = msgspec.json.decode(changes) | kept["values"]
        parts: dict[str, tuple[Pairs, tuple[str, ...]]] = {}
        for name, (before, after, *is_cut) in stored.items():
            if name == NOTE:
                parts[NOTE] = {NOTE: (None, None)}, ()  # the note itself names its change set
            elif name == HANDED_BACK:
                for each in after:
                    parts.setdefault(each, ({}, ()))[0][HANDED_BACK] = None, [each]
            elif decision := self._kind.decisions.get(name):
                values, truncated = parts.get(decision, ({}, ()))
                parts[decision] = (
                    values | {name: (before, after)},
                    (*truncated, name) if is_cut else truncated,
                )
        was_of, is_of = stored.get("duplicate_of_id", (None, None))
        return _Parsed(parts, kept["decided"], None if is_of else was_of)

    def _items(self, ids: set[int], names: set[str]) -> dict[int, Item]:
        items = {item_id: Item(item_id) for item_id in ids}
        for table in self._tables:
            columns = [each for each in table.c if each.name in names or each.name == "decided"]
            readers = [(each.name, _reader_of(each)) for each in columns]
            for some in _batches(ids) if columns else ():
                query = sa.select(table.c.id, *columns).where(table.c.id.in_(some))
                for item_id, *values in self._connection.execute(query).all():
                    items[item_id].row |= {
                        name: read(value) if read and value is not None else value
                        for (name, read), value in zip(readers, values, strict=True)
                    }
        return items

    def _authors(self, cause_ids: set[int]) -> dict[int, Author]:
        authors = {}
        for some in _batches(cause_ids):
            for row in self._connection.execute(_AUTHORS, {"ids": some}):
                created, own = _in_utc(row.created), row.change_set_id
                at = created.isoformat(timespec="seconds")
                signature = [row.by, row.name, row.by_id, at, {"change_set": own}]
                undoing = row.undoes, row.undone_in, bool(row.is_partly_undone)
                authors[row.id] = Author(own, row.by, row.node_id, created, signature, *undoing)
        return authors


def _batches(ids: set[int]) -> Iterator[list[int]]:
    remaining = iter(sorted(ids))
    while some := list(islice(remaining, _AT_A_TIME)):
        yield some


def _reader_of(column: sa.ColumnClause[Any]) -> Any:
    """What gives the column's value the form that it has in an entry, if it differs."""
    if column.name in _STORED_AS_JSON:
        return msgspec.json.decode
    if column.name in ("severity", "scanner_severity"):
        return _SEVERITY_BY_RANK.__getitem__
    if isinstance(column.type, sa.DateTime):
        return lambda value: msgspec.to_builtins(_in_utc(value))
    return date.isoformat if isinstance(column.type, sa.Date) else None


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
