"""The record of each upload of a report, whether it completed or failed."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.assets import Asset
from models.columns import JsonTuple
from models.database import NEVER_REUSE_IDS, Base, db
from models.errors import NotFound
from models.scans import Engagement, Test
from models.sql import Clause
from models.times import utc_now
from models.users import User
from models.visibility import may_see

# What an import did to a Finding. Each that it reported or closed has exactly one of these.
OUTCOMES = ("created", "closed", "reopened", "updated", "untouched")


class ImportStatus(StrEnum):
    COMPLETED = "completed"
    FAILED = "failed"
    UNDONE = "undone"


class Import(Base):
    __tablename__ = "imports"
    __table_args__ = (sa.Index(None, "asset_id", "scan_type", "finished"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    status: Mapped[str]
    error: Mapped[str | None]
    started: Mapped[datetime] = mapped_column(default=utc_now)
    finished: Mapped[datetime] = mapped_column(default=utc_now)
    # Empty from the command line.
    user_id: Mapped[int | None] = mapped_column(sa.ForeignKey("users.id", ondelete="SET NULL"))
    file_name: Mapped[str | None]
    # On a failed import, these are empty where they were not known, or not the user's to write to.
    scan_type: Mapped[str | None]
    asset_id: Mapped[int | None] = mapped_column(sa.ForeignKey("assets.id"))
    engagement_id: Mapped[int | None] = mapped_column(sa.ForeignKey("engagements.id"), index=True)
    test_id: Mapped[int | None] = mapped_column(sa.ForeignKey("tests.id"), index=True)
    # Empty on one that failed, or that release 0.1.0 stored.
    change_set_id: Mapped[int | None] = mapped_column(index=True)
    # From a scanner that probes a running application.
    dynamic: Mapped[bool] = mapped_column(default=False)
    service: Mapped[str | None]
    version: Mapped[str | None]
    build_id: Mapped[str | None]
    commit_hash: Mapped[str | None]
    branch_tag: Mapped[str | None]

    created: Mapped[int] = mapped_column(default=0)
    closed: Mapped[int] = mapped_column(default=0)
    reopened: Mapped[int] = mapped_column(default=0)
    updated: Mapped[int] = mapped_column(default=0)
    untouched: Mapped[int] = mapped_column(default=0)
    # How many of the report's results are duplicates. `statistics` says of what.
    duplicates: Mapped[int] = mapped_column(default=0)
    # Sentences about what the import ignored or held back.
    warnings: Mapped[tuple[str, ...]] = mapped_column(JsonTuple, default=(), server_default="[]")
    # For each outcome, its Findings as [first id, last id] runs: most reimports store next to nothing.
    id_runs: Mapped[dict[str, list[list[int]]]] = mapped_column(sa.JSON, default=dict, deferred=True)
    # The Test's counts `before` and `after`, and the `delta`, as the API gives them.
    statistics: Mapped[dict[str, Any]] = mapped_column(sa.JSON, default=dict, deferred=True)

    user: Mapped[User | None] = relationship()
    asset: Mapped[Asset | None] = relationship()
    engagement: Mapped[Engagement | None] = relationship()
    test: Mapped[Test | None] = relationship()

    @property
    def counts(self) -> dict[str, int]:
        return {outcome: getattr(self, outcome) for outcome in OUTCOMES}

    def set_outcomes(self, ids_by_outcome: dict[str, list[int]]) -> None:
        self.id_runs = {outcome: _runs_of(ids) for outcome, ids in ids_by_outcome.items()}
        for outcome, ids in ids_by_outcome.items():
            setattr(self, outcome, len(ids))

    def finding_ids(self, outcomes: Iterable[str] = OUTCOMES) -> list[int]:
        runs = (run for outcome in outcomes for run in self.id_runs.get(outcome, ()))
        return [finding_id for first, last in runs for finding_id in range(first, last + 1)]


def _runs_of(ids: list[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for finding_id in sorted(ids):
        if runs and runs[-1][1] == finding_id - 1:
            runs[-1][1] = finding_id
        else:
            runs.append([finding_id, finding_id])
    return runs


def may_see_import(user: User) -> Clause:
    return may_see(user, Import.asset_id) | (Import.asset_id.is_(None) & (Import.user_id == user.id))


def visible_import(user: User, import_id: int) -> Import:
    record = db.session.scalar(sa.select(Import).where(Import.id == import_id, may_see_import(user)))
    if record is None:
        raise NotFound("There is no such import.")
    return record
