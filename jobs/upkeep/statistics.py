"""Keeps SQLite's query planner informed as tables grow. PostgreSQL's autovacuum does that by itself."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from jobs.upkeep import Task
from models.database import Base, db, end_read, is_sqlite, write

# A table known to be smaller is scanned, which turns quadratic when one import makes it large.
_LARGE = 1000
_ROWS_KNOWN = "SELECT tbl, max(CAST(stat AS INTEGER)) AS known FROM sqlite_stat1 GROUP BY tbl"
_STATEMENTS = (
    # A change of schema is what makes other processes' connections read the statistics again.
    "DROP TABLE IF EXISTS sqlite_stat1",
    # In full. A sample gives each index of a table another size, and the planner then goes by that.
    "ANALYZE",
    f"DELETE FROM sqlite_stat1 WHERE tbl IN (SELECT tbl FROM ({_ROWS_KNOWN}) WHERE known < {_LARGE})",
)


def update_statistics() -> None:
    if is_sqlite() and _has_a_table_doubled():
        with write() as session:
            for statement in _STATEMENTS:
                session.execute(sa.text(statement))
        db.engine.dispose()  # this connection has read the rows that were deleted


def _has_a_table_doubled() -> bool:
    """Only then is it worth holding up writers, for a second or two at a million Findings."""
    has_statistics = db.session.scalar(sa.text("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_stat1'"))
    rows: Sequence[Any] = db.session.execute(sa.text(_ROWS_KNOWN)).all() if has_statistics else []
    known = dict(rows)
    doubled = any(
        db.session.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()
        >= max(_LARGE, 2 * known.get(name, 0))
        for name, table in Base.metadata.tables.items()
    )
    end_read()
    return doubled


task = Task(update_statistics, every=timedelta(minutes=10), slow=True)
