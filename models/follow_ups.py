"""What followed a finished run: the undo of one that succeeded, or another attempt at one that failed."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from models.database import db
from models.runs import UNFINISHED, Run, RunStatus
from models.sql import among, as_filter
from models.users import User

_DOES_THE_WORK = (*UNFINISHED, RunStatus.SUCCESS)


class Undo(NamedTuple):
    run_id: int
    finished: datetime
    username: str | None


class Attempt(NamedTuple):
    run_id: int
    status: str

    @property
    def forbids_retry(self) -> bool:
        """One more attempt would make the changes and send the messages twice."""
        return self.status in _DOES_THE_WORK


class FollowUp(NamedTuple):
    undo: Undo | None = None
    attempt: Attempt | None = None

    @property
    def undone_by(self) -> int | None:
        return self.undo.run_id if self.undo else None

    @property
    def retried_as(self) -> int | None:
        return self.attempt.run_id if self.attempt else None


def follow_ups(run_ids: Iterable[int | None]) -> dict[int | None, FollowUp]:
    """Has every id as a key. Takes two queries, however many there are."""
    asked = set(run_ids)
    ids = [run_id for run_id in asked if run_id]
    undos, attempts = undos_of(ids), latest_attempts(ids)
    return {run_id: FollowUp(undos.get(run_id or 0), attempts.get(run_id or 0)) for run_id in asked}


def follow_up_of(run: Run) -> FollowUp:
    if run.status == RunStatus.SUCCESS:
        return FollowUp(undo=undos_of([run.id]).get(run.id))
    if run.status == RunStatus.ERROR:
        return FollowUp(attempt=latest_attempts([run.id]).get(run.id))
    return FollowUp()


def undos_of(run_ids: Collection[int]) -> dict[int, Undo]:
    """Decides which runs are shown as undone. Of several undos of one run it gives the first."""
    undos = (
        sa.select(Run.undoes_run_id, Run.id, Run.finished, User.username)
        .outerjoin(Run.triggered_by)
        .where(among(Run.undoes_run_id, run_ids), as_filter(Run.status == RunStatus.SUCCESS))
        .order_by(Run.id.desc())
    )
    rows: Iterable[Any] = db.session.execute(undos)
    return {undone_id: Undo(*undo) for undone_id, *undo in rows}


def latest_attempts(run_ids: Collection[int]) -> dict[int, Attempt]:
    """For each failed run, the attempt at its input that is waiting or has succeeded, or else the newest.

    It follows `retry_of` both ways: two retries of one run are attempts at the same input.
    """
    columns = (Run.id, Run.retry_of_id, Run.status)
    failed = sa.select(Run.id.label("failed_id"), *columns).where(
        among(Run.id, run_ids), as_filter(Run.status == RunStatus.ERROR)
    )
    found = failed.cte(recursive=True)
    linked = (Run.retry_of_id == found.c.id) | (Run.id == found.c.retry_of_id)
    found = found.union(sa.select(found.c.failed_id, *columns).join_from(found, Run, linked))
    does_the_work = found.c.status.in_(_DOES_THE_WORK)
    others = (
        sa.select(found.c.failed_id, found.c.id, found.c.status)
        .where(does_the_work | (found.c.id > found.c.failed_id))
        .order_by(does_the_work, found.c.id)
    )
    return {failed_id: Attempt(run_id, status) for failed_id, run_id, status in db.session.execute(others)}
