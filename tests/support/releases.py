"""Data that a released version wrote, and a way to put it in either database as that version left it."""

import gzip
import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from jobs.app import ROOT
from models.assets import Asset
from models.database import write
from models.findings import Finding
from tests.factories import all_of


@dataclass(frozen=True)
class Release:
    folder: Path
    admin: str
    # Shortly after its last change. Tests set the clock to it.
    now: datetime

    @cached_property
    def said(self):
        """What its API said, and which run to undo."""
        return json.loads(gzip.decompress((self.folder / "said.json.gz").read_bytes()))

    def unpack(self, data_dir):
        """Makes its data directory, and returns the database's file."""
        data_dir.mkdir(exist_ok=True)
        if (self.folder / "secret_key").exists():
            (data_dir / "secret_key").write_text((self.folder / "secret_key").read_text())
        file = data_dir / "triage.sqlite3"
        file.write_bytes(gzip.decompress((self.folder / "triage.sqlite3.gz").read_bytes()))
        return file


FIRST = Release(ROOT / "tests/releases/0.1.0", "admin", datetime(2026, 3, 3, 9, tzinfo=UTC))
WITH_RUNS_TO_UNDO = Release(ROOT / "tests/releases/0.1.0-undo", "admin", datetime(2026, 3, 9, 9, tzinfo=UTC))
# Made from real scanners' reports. Tested only where it is at hand.
WITH_REAL_REPORTS = Release(
    ROOT.parent / "shared/releases/d8281e0", "root", datetime(2027, 1, 2, 13, tzinfo=UTC)
)
RELEASES = [FIRST, WITH_REAL_REPORTS] if WITH_REAL_REPORTS.folder.is_dir() else [FIRST]


def copy_to_postgresql(file):
    """Gives the app's empty database the revision and the rows of a SQLite file."""
    config = Config()
    config.set_main_option("script_location", str(ROOT / "models/migrations").replace("%", "%%"))
    with closing(sqlite3.connect(file)) as source, write() as session:
        command.upgrade(config, source.execute("SELECT version_num FROM alembic_version").fetchone()[0])
        metadata = sa.MetaData()
        metadata.reflect(session.connection(), only=lambda name, _: name != "alembic_version")
        session.execute(sa.text(f"TRUNCATE {', '.join(metadata.tables)}"))
        counters = dict(source.execute("SELECT name, seq FROM sqlite_sequence"))
        cursor = session.connection().connection.cursor()
        for table in metadata.sorted_tables:
            names = ", ".join(f'"{column.name}"' for column in table.c)
            with cursor.copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:
                for row in source.execute(f"SELECT {names} FROM {table.name}"):
                    copy.write_row(row)
            if (id_column := table.autoincrement_column) is not None:
                counter = sa.func.pg_get_serial_sequence(table.name, id_column.name)
                last = sa.func.greatest(sa.func.max(id_column), counters.get(table.name, 0))
                session.execute(sa.select(sa.func.setval(counter, last + 1, False)))


def findings_of(asset, *where):
    return all_of(Finding, Finding.asset.has(Asset.name == asset), *where)
