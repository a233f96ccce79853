"""A backup is one zip file: the database as SQLite, and the key to the secrets that are stored in it."""

import os
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from jobs.app import create_app
from jobs.deliveries.connections import stored_secrets
from jobs.presence import live_workers
from models.assets import Organization
from models.audit import RETENTION, AuditEntry, audit
from models.connections import Connection
from models.database import db, end_read
from models.errors import Conflict, Refused
from models.migrations import migrate
from models.settings import current_settings
from models.transfer import Progress, copy_in, copy_out

DATABASE, KEY = "triage.sqlite3", "secret_key"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError)


def back_up(file: Path, progress: Progress) -> None:
    """An earlier backup of that name stays until this one is complete."""
    # Both checks catch a job that runs without the server's settings.
    if file.exists() and not (file.is_file() and _key_in(file) == current_settings().secret_key):
        raise Refused(
            f"{file} is not a backup of this installation, so it was left alone. Choose another name."
        )
    if _key_opens_nothing():
        raise Refused(
            "This secret key opens none of the stored secrets, so a restore would lose them. "
            "Use the server's TRIAGE_SECRET_KEY; if that is lost, enter a connection's secrets again."
        )
    if not file.parent.is_dir():
        raise Refused(f"There is no folder {file.parent}.")
    with TemporaryDirectory(dir=file.parent, prefix=".triage-backup-") as folder:
        copy, draft = Path(folder, DATABASE), Path(folder, "backup.zip")
        _migrate_file(copy)
        copy_out(copy, progress)
        progress("Compressing")
        draft.touch(mode=0o600)
        with draft.open("wb") as out:
            with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.write(copy, DATABASE)
                archive.writestr(KEY, current_settings().secret_key)
            out.flush()
            os.fsync(out.fileno())
        draft.replace(file)


def restore(file: Path, progress: Progress) -> None:
    """Only into an installation that holds nothing, so that it can destroy nothing."""
    settings = current_settings()
    if _key_in(file) is None:
        raise Refused(f"{file} is not a complete backup made by `triage backup`.")
    # A server that only started and stopped may have logged its retention windows.
    was_used = sa.exists().where(AuditEntry.topic != RETENTION)
    if db.session.scalar(sa.select(sa.select(Organization).exists() | was_used)):
        raise Refused("This installation holds data. Restore into a new data directory or an empty database.")
    if live_workers():
        raise Refused("Triage is running on this installation. Stop it first.")
    with TemporaryDirectory(dir=settings.data_dir, prefix="restore-") as folder:
        progress("Unpacking")
        copy, key = _unpack(file, Path(folder))
        key_is_given = bool(os.environ.get("TRIAGE_SECRET_KEY"))
        if key_is_given and key.read_text() != settings.secret_key:
            raise Refused(
                "TRIAGE_SECRET_KEY is not the key of this backup, whose stored secrets would be unreadable. "
                f"Set it to the content of `{KEY}` in the zip file, or unset it."
            )
        _migrate_file(copy)
        # The key goes first: a restore that stops here can be repeated.
        if not key_is_given:
            key.chmod(0o600)
            key.replace(settings.data_dir / KEY)
        copy_in(copy, progress)
    audit(None, "backup", f"Restored the backup {file.name}.")


def _key_in(file: Path) -> str | None:
    """None for anything but a backup."""
    try:
        with zipfile.ZipFile(file) as archive:
            return archive.read(KEY).decode() if DATABASE in archive.namelist() else None
    except (*_DAMAGE, KeyError, UnicodeDecodeError, RuntimeError):  # RuntimeError: an encrypted zip
        return None


def _key_opens_nothing() -> bool:
    connections = db.session.scalars(sa.select(Connection)).all()
    end_read()
    for connection in connections:
        with suppress(Conflict):
            stored_secrets(connection)
            return False
    return bool(connections)


def _unpack(file: Path, folder: Path) -> tuple[Path, Path]:
    try:
        with zipfile.ZipFile(file) as archive:
            return Path(archive.extract(DATABASE, folder)), Path(archive.extract(KEY, folder))
    except _DAMAGE as error:
        raise Refused(f"{file} is damaged: {error}.") from None


def _migrate_file(file: Path) -> None:
    """Gives a new file the schema, and brings an older version's backup up to it."""
    url = sa.URL.create("sqlite", database=str(file.resolve())).render_as_string()
    with create_app(current_settings().model_copy(update={"database_url": url})).app_context():
        try:
            migrate()
        finally:
            db.session.remove()
            db.engine.dispose()
