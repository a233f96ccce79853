"""Finds runs that will never finish, and runs that no worker has heard of."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa
import structlog
from sqlalchemy.orm import aliased

from jobs import presence
from jobs.engine.outcome import Failure
from jobs.queues import wake_again
from jobs.runs.failure import record_failure
from jobs.runs.heartbeat import forget, last_beat, past_time_limit
from models.database import db, end_read, wake, write
from models.runs import NO_RULE, Run, RunStatus, move_run
from models.settings import current_settings

# How long a run past its time limit has to stop by itself, which leaves a trace.
_TIME_TO_STOP_SECONDS = 3

log = structlog.get_logger()


class Lost(NamedTuple):
    run_id: int
    worker: str
    reason: str
    worth_repeating: bool = True


def stop_lost_runs() -> list[Lost]:
    """Has their workers killed, which frees their locks. It writes nothing, so no lock can hold it up."""
    lost = list(_lost_runs())
    for run in lost:
        presence.ask_to_kill(run.worker)
    return lost


def abandon_lost_runs() -> None:
    for lost in stop_lost_runs():
        with write() as session:
            # A row that is locked is being committed, or is freed when its worker has been killed.
            unlocked = _running(Run.id).where(Run.id == lost.run_id, Run.worker == lost.worker)
            if session.scalar(unlocked.with_for_update(key_share=True, skip_locked=True)):
                record_failure(lost.run_id, Failure(lost.reason), lost=lost.worth_repeating)
                log.warning("run abandoned", run=lost.run_id, worker=lost.worker, reason=lost.reason)


def put_back_runs_of(workers: list[str]) -> None:
    """For workers that were stopped on purpose: their runs committed nothing, and keep their place."""
    interrupted = db.session.execute(_running(Run.id, Run.rule_id).where(Run.worker.in_(workers))).all()
    end_read()
    for run_id, rule_id in interrupted:
        with write():
            if move_run(run_id, RunStatus.RUNNING, RunStatus.QUEUED, started=None, worker=None):
                wake("runs", rule_id or NO_RULE)
        forget(run_id)


def wake_waiting_rules() -> None:
    other = aliased(Run)
    waiting = sa.select(Run.rule_id).where(Run.status == RunStatus.QUEUED)
    busy = sa.select(other.rule_id).where(other.status == RunStatus.RUNNING)
    ready = db.session.scalars(waiting.except_(busy)).all()
    end_read()
    wake_again("runs", (rule_id or NO_RULE for rule_id in ready))


def _running(*columns: Any) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(*columns).where(Run.status == RunStatus.RUNNING)


def _lost_runs() -> Iterator[Lost]:
    settings = current_settings()
    running = db.session.execute(_running(Run.id, Run.worker, Run.started)).all()
    end_read()
    live = {worker.name for worker in presence.live_workers()} if running else set()
    for run_id, worker, started in running:
        age = time.time() - started.timestamp()
        silence = min(age, time.time() - last_beat(run_id))
        if age > settings.run_time_limit_seconds + _TIME_TO_STOP_SECONDS:
            yield Lost(run_id, worker, past_time_limit(), worth_repeating=False)
        elif silence > settings.stall_seconds:
            yield Lost(
                run_id, worker, f"The run was abandoned: no heartbeat for {settings.stall_seconds:,} seconds."
            )
        elif presence.is_dead(worker, is_live=worker in live, silence=silence):
            yield Lost(run_id, worker, "The run was abandoned: its worker died.")
