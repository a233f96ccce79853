"""Writes the items' own rows, their lookups and their notes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from models.bulk import (
    Row,
    delete_columns,
    encoder,
    insert_columns,
    insert_rows,
    reserve_ids,
    table_of,
    update_columns,
)
from models.changes.net import Net, Shape
from models.changes.records import Actor
from models.database import db
from models.fields import Kind
from models.findings import Note
from models.lookups import lookup_value
from models.sql import Clause, among


def insert_items(kind: Kind, items: Sequence[Mapping[str, Any]]) -> list[int]:
    """Fields that an item leaves out take their column's default."""
    ids = reserve_ids(table_of(kind.model), len(items))
    given = set[str]().union(*items)
    columns: dict[sa.Table, dict[str, Any]] = {
        field.column.table: {"id": ids} for field in kind.fields.values()
    }
    for name, field in kind.fields.items():
        default, encode = _default(field.column), encoder(field.column)
        if name in given and name != "id":
            values = [item.get(name, default) for item in items]
            if field.lookup is not None:
                found = {
                    (lookup_value(e), item_id)
                    for item_id, elements in zip(ids, values, strict=True)
                    for e in elements
                }
                insert_rows(field.lookup, ("value", "item_id"), sorted(found))
            if values.count(None) < len(values):
                columns[field.column.table][name] = list(map(encode, values))
        elif default is not None:
            columns[field.column.table][name] = [encode(default)] * len(ids)
    for table, by_name in columns.items():
        insert_columns(table, by_name)
    return ids


def _default(column: sa.Column[Any]) -> Any:
    default = getattr(column.default, "arg", None)
    return default(None) if callable(default) else default


def update_items(
    kind: Kind, ids: list[int], nets: list[Net], actor: Actor, now: datetime, change_set_id: int
) -> None:
    """`nets[n]` happens to the item `ids[n]`."""
    by_shape: dict[Shape, tuple[list[int], list[Row]]] = defaultdict(lambda: ([], []))
    by_lookup: dict[tuple[sa.Table, str, bool], list[int]] = defaultdict(list)
    notes: list[tuple[int, str | None, str | None]] = []
    for item_id, net in zip(ids, nets, strict=True):
        ids_of_shape, rows = by_shape[net.shape]
        ids_of_shape.append(item_id)
        rows.append(net.row)
        for change in net.lookups:
            by_lookup[change].append(item_id)
        for note in net.notes:
            notes.append((item_id, *note))

    for shape, (ids_of_shape, rows) in by_shape.items():
        by_column = zip(*rows, strict=True)
        for table, names in shape.tables.items():
            columns = {name: next(by_column) for name in names}
            update_columns(table, ids_of_shape, columns, bump_version=table is table_of(kind.model))
    _write_lookups(by_lookup)
    if notes:
        _write_notes(notes, actor, now, change_set_id)


def _write_lookups(changes: Mapping[tuple[sa.Table, str, bool], list[int]]) -> None:
    pairs: dict[tuple[sa.Table, bool], tuple[list[str], list[int]]] = defaultdict(lambda: ([], []))
    for (lookup, value, is_added), ids in changes.items():
        values, item_ids = pairs[lookup, is_added]
        values += [value] * len(ids)
        item_ids += ids
    for (lookup, is_added), (values, item_ids) in pairs.items():
        (insert_columns if is_added else delete_columns)(lookup, {"value": values, "item_id": item_ids})


def move_notes(heirs: Mapping[int, int], *only: Clause) -> list[tuple[int, int]]:
    """Returns each note's id with that of the Finding that it has left."""
    concerned = sa.select(Note.id, Note.finding_id).where(among(Note.finding_id, heirs), *only)
    notes = [(note_id, finding_id) for note_id, finding_id in db.session.execute(concerned)]
    if notes:
        moved = {"finding_id": [heirs[finding_id] for _, finding_id in notes]}
        update_columns(table_of(Note), [note_id for note_id, _ in notes], moved, bump_version=False)
    return notes


def _write_notes(
    notes: list[tuple[int, str | None, str | None]], actor: Actor, now: datetime, change_set_id: int
) -> None:
    table, run = table_of(Note), actor.run
    shared = (encoder(table.c.created)(now), actor.decision(now).name, run and run.rule_id, run and run.id)
    rows = [(finding_id, text, *shared, change_set_id) for finding_id, _, text in notes if text]
    names = ("finding_id", "text", "created", "author", "rule_id", "run_id", "change_set_id")
    insert_rows(table, names, rows)
    if run and (undone := {finding_id for finding_id, text, _ in notes if text}):
        is_undone = Note.change_set_id == run.undoes_change_set_id
        db.session.execute(sa.delete(table).where(among(Note.finding_id, undone), is_undone))
