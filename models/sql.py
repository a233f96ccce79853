"""SQL expressions that need different words, or different advice, on each database."""

from collections.abc import Callable, Iterable
from typing import Any

import sqlalchemy as sa

from models.columns import Id, Text, to_json
from models.database import db, is_sqlite

Clause = sa.ColumnElement[bool]
Column = sa.SQLColumnExpression[Any]

# Up to this many rows, collecting them by index beats walking the table in id order.
FEW_ROWS = 20_000
_INDEXED_LENGTH = 200
_FEW_PARAMETERS = 4
ENDS: tuple[Callable[[Any], sa.ColumnElement[Any]], ...] = (sa.func.min, sa.func.max)


def among(column: Column, ids: Iterable[int]) -> Clause:
    """`column IN ids`, for any number of them: more than a few travel as a single parameter."""
    ids = list(ids)
    if len(ids) <= _FEW_PARAMETERS:
        return column.in_(ids)
    listed = to_json(ids)
    if is_sqlite():
        return column.in_(sa.select(sa.func.json_each(listed).table_valued("value").c.value))
    # Untyped, so that it is parsed once. Cast from text, it would be parsed again for every row.
    return column == sa.any_(sa.cast(sa.literal(f"{{{listed[1:-1]}}}", sa.types.NullType()), sa.ARRAY(Id)))


def count_up_to(query: sa.Select[Any], most: int | None) -> int:
    return db.session.execute(
        sa.select(sa.func.count()).select_from(query.limit(most).subquery())
    ).scalar_one()


def member_of(column: Column, members: sa.Select[Any], ends: sa.Select[Any, Any] | None = None) -> Clause:
    """`column IN members`. A long list is probed row by row, so that a page need not wait for all of it.

    `ends` selects the lowest and highest member. It is for members whose number PostgreSQL cannot
    estimate; otherwise PostgreSQL is left to choose for itself.
    """
    member = members.selected_columns[0]
    probe = members.where(member == column)
    if ends is None and not is_sqlite():
        return probe.exists()
    if count_up_to(members, FEW_ROWS) < FEW_ROWS:
        return column.in_(members.correlate(None))
    if ends is None:
        ends = sa.select(*(members.with_only_columns(end(member)).scalar_subquery() for end in ENDS))
    # Members are often neighbours, such as one import's Findings, so most rows need no probe.
    # The offset keeps PostgreSQL from turning the probe back into a join.
    return _loosely_between(column, *db.session.execute(ends).one()) & probe.offset(0).exists()


def _loosely_between(column: Column, lowest: int, highest: int) -> Clause:
    """Of two bounds SQLite seeks to one and walks to the other, so these yield to a page's or a chunk's."""
    if not is_sqlite():
        return column.between(lowest, highest)
    bounds = (column >= lowest, column <= highest)
    return sa.and_(*(sa.func.likelihood(bound, sa.literal_column("0.9")) for bound in bounds))


def lowered(column: Column, like: Iterable[str]) -> sa.ColumnElement[str]:
    """The column in lower case. SQLite's own function is quick, but knows only ASCII."""
    if not all(text.isascii() for text in like) and is_sqlite():
        return sa.func.unicode_lower(column, type_=Text)
    return sa.func.lower(column, type_=Text)


def indexed_start(column: Column, like: Iterable[str] = ()) -> sa.ColumnElement[str]:
    """What a case-blind index on the column holds: PostgreSQL refuses long entries."""
    start = sa.func.substr(column, sa.literal_column("1"), sa.literal_column(str(_INDEXED_LENGTH)))
    return lowered(start, like)


def equals_any(column: Column, texts: list[str]) -> Clause:
    starts_alike = indexed_start(column, texts).in_([text[:_INDEXED_LENGTH].lower() for text in texts])
    if all(len(text) < _INDEXED_LENGTH for text in texts):
        return starts_alike
    return starts_alike & lowered(column, texts).in_([text.lower() for text in texts])


def contains(column: Column, text: str) -> Clause:
    if text.isascii():
        # SQLite's LIKE is blind to ASCII case, and PostgreSQL folds it several times quicker in the C locale.
        column = sa.type_coerce(column, Text) if is_sqlite() else lowered(sa.collate(column, "C"), [])
    else:
        column = lowered(column, [text])
    return column.contains(text.lower(), autoescape=True)
