"""Deletes the runs and deliveries whose day has come, in transactions short enough to hold nobody up."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

import sqlalchemy as sa
import structlog

from jobs.runs.retention.dates import deletion_day, deliveries_gone_by, next_pruning_day, runs_gone_by
from jobs.runs.retention.windows import (
    NOT_STORED,
    Windows,
    lock_windows,
    stored_windows,
    windows_in_force,
)
from jobs.upkeep import Task
from models.audit import RETENTION, AuditEntry
from models.bulk import table_of
from models.database import Base, db, end_read, write
from models.deliveries import Delivery
from models.errors import Conflict
from models.provenance import Cause, Provenance
from models.prunings import PrunedCause, Pruning
from models.rules import RuleVersion
from models.runs import Run
from models.sql import Clause, among
from models.times import utc_now, utc_today

RUNS_AT_A_TIME = 100
ROWS_AT_A_TIME = 2000
# Lets a writer that is waiting for SQLite's lock take it.
_PAUSE_SECONDS = 0.002

log = structlog.get_logger()


@dataclass
class Tally:
    """One pruning's entry in the audit log. It commits with each batch, so a kill leaves it right."""

    runs: int = 0
    deliveries: int = 0
    entry_id: int | None = None

    def add(self, windows: Windows, *, runs: int = 0, deliveries: int = 0) -> None:
        self.runs += runs
        self.deliveries += deliveries
        text = (
            f"Pruned {self.runs:,} {'run' if self.runs == 1 else 'runs'} and "
            f"{self.deliveries:,} {'delivery' if self.deliveries == 1 else 'deliveries'}. "
            f"{windows.summary}"
        )
        entry = db.session.merge(AuditEntry(id=self.entry_id, topic=RETENTION, text=text))
        db.session.flush()
        self.entry_id = entry.id


def prune(advance: Callable[[int], object] = lambda count: None) -> Pruning:
    """`advance` is told how many more runs or deliveries have gone. It is safe to stop at any point."""
    if not stored_windows():
        raise Conflict(NOT_STORED)
    started, tally = utc_now(), Tally()
    deliveries = _in_batches(partial(_delete_deliveries, started.date(), tally), advance)
    runs = _in_batches(partial(_delete_runs, started.date(), tally), advance)
    _in_batches(_delete_entries, lambda count: None)
    with write() as session:
        is_shown = sa.exists().where(Run.version_id == RuleVersion.id)
        _delete(RuleVersion, RuleVersion.rule_id.is_(None) & ~is_shown)
        session.add(pruning := Pruning(started=started, runs=runs, deliveries=deliveries))
    log.info("pruned", runs=runs, deliveries=deliveries)
    return pruning


def prune_daily() -> None:
    if next_pruning_day() <= utc_today() and stored_windows():
        prune()


def _in_batches(delete_some: Callable[[], int], advance: Callable[[int], object]) -> int:
    total = 0
    while count := delete_some():
        total += count
        advance(count)
        time.sleep(_PAUSE_SECONDS)
    return total


def _next_batch(model: type[Run | Delivery], is_due: Clause, size: int) -> list[int]:
    """Searched for before the write lock is taken, so whoever deletes them checks them again."""
    ids = list(db.session.scalars(sa.select(model.id).where(is_due).limit(size)))
    end_read()
    return ids


def _locked_windows() -> Windows:
    """Read for each batch, so that a window that is lengthened meanwhile saves all that is still there."""
    lock_windows()
    return windows_in_force()


def _delete_deliveries(day: date, tally: Tally) -> int:
    while ids := _next_batch(Delivery, deliveries_gone_by(day, windows_in_force()), ROWS_AT_A_TIME // 4):
        with write() as session:
            windows = _locked_windows()
            # So that a hold being placed on one of their runs is seen.
            of_runs = Run.id.in_(sa.select(Delivery.run_id).where(among(Delivery.id, ids)))
            session.execute(sa.select(Run.id).where(of_runs).order_by(Run.id).with_for_update(read=True))
            if count := _delete(Delivery, among(Delivery.id, ids) & deliveries_gone_by(day, windows)):
                tally.add(windows, deliveries=count)
                return count
    return 0


def _runs_due(day: date, windows: Windows) -> Clause:
    """By the very date that pages show. `runs_gone_by` lets an index find the candidates."""
    has_come = deletion_day(windows) <= day.toordinal()
    return runs_gone_by(day, windows) & has_come & ~sa.exists().where(Delivery.run_id == Run.id)


def _delete_runs(day: date, tally: Tally) -> int:
    """A run, its trace and its place in every timeline go in one transaction."""
    while ids := _next_batch(Run, _runs_due(day, windows_in_force()), RUNS_AT_A_TIME):
        with write() as session:
            windows = _locked_windows()
            session.execute(sa.select(Run.id).where(among(Run.id, ids)).order_by(Run.id).with_for_update())
            ids = list(session.scalars(sa.select(Run.id).where(among(Run.id, ids), _runs_due(day, windows))))
            of_runs = among(Cause.run_id, ids)
            session.execute(
                sa.insert(PrunedCause).from_select(["cause_id"], sa.select(Cause.id).where(of_runs))
            )
            _delete(Cause, of_runs)
            if count := _delete(Run, among(Run.id, ids)):
                tally.add(windows, runs=count)
                return count
    return 0


def _delete_entries() -> int:
    with write() as session:
        causes = session.scalars(sa.select(PrunedCause.cause_id).limit(RUNS_AT_A_TIME)).all()
        some = sa.select(Provenance.id).where(among(Provenance.cause_id, causes)).limit(ROWS_AT_A_TIME)
        count = _delete(Provenance, among(Provenance.id, session.scalars(some)))
        if count < ROWS_AT_A_TIME:
            count += _delete(PrunedCause, among(PrunedCause.cause_id, causes))
        return count


def _delete(model: type[Base], where: Clause) -> int:
    return db.session.connection().execute(sa.delete(table_of(model)).where(where)).rowcount


# So that what a failed pruning left, or what falls due later in the day, still goes that day.
task = Task(prune_daily, every=timedelta(minutes=5), slow=True)
