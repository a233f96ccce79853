"""The connection, and the one way to open a writing transaction."""

import fcntl
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

import msgspec
import sqlalchemy as sa
from blinker import Signal
from flask import Flask
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy.orm import DeclarativeBase, Session

from models.columns import Id, Moment, Text, to_json
from models.discovery import load_modules
from models.settings import Settings


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {int: Id, str: Text, datetime: Moment, float: sa.Double}


# Without this SQLite hands a deleted row's id to the next row, and old links point at a stranger.
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}

# SQLite's cache. A writer keeps index pages there; readers, of which there are dozens, do as well without.
_WRITER_CACHE_KB = 16_000
_READER_CACHE_KB = 1000

db = SQLAlchemy(metadata=Base.metadata, session_options={"expire_on_commit": False})

# Sent after each writing transaction, with the `wakeups` that it asked for.
committed = Signal()


def init_database(app: Flask, settings: Settings) -> None:
    load_modules("models")
    url = sa.make_url(settings.database_url)
    options: dict[str, Any] = {
        "json_serializer": to_json,
        "json_deserializer": msgspec.json.decode,
        "max_overflow": -1,
        "hide_parameters": True,
    }
    on_sqlite = url.get_backend_name() == "sqlite"
    if not on_sqlite:
        url = url.set(drivername="postgresql+psycopg")
        options["pool_pre_ping"] = True
        options["connect_args"] = {
            # The timeout frees a frozen worker's locks. JIT costs more than it saves on these queries.
            "options": f"-c idle_in_transaction_session_timeout={int(settings.stall_seconds * 1000)}"
            " -c timezone=UTC -c jit=off",
            # A prepared plan outlives the table sizes that it was made for.
            "prepare_threshold": None,
        }
    app.config.update(SQLALCHEMY_DATABASE_URI=url, SQLALCHEMY_ENGINE_OPTIONS=options)
    db.init_app(app)
    if on_sqlite:
        with app.app_context():
            sa.event.listen(db.engine, "connect", _configure_sqlite)
            sa.event.listen(db.engine, "begin", _begin_sqlite)
            sa.event.listen(
                db.engine, "checkout", lambda connection, *_: _set_cache(connection, _READER_CACHE_KB)
            )


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    connection.executescript(
        "PRAGMA busy_timeout=60000; PRAGMA journal_mode=WAL; PRAGMA foreign_keys=ON;"
        "PRAGMA journal_size_limit=67108864;"
    )
    connection.create_function("unicode_lower", 1, lambda text: text and text.lower(), deterministic=True)


def _begin_sqlite(connection: sa.Connection) -> None:
    # A reader that starts to write fails at once if another has written, so writers say so up front.
    writer = connection.get_execution_options().get("writer")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writer else "BEGIN")
    if writer:
        _set_cache(connection.connection.driver_connection, _WRITER_CACHE_KB)


def _set_cache(connection: Any, kilobytes: int) -> None:
    connection.execute(f"PRAGMA cache_size=-{kilobytes}")


def is_sqlite() -> bool:
    return db.engine.dialect.name == "sqlite"


def is_writing() -> bool:
    return "wakeups" in db.session.info


@contextmanager
def write() -> Iterator[Session]:
    """One transaction, committed on a clean exit. Inside another it joins that one.

    Objects loaded earlier are expired, so what is read inside is current.
    """
    session = db.session()
    if is_writing():
        yield session
        return
    session.rollback()
    session.expire_all()
    with _turn_to_write():
        wakeups = session.info["wakeups"] = set()
        try:
            session.connection(execution_options={"writer": True})
            yield session
            session.commit()
        finally:
            del session.info["wakeups"]
            session.rollback()
    committed.send(None, wakeups=wakeups)


@contextmanager
def _turn_to_write() -> Iterator[None]:
    """SQLite's busy timeout starves writers; the kernel queues them, and frees a dead one's lock."""
    if not is_sqlite():
        yield
        return
    with Path(f"{db.engine.url.database}.writer").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def end_read() -> None:
    """Lets go of a reader's snapshot, which would otherwise hold back checkpoints and vacuuming."""
    if not is_writing():
        db.session.commit()


def wake(queue: str, key: int) -> None:
    """Asks for a worker to look at `key` once the current transaction has committed."""
    db.session.info["wakeups"].add((queue, key))


def lock_name(name: str) -> None:
    """Makes writers that name the same thing take turns, where there is no row to lock yet."""
    if not is_sqlite():
        db.session.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


@sa.event.listens_for(db.session, "before_flush")
def _refuse_stray_write(session: Session, *_: object) -> None:
    if "wakeups" not in session.info:
        raise RuntimeError("Objects may only be changed inside write().")
