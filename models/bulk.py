"""Many rows in one call to the driver, with no object per row."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

import sqlalchemy as sa

from models.columns import Text, to_json
from models.database import Base, db, is_sqlite

if TYPE_CHECKING:
    import psycopg

Row = tuple[Any, ...]
# A few fixed sizes, so that the statements are prepared once.
_ROWS_PER_STATEMENT = (200, 20, 1)


def table_of(model: type[Base]) -> sa.Table:
    return cast(sa.Table, model.__table__)


def encoder(column: sa.Column[Any]) -> Callable[[Any], Any]:
    """Turns a Python value into what the functions below expect for that column."""
    return _encoder(column, db.engine.dialect)


@lru_cache(maxsize=512)
def _encoder(column: sa.Column[Any], dialect: sa.Dialect) -> Callable[[Any], Any]:
    encode = column.type.dialect_impl(dialect).bind_processor(dialect)
    if encode is None:
        return lambda value: value
    return encode if isinstance(column.type, Text) else lru_cache(maxsize=1024)(encode)


@cache
def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def reserve_ids(table: sa.Table, count: int) -> list[int]:
    connection = db.session.connection()
    if is_sqlite():
        # Safe because there is one writer; inserting the rows moves the sequence on.
        last = connection.exec_driver_sql(
            "SELECT seq FROM sqlite_sequence WHERE name = ?", (table.name,)
        ).scalar()
        return list(range((last or 0) + 1, (last or 0) + 1 + count))
    reserved = f"SELECT nextval('{table.name}_id_seq') FROM generate_series(1, %s)"
    return list(connection.exec_driver_sql(reserved, (count,)).scalars())


def insert_rows(table: sa.Table, names: Sequence[str], rows: Iterable[Row]) -> None:
    connection = db.session.connection()
    into = f"{table.name} ({_listed(tuple(names))})"
    if is_sqlite():
        _execute_over_values(f"INSERT OR FAIL INTO {into} ", "", len(names), rows)
        return
    driver = cast("psycopg.Connection[Any]", connection.connection.driver_connection)
    with driver.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def update_rows(table: sa.Table, names: Sequence[str], rows: list[Row], *, bump_version: bool) -> None:
    """Each row is the values for `names`, then the id."""
    connection = db.session.connection()
    bump = ["version = version + 1"] if bump_version else []
    if is_sqlite():
        taken = [f'"{name}" = column{place}' for place, name in enumerate(names, 1)]
        update, width = f"UPDATE OR FAIL {table.name} SET {', '.join(taken + bump)}", len(names) + 1
        _execute_over_values(f"{update} FROM (", f") WHERE id = column{width}", width, rows)
        return
    assignments = ", ".join([f'"{name}" = given."{name}"' for name in names] + bump)
    given, arrays = _as_table(table, (*names, "id"), rows)
    connection.exec_driver_sql(
        f"UPDATE {table.name} SET {assignments} FROM {given} WHERE {table.name}.id = given.id", arrays
    )


def delete_rows(table: sa.Table, names: Sequence[str], rows: list[Row]) -> None:
    """Each row is the values of `names`, the key of a row to delete."""
    connection = db.session.connection()
    if is_sqlite():
        connection.exec_driver_sql(
            f"DELETE FROM {table.name} WHERE ({_listed(tuple(names))}) = ({_marks(len(names))})", rows
        )
        return
    given, arrays = _as_table(table, tuple(names), rows)
    connection.exec_driver_sql(
        f"DELETE FROM {table.name} WHERE ({_listed(tuple(names))}) IN (SELECT * FROM {given})", arrays
    )


def _execute_over_values(start: str, end: str, width: int, rows: Iterable[Row]) -> None:
    """On SQLite, many rows a statement are far quicker than one. OR FAIL spares each statement a journal."""
    connection, values, done = db.session.connection(), tuple(chain.from_iterable(rows)), 0
    for size in _ROWS_PER_STATEMENT:
        step = size * width
        if parts := [values[at : at + step] for at in range(done, len(values) - step + 1, step)]:
            listed = ", ".join([f"({_marks(width)})"] * size)
            connection.exec_driver_sql(f"{start}VALUES {listed}{end}", parts)
            done += len(parts) * step


def _marks(count: int) -> str:
    return ", ".join("?" * count)


def _as_table(table: sa.Table, names: tuple[str, ...], rows: list[Row]) -> tuple[str, tuple[str, ...]]:
    """The rows as a PostgreSQL subquery. JSON arrays are far quicker than the driver's own."""
    arrays = ", ".join(["json_array_elements_text(%s::json)"] * len(names))
    typed = ", ".join(f'"{name}"::{table.c[name].type.compile(db.engine.dialect)}' for name in names)
    subquery = f"(SELECT {typed} FROM ROWS FROM ({arrays}) AS listed ({_listed(names)})) AS given"
    return subquery, tuple(to_json(values) for values in zip(*rows, strict=True))
