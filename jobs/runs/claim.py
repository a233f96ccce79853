"""Takes a rule's oldest waiting run, unless one is running."""

import sqlalchemy as sa
from sqlalchemy.orm import joinedload, undefer

from jobs.presence import worker_name
from jobs.rules.save import follows_schedule
from jobs.runs.start import no_run_now
from models.database import db, end_read, write
from models.rules import Rule
from models.runs import MANUAL, SCHEDULE, UNDO, Run, RunStatus, move_run, rule_as_it_stands
from models.times import utc_now

_OF_RULE = Run.rule_id == sa.bindparam("rule")
_WAITING = sa.select(Run).where(_OF_RULE, Run.status == RunStatus.QUEUED)
_IS_BUSY = sa.exists().where(_OF_RULE, Run.status == RunStatus.RUNNING).correlate(None)
_IS_READY = sa.select(_WAITING.exists() & ~_IS_BUSY)
_NEXT = _WAITING.where(~_IS_BUSY).order_by(Run.id).limit(1)
_FOR_PLANNING = (
    sa.select(Run)
    .where(Run.id == sa.bindparam("run"))
    .options(joinedload(Run.owner), joinedload(Run.version), undefer(Run.input))
)


def is_ready(rule_id: int) -> bool:
    """Whether a run waits and none is running."""
    ready = db.session.scalar(_IS_READY, {"rule": rule_id})
    end_read()
    return bool(ready)


def claim(rule_id: int) -> Run | None:
    if not is_ready(rule_id):
        return None
    with write() as session:
        rule = session.get(Rule, rule_id, with_for_update={"key_share": True})
        while rule and (run := session.scalar(_NEXT, {"rule": rule_id})):
            if reason := _reason_to_skip(run, rule):
                move_run(run.id, RunStatus.QUEUED, RunStatus.SKIPPED, error=reason)
                continue
            # An undo keeps the kind of item and the graph of the run that it undoes.
            current = {} if run.trigger == UNDO else rule_as_it_stands(rule)
            if run.ignore_guard and run.version.graph != rule.graph:
                current["ignore_guard"] = False  # the guard was lifted for the graph that it had counted
            run_id = run.id
            if move_run(
                run_id,
                RunStatus.QUEUED,
                RunStatus.RUNNING,
                started=utc_now(),
                worker=worker_name(),
                **current,
            ):
                return session.scalar(_FOR_PLANNING, {"run": run_id})
    return None


def _reason_to_skip(run: Run, rule: Rule) -> str | None:
    if run.trigger == UNDO:
        return None
    if not rule.enabled and not run.by_hand:
        return "The rule was disabled while this run waited."
    if not rule.enabled and run.version.number != rule.version:
        return "The rule is disabled, and was disabled, edited or taken over while this run waited."
    if run.trigger == MANUAL:
        return no_run_now(rule)
    if not (follows_schedule(rule) if run.trigger == SCHEDULE else run.trigger in rule.events):
        return f"The rule's trigger no longer answers to {run.trigger}."
    return None
