"""Queues a run of each rule whose scheduled time has come."""

from datetime import timedelta

import sqlalchemy as sa

from jobs.deliveries.alerts import alert_on_failure
from jobs.rules.schedule import Schedule, schedule_problem
from jobs.upkeep import Task
from models.database import db, write
from models.rules import Rule
from models.runs import SCHEDULE, Run, RunStatus, move_run, queue_run
from models.times import utc_now

# The cause may go away with no save, such as one machine's missing time zone.
READ_AGAIN_AFTER = timedelta(hours=1)


def start_due_rules() -> None:
    now = utc_now()
    due = sa.select(Rule).where(Rule.next_run_at <= now)
    if not db.session.scalar(sa.select(due.exists())):
        return
    # The run and the next time commit together, so a tick starts one run however many clocks see it.
    with write() as session:
        for rule in session.scalars(due.with_for_update(key_share=True, skip_locked=True)).all():
            if problem := schedule_problem(rule.schedule):
                rule.next_run_at = now + READ_AGAIN_AFTER
                _record_failed_run(rule, problem)
                continue
            # From now, not from the tick: downtime of any length is caught up with one run.
            rule.next_run_at = next(Schedule.model_validate(rule.schedule).times_after(now), None)
            waiting = sa.exists().where(
                Run.rule_id == rule.id, Run.status == RunStatus.QUEUED, Run.trigger == SCHEDULE
            )
            if not session.scalar(sa.select(waiting)):
                queue_run(rule, SCHEDULE)


def _record_failed_run(rule: Rule, problem: str) -> None:
    run_id = queue_run(rule, SCHEDULE)
    move_run(run_id, RunStatus.QUEUED, RunStatus.ERROR, started=utc_now(), error=problem)
    alert_on_failure(db.session.get_one(Run, run_id))


task = Task(start_due_rules, every=timedelta(seconds=1))
