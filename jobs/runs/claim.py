"""Takes a rule's oldest waiting run, unless one is running."""

import sqlalchemy as sa
from sqlalchemy.orm import joinedload, undefer

from jobs.presence import worker_name
from jobs.rules.save import follows_schedule
from jobs.runs.start import no_run_now
from models.database import db, end_read, lock_name, write
from models.rules import Rule
from models.runs import MANUAL, NO_RULE, SCHEDULE, UNDO, Run, RunStatus, move_run, rule_as_it_stands
from models.sql import Clause
from models.times import utc_now


class _Queue:
    def __init__(self, own: Clause) -> None:
        waiting = sa.select(Run).where(own, Run.status == RunStatus.QUEUED)
        is_busy = sa.exists().where(own, Run.status == RunStatus.RUNNING).correlate(None)
        self.is_ready = sa.select(waiting.exists() & ~is_busy)
        self.next = waiting.where(~is_busy).order_by(Run.id).limit(1)


_OF_RULE, _OF_NO_RULE = _Queue(Run.rule_id == sa.bindparam("rule")), _Queue(Run.rule_id.is_(None))
_FOR_PLANNING = (
    sa.select(Run)
    .where(Run.id == sa.bindparam("run"))
    .options(joinedload(Run.owner), joinedload(Run.version), undefer(Run.input))
)


def is_ready(rule_id: int) -> bool:
    """Whether a run waits and none is running."""
    ready = db.session.scalar((_OF_RULE if rule_id else _OF_NO_RULE).is_ready, {"rule": rule_id})
    end_read()
    return bool(ready)


def claim(rule_id: int) -> Run | None:
    if not is_ready(rule_id):
        return None
    with write() as session:
        rule = session.get(Rule, rule_id, with_for_update={"key_share": True})
        if rule_id == NO_RULE:
            lock_name("runs with no rule")
        while run := session.scalar((_OF_RULE if rule_id else _OF_NO_RULE).next, {"rule": rule_id}):
            # An undo always starts, and keeps the kind of item and the graph of the run that it undoes.
            live = None if run.trigger == UNDO else rule
            if live and (reason := _reason_to_skip(run, live)):
                move_run(run.id, RunStatus.QUEUED, RunStatus.SKIPPED, error=reason)
                continue
            current = rule_as_it_stands(live) if live else {}
            if live and run.ignore_guard and run.version.graph != live.graph:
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
    if not rule.enabled and not run.by_hand:
        return "The rule was disabled while this run waited."
    if not rule.enabled and run.version.number != rule.version:
        return "The rule is disabled, and was disabled, edited or taken over while this run waited."
    if run.trigger == MANUAL:
        return no_run_now(rule)
    if not (follows_schedule(rule) if run.trigger == SCHEDULE else run.trigger in rule.events):
        return f"The rule's trigger no longer answers to {run.trigger}."
    return None
