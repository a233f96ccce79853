"""Settings, read from TRIAGE_* environment variables and checked at start."""

import hashlib
import os
import secrets
from pathlib import Path
from typing import Literal
from urllib.parse import quote, urlsplit

import platformdirs
from filelock import FileLock
from flask import current_app
from pydantic import Field, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from redis.connection import parse_url
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from models.errors import Refused

DEFAULT_PORT = 8000
LONGEST_SOCKET_PATH = 100  # the kernel allows 108 bytes on Linux and 104 on macOS
A_CENTURY_IN_DAYS = 36_500
A_YEAR_IN_SECONDS = 365 * 24 * 3600


class Settings(BaseSettings):
    """Making one prepares the data directory, and fills in each address and key that was left empty."""

    model_config = SettingsConfigDict(env_prefix="TRIAGE_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("triage"))
    database_url: str = Field("", repr=False)
    redis_url: str = Field("", repr=False)
    secret_key: str = Field("", repr=False)
    base_url: str = ""
    trusted_proxies: int = Field(0, ge=0, le=10)

    oidc_issuer: str = ""
    oidc_client_id: str = Field("", validate_default=True)
    oidc_client_secret: str = Field("", repr=False)

    chunk_size: int = Field(1000, ge=1, le=30_000)  # a chunk's ids must fit SQLite's 32,766 parameters
    findings_per_event: int = Field(500, ge=1, le=30_000)
    max_per_item_sends: int = Field(1000, ge=0)
    stall_seconds: int = Field(1800, ge=1, le=7 * 24 * 3600)
    run_time_limit_seconds: int = Field(21_600, ge=1, le=A_YEAR_IN_SECONDS)
    # Only a server's start reads these two. The windows in force are in the database.
    run_retention_days: int | None = Field(None, ge=0, le=A_CENTURY_IN_DAYS)
    delivery_retention_days: int | None = Field(None, ge=0, le=A_CENTURY_IN_DAYS)

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "text", "json"] = "auto"

    @field_validator("database_url")
    @classmethod
    def _check_database_url(cls, value: str) -> str:
        if not value:
            return value
        try:
            url = make_url(value)
        except (ArgumentError, ValueError):
            raise ValueError("it should look like postgresql://user:password@host/name") from None
        if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
            return url.set(drivername="postgresql+psycopg").render_as_string(hide_password=False)
        if url.drivername == "sqlite" and url.database and url.database != ":memory:":
            return _sqlite_url(Path(url.database).resolve())
        raise ValueError("it should name a postgresql:// database or a sqlite:/// file")

    @field_validator("redis_url")
    @classmethod
    def _check_redis_url(cls, value: str) -> str:
        try:
            if value:
                parse_url(value)  # type: ignore[no-untyped-call]
        except ValueError:  # its own message may quote the password
            raise ValueError("it should look like redis://:password@host:6379/0") from None
        return value

    @field_validator("base_url")
    @classmethod
    def _check_base_url(cls, value: str) -> str:
        parts = urlsplit(value)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if value and (not is_address or parts.query or parts.fragment):
            raise ValueError("it should look like https://triage.example.com")
        return value.rstrip("/")

    @field_validator("oidc_issuer")
    @classmethod
    def _check_oidc_issuer(cls, value: str) -> str:
        parts = urlsplit(value)
        schemes = ("http", "https") if parts.hostname in ("127.0.0.1", "::1", "localhost") else ("https",)
        if value and not (parts.scheme in schemes and parts.hostname):
            raise ValueError("it should look like https://login.example.com")
        return value

    @field_validator("oidc_client_id")
    @classmethod
    def _check_oidc_client_id(cls, value: str, info: ValidationInfo) -> str:
        if bool(value) != bool(info.data.get("oidc_issuer")):
            raise ValueError("set both it and TRIAGE_OIDC_ISSUER, or neither")
        return value

    @field_validator("log_level", "log_format", mode="before")
    @classmethod
    def _ignore_case(cls, value: str) -> str:
        return value.lower()

    def model_post_init(self, context: object) -> None:
        self.data_dir = self.data_dir.expanduser().resolve()
        _make_private(self.data_dir)
        self.database_url = self.database_url or _sqlite_url(self.data_dir / "triage.sqlite3")
        self.redis_url = self.redis_url or f"unix://{quote(str(self.private_redis_socket))}"
        self.secret_key = self.secret_key or _kept_secret_key(self.data_dir / "secret_key")
        self._base_url_was_given = bool(self.base_url)
        if not self.base_url:
            kept = self.data_dir / "base_url"
            self.base_url = (kept.exists() and kept.read_text()) or f"http://127.0.0.1:{DEFAULT_PORT}"

    _base_url_was_given: bool = False

    @property
    def private_redis_socket(self) -> Path:
        """Follows from the data directory alone, so that a command finds the running server's Redis."""
        socket = self.data_dir / "redis.sock"
        if len(os.fsencode(socket)) <= LONGEST_SOCKET_PATH:
            return socket
        folder = Path(f"/tmp/triage-{os.geteuid()}")  # not TMPDIR: it varies between shells, and may be long
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_uid != os.geteuid() or found.st_mode & 0o077:
            raise Refused(f"{folder} is open to another user, so the Redis socket cannot be kept there.")
        return folder / f"{hashlib.sha256(os.fsencode(socket)).hexdigest()[:24]}.sock"

    @property
    def redis_is_private(self) -> bool:
        return self.redis_url == f"unix://{quote(str(self.private_redis_socket))}"

    def remember_address(self, address: str) -> None:
        """Keep the listening address, so that workers and commands build the same links as the web server."""
        (self.data_dir / "base_url").write_text(self.base_url if self._base_url_was_given else address)
        if not self._base_url_was_given:
            self.base_url = address


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise Refused(f"TRIAGE_{str(problem['loc'][0]).upper()} is not valid: {reason}.") from None
    except OSError as error:
        raise Refused(f"TRIAGE_DATA_DIR cannot be used: {error.strerror} ({error.filename}).") from None


def current_settings() -> Settings:
    settings: Settings = current_app.config["SETTINGS"]
    return settings


def _sqlite_url(file: Path) -> str:
    return URL.create("sqlite", database=str(file)).render_as_string()


def _make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    found = folder.stat()
    if found.st_mode & 0o1000:  # sticky, like /tmp: closing it would lock everyone else out
        raise Refused(f"TRIAGE_DATA_DIR cannot be {folder}, which all users share: name a folder inside it.")
    if found.st_uid == os.geteuid() and found.st_mode & 0o077:
        folder.chmod(0o700)


def _kept_secret_key(file: Path) -> str:
    if not file.exists():
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                draft = file.with_suffix(".new")
                draft.touch(mode=0o600)
                with draft.open("w") as out:
                    out.write(secrets.token_urlsafe(48))
                    out.flush()
                    os.fsync(out.fileno())  # stored secrets are unreadable without it
                draft.replace(file)
    if key := file.read_text().strip():
        return key
    raise Refused(f"{file} is empty: restore it from a backup, or set TRIAGE_SECRET_KEY.")
