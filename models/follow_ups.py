"""What followed a finished run: the undo of one that succeeded, or another attempt at one that failed."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from models.change_sets import ChangeSet
from models.database import db
from models.runs import UNFINISHED, Retry, Run, RunStatus, first_attempt
from models.sql import among, as_filter

_DOES_THE_WORK = (*UNFINISHED, RunStatus.SUCCESS)


class Undo(NamedTuple):
    run_id: int
    finished: datetime
    username: str | None
    # It left out items, which can still be undone.
    is_partial: bool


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
    def is_undone(self) -> bool:
        """With nothing left to undo."""
        return self.undo is not None and not self.undo.is_partial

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
    runs = sa.select(Run.id, ChangeSet).join(ChangeSet, ChangeSet.id == Run.change_set_id)
    rows = db.session.execute(runs.where(among(Run.id, run_ids), ChangeSet.undone.is_not(None)))
    return {run_id: undo for run_id, change_set in rows if (undo := undo_of(change_set))}


def undo_of(change_set: ChangeSet | None) -> Undo | None:
    """The latest, where several have each undone a part."""
    if not (change_set and change_set.undone and change_set.undo_run_id):
        return None
    return Undo(change_set.undo_run_id, change_set.undone, change_set.undone_by, change_set.is_partly_undone)


def change_sets_by_id(ids: Iterable[int | None]) -> dict[int | None, ChangeSet]:
    found = db.session.scalars(sa.select(ChangeSet).where(among(ChangeSet.id, set(filter(None, ids)))))
    return {change_set.id: change_set for change_set in found}


def latest_attempts(run_ids: Collection[int]) -> dict[int, Attempt]:
    """For each failed run, the attempt at its input that is waiting or has succeeded, or else the newest."""
    failed = aliased(Run)
    # Null for an attempt that has gone without succeeding.
    state = sa.case((Retry.has_succeeded, RunStatus.SUCCESS.value), else_=Run.status)
    does_the_work = state.in_(_DOES_THE_WORK)
    others = (
        sa.select(failed.id, Retry.run_id, state)
        .join_from(failed, Retry, Retry.first_run_id == first_attempt(failed.id))
        .outerjoin(Run, Run.id == Retry.run_id)
        .where(among(failed.id, run_ids), as_filter(failed.status == RunStatus.ERROR))
        .where(does_the_work | (Run.id > failed.id))
        .order_by(does_the_work, Retry.run_id)
    )
    return {failed_id: Attempt(run_id, status) for failed_id, run_id, status in db.session.execute(others)}
