"""Plans a claimed run."""

import sqlalchemy as sa

from jobs.engine.context import Context
from jobs.engine.outcome import Failure, Plan
from jobs.engine.plan import plan
from jobs.nodes import Graph
from jobs.runs.heartbeat import Heartbeat
from models.changes.events import Event
from models.database import db
from models.fields import KINDS
from models.runs import Run


def plan_run(run: Run, heartbeat: Heartbeat, *, offline: bool) -> Plan:
    if run.owner is None or not run.owner.is_active:
        ownerless = Plan(KINDS[run.kind])
        ownerless.failure = Failure("The rule has no active owner to run as. Take it over, then retry.")
        return ownerless
    context = Context(run.owner, run.rule_name, run.rule_id, run.id, run.mode, offline, heartbeat.planning)
    context.woken_by_creation = run.trigger == Event.FINDING_CREATED
    context.descends_from_creation = _descends_from_creation(run.source_run_id)
    planned = plan(Graph(run.version.graph), context, run.input)
    guard, changed = run.version.change_guard, planned.items_changed
    agreed = _agreed_to(run)
    if not planned.failure and guard is not None and changed > max(guard, agreed):
        items = planned.kind.plural if changed > 1 else planned.kind.label
        limit = f"the rule's change guard allows {guard:,}"
        if agreed > guard:
            limit = f"Run anyway was confirmed for {agreed:,}"
        planned.failure = Failure(f"It would change {changed:,} {items}, and {limit}.", would_change=changed)
    return planned


def _agreed_to(run: Run) -> int:
    """The count that "Run anyway" asked about. Recovery may have put a lost attempt in between."""
    while run.ignore_guard and (earlier := db.session.get(Run, run.retry_of_id or 0)):
        if earlier.would_change is not None:
            return earlier.would_change
        run = earlier
    return 0


def _descends_from_creation(source_run_id: int | None) -> bool:
    while source_run_id:
        source = sa.select(Run.trigger, Run.source_run_id).where(Run.id == source_run_id)
        trigger, source_run_id = db.session.execute(source).first() or (None, None)
        if trigger == Event.FINDING_CREATED:
            return True
    return False
