"""The RQ job: executes a rule's waiting runs, and leaves each on record however it ends."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeVar

import sqlalchemy as sa
import structlog

from jobs.engine.outcome import Failure, Plan
from jobs.engine.plan import Stopped
from jobs.queues import wake_again
from jobs.runs.apply import plan_and_apply
from jobs.runs.claim import claim, is_ready
from jobs.runs.failure import record_failure
from jobs.runs.heartbeat import Heartbeat, forget
from jobs.runs.planning import plan_run
from jobs.runs.undo.apply import apply_undo
from models.database import db
from models.outages import is_outage
from models.runs import UNDO, Run
from models.settings import current_settings

T = TypeVar("T")
_LONGEST_PAUSE_SECONDS = 15
# Small runs follow one another for this long, before the rule goes to the back of the queue.
_TURN_SECONDS = 0.25

log = structlog.get_logger()


def work_on_rule(rule_id: int) -> None:
    turn_ends = time.monotonic() + _TURN_SECONDS
    # It looks again after each commit: a wake-up that came while a run was running was dropped.
    while run := claim(rule_id):
        with structlog.contextvars.bound_contextvars(run=run.id, rule=rule_id):
            execute(run)
        if time.monotonic() > turn_ends:
            if is_ready(rule_id):
                wake_again("runs", [rule_id])
            return


def execute(run: Run) -> None:
    run_id, heartbeat = run.id, Heartbeat(run.id)
    latest: Plan | None = None
    gave_up = False

    def attempt() -> Failure | None:
        if run.trigger == UNDO:
            return apply_undo(run, heartbeat)
        with ExitStack() as plans:

            def make_plan(offline: bool) -> Plan:
                nonlocal latest
                latest = plans.enter_context(plan_run(run, heartbeat, offline=offline))
                return latest

            return plan_and_apply(run, heartbeat, make_plan).failure

    try:
        with heartbeat:
            failure = _outlasting_outages(attempt)
    except Stopped as stopped:
        failure = Failure(str(stopped))
    except Exception as error:
        log.exception("run crashed")
        failure, gave_up = Failure(f"The run could not be completed: {_cause_of(error)}."), is_outage(error)
    if heartbeat.alarm:
        db.session().invalidate()  # it may have rung in the middle of a statement
        failure = failure and Failure(str(heartbeat.alarm))
    if failure:
        _outlasting_outages(
            partial(record_failure, run_id, failure, latest, lost=gave_up or heartbeat.stalled)
        )
    forget(run_id)
    log.info("run finished", error=failure and failure.error)


def _outlasting_outages(work: Callable[[], T]) -> T:
    """Tries again while the database is away or the disk is full, for up to half the stall window.

    Failing at once would burn through every waiting run. Repeating is safe even when a commit's reply
    was lost, since each transaction first checks that the run is still running.
    """
    pause, waited = 0.1, 0.0
    while True:
        try:
            return work()
        except Exception as error:
            if not is_outage(error) or waited + pause > current_settings().stall_seconds / 2:
                raise
            log.warning("run is waiting out an outage", cause=_cause_of(error))
        with suppress(sa.exc.DBAPIError):
            db.session.rollback()
        time.sleep(pause)
        pause, waited = min(1.5 * pause, _LONGEST_PAUSE_SECONDS), waited + pause


def _cause_of(error: Exception) -> str:
    if isinstance(error, sa.exc.OperationalError) or (
        isinstance(error, sa.exc.DBAPIError) and is_outage(error)
    ):
        return f'the database said "{str(error.orig).splitlines()[0]}"'
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"an unexpected {type(error).__name__} occurred; the worker's log has the details"
