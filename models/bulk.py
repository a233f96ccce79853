"""Many rows in one call to the driver, with no object per row."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

import sqlalchemy as sa

from models.columns import Text, to_json
from models.database import Base, db, is_sqlite

if TYPE_CHECKING:
    import psycopg

Row = tuple[Any, ...]
# The values of each column, by its name. All are of one length.
Columns = Mapping[str, Sequence[Any]]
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


def _listed(names: Iterable[str]) -> str:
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
    """On PostgreSQL the rows stream, as one statement."""
    if is_sqlite():
        if by_column := list(zip(*rows, strict=True)):
            insert_columns(table, dict(zip(names, by_column, strict=True)))
        return
    driver = cast("psycopg.Connection[Any]", db.session.connection().connection.driver_connection)
    with driver.cursor() as cursor, cursor.copy(f"COPY {table.name} ({_listed(names)}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def insert_columns(table: sa.Table, columns: Columns) -> None:
    if not is_sqlite():
        insert_rows(table, list(columns), zip(*columns.values(), strict=True))
        return
    terms, shared, varying = _as_terms(columns)
    insert = f"INSERT OR FAIL INTO {table.name} ({_listed(columns)}) SELECT {', '.join(terms)}"
    _over_values(insert, "", shared, varying)


def update_columns(table: sa.Table, ids: Sequence[int], columns: Columns, *, bump_version: bool) -> None:
    def assignments(terms: Iterable[str]) -> str:
        assigned = [f'"{name}" = {term}' for name, term in zip(columns, terms, strict=True)]
        return ", ".join(assigned + ["version = version + 1"] * bump_version)

    if is_sqlite():
        (*terms, id_term), shared, varying = _as_terms({**columns, "id": ids})
        update = f"UPDATE OR FAIL {table.name} SET {assignments(terms)}"
        _over_values(update, f"WHERE id = {id_term}", shared, varying)
        return
    given, arrays = _as_table(table, {**columns, "id": ids})
    taken = assignments(f'given."{name}"' for name in columns)
    db.session.connection().exec_driver_sql(
        f"UPDATE {table.name} SET {taken} FROM {given} WHERE {table.name}.id = given.id", arrays
    )


def delete_columns(table: sa.Table, columns: Columns) -> None:
    """The columns make up the keys of the rows to delete."""
    connection, delete = db.session.connection(), f"DELETE FROM {table.name} WHERE ({_listed(columns)})"
    if is_sqlite():
        keys = list(zip(*columns.values(), strict=True))
        connection.exec_driver_sql(f"{delete} = ({_marks(len(columns))})", keys)
        return
    given, arrays = _as_table(table, columns)
    connection.exec_driver_sql(f"{delete} IN (SELECT * FROM {given})", arrays)


def _as_terms(columns: Columns) -> tuple[list[str], list[Any], list[Sequence[Any]]]:
    """SQLite's term for each column, the values that all rows share, and the columns that vary.

    A shared value is bound once a statement. The last column always counts as varying: it makes the rows.
    """
    terms, shared, varying = [], [], []
    for place, values in enumerate(columns.values(), 1):
        is_worth_it = place < len(columns) and len(values) >= _ROWS_PER_STATEMENT[0]
        if is_worth_it and values[0] == values[-1] and values.count(values[0]) == len(values):
            shared.append(values[0])
            terms.append("?")
        else:
            varying.append(values)
            terms.append(f"column{len(varying)}")
    return terms, shared, varying


def _over_values(start: str, end: str, shared: list[Any], varying: list[Sequence[Any]]) -> None:
    """On SQLite, many rows a statement are far quicker than one. OR FAIL spares each statement a journal."""
    connection, width, done = db.session.connection(), len(varying), 0
    values: list[Any] = [None] * (width * len(varying[0]))
    for place, column in enumerate(varying):
        values[place::width] = column
    for size in _ROWS_PER_STATEMENT:
        step = size * width
        if parts := [(*shared, *values[at : at + step]) for at in range(done, len(values) - step + 1, step)]:
            listed = ", ".join([f"({_marks(width)})"] * size)
            connection.exec_driver_sql(f"{start} FROM (VALUES {listed}) {end}", parts)
            done += len(parts) * step


def _marks(count: int) -> str:
    return ", ".join("?" * count)


def _as_table(table: sa.Table, columns: Columns) -> tuple[str, tuple[str, ...]]:
    """The columns as a PostgreSQL subquery. JSON arrays are far quicker than the driver's own."""
    arrays = ", ".join(["json_array_elements_text(%s::json)"] * len(columns))
    typed = ", ".join(f'"{name}"::{table.c[name].type.compile(db.engine.dialect)}' for name in columns)
    subquery = f"(SELECT {typed} FROM ROWS FROM ({arrays}) AS listed ({_listed(columns)})) AS given"
    return subquery, tuple(map(to_json, columns.values()))
