"""Pages by key, so that the last page of a million rows costs what the first does."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy.sql import visitors

from models.columns import LARGEST_ID, Moment, SeverityRank, Text, to_json
from models.database import db
from models.errors import Refused
from models.sql import Column, among
from models.times import as_utc

STRETCHES = (300, 5000)


@dataclass(frozen=True)
class Page:
    # The first column or entity of each row of the query.
    rows: Sequence[Any]
    # Pass these back as `after` and `before`; empty where there is no such page.
    next: str | None
    previous: str | None


def page_of(
    query: sa.Select[Any],
    id_column: Column,
    *,
    sort: Column | None = None,
    descending: bool = True,
    after: str | None = None,
    before: str | None = None,
    size: int = 50,
) -> Page:
    """Orders by `sort`, then id. Rows where `sort` is empty come last, whichever the direction."""
    backwards = bool(before)
    cursor = before or after
    keys = [id_column] if sort is None else [sort, id_column]
    position = _read_cursor(cursor, keys) if cursor else None
    query = query.add_columns(*(key.label(f"key_{n}") for n, key in enumerate(keys))).order_by(None)

    # Empty values get a query of their own, because the two databases index them at opposite ends.
    parts = [(query, keys)]
    if sort is not None and _may_be_empty(sort):
        parts.append((query.where(sort.is_(None)), [id_column]))
    start = 1 if position and position[0] is None else 0
    parts = parts[start::-1] if backwards else parts[start:]

    found: list[Any] = []
    for part, ordered_by in parts:
        order = _Order(ordered_by, descending != backwards, position and position[-len(ordered_by) :])
        found += _first_rows(part, order, size + 1 - len(found))
        position = None
        if len(found) > size:
            break

    more, found = len(found) > size, found[:size]
    if backwards:
        found.reverse()
    has_next, has_previous = (True, more) if backwards else (more, bool(cursor))
    return Page(
        rows=[row[0] for row in found],
        next=to_json(tuple(found[-1][-len(keys) :])) if found and has_next else None,
        previous=to_json(tuple(found[0][-len(keys) :])) if found and has_previous else None,
    )


def _may_be_empty(sort: Column) -> bool:
    """A sort is a column, or a function of columns that is empty only where one of them is."""
    parts = visitors.iterate(sa.tuple_(sort))
    return any(part.nullable for part in parts if isinstance(part, sa.Column))


class _Order(NamedTuple):
    keys: list[Column]
    falling: bool
    # The keys' values in the last row that is not wanted.
    position: Sequence[Any] | None

    def applied_to(self, query: sa.Select[Any]) -> sa.Select[Any]:
        first, whole = self.keys[0], sa.tuple_(*self.keys)
        if here := tuple(self.position or ()):
            # The first key alone too, since SQLite cannot seek to a pair in the index of an expression.
            query = query.where(
                (whole < here) & (first <= here[0]) if self.falling else (whole > here) & (first >= here[0])
            )
        elif _may_be_empty(first):
            query = query.where(first.is_not(None))
        return query.order_by(*(key.desc() if self.falling else key.asc() for key in self.keys))


def _first_rows(query: sa.Select[Any], order: _Order, most: int) -> Sequence[Any]:
    """Looks along the order's index, but only so far: each step fetches a row from anywhere in the table.

    Where the filters match too little of that stretch, it is quicker to find all their rows and sort them.
    """
    if len(order.keys) == 1 or query.whereclause is None:
        return db.session.execute(order.applied_to(query).limit(most)).all()
    sort, id_column = order.keys
    # An expression that no index holds, so that the filters decide the plan.
    query = order._replace(keys=[sa.func.coalesce(sort, sort), id_column]).applied_to(query).limit(most)
    for length in STRETCHES:
        ids = db.session.scalars(order.applied_to(sa.select(id_column)).limit(length)).all()
        found = db.session.execute(query.where(among(id_column, ids))).all()
        if len(found) == most or len(ids) < length:
            return found
    return db.session.execute(query).all()


def _read_cursor(cursor: str, keys: Sequence[Any]) -> list[Any]:
    try:
        values = msgspec.json.decode(cursor, type=list)
        position = [
            None if value is None and _may_be_empty(key) else msgspec.convert(value, _python_type(key))
            for value, key in zip(values, keys, strict=True)
        ]
        position = [as_utc(value) if isinstance(value, datetime) else value for value in position]
    except (ValueError, OverflowError, RecursionError):
        position = [None]
    if position[-1] is None or any(isinstance(value, int) and abs(value) > LARGEST_ID for value in position):
        raise Refused("That page link is damaged. Start again from the first page.")
    return position


def _python_type(key: Any) -> Any:
    if isinstance(key.type, Text | SeverityRank):
        return str
    return (key.type.impl if isinstance(key.type, Moment) else key.type).python_type
