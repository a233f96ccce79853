"""Ends a run in `error`."""

from jobs.deliveries.alerts import alert_on_failure
from jobs.engine.outcome import Failure, Plan
from jobs.runs.apply import store_trace
from jobs.runs.start import queue_again
from models.database import wake, write
from models.runs import MANUAL, SCHEDULE, UNDO, Run, RunStatus, move_run


def record_failure(run_id: int, failure: Failure, plan: Plan | None = None, *, lost: bool = False) -> None:
    """Does nothing to a run that has already ended, for example by committing.

    `lost` means that the rule was not at fault. Nothing would repeat an event, so its run is then
    queued again; only once, in case it is what kills its workers.
    """
    with write() as session:
        columns = {
            "error": failure.error,
            "private_error": failure.private_error,
            "error_item_id": failure.item_id,
            "would_change": failure.would_change,
        }
        if not move_run(run_id, RunStatus.RUNNING, RunStatus.ERROR, **columns):
            return
        run = session.get_one(Run, run_id)
        if plan:
            store_trace(run_id, plan.trace)
        if lost and run.rule:
            wake("runs", run.rule.id)
            if run.trigger not in (MANUAL, SCHEDULE, UNDO) and not run.requeued:
                again = queue_again(
                    run, run.rule, requeued=True, by_hand=run.by_hand, ignore_guard=run.ignore_guard
                )
                run.error = f"{failure.error} It was queued again as run {again}."
        alert_on_failure(run)
