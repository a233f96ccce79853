"""The latest runs of rules, and those that have not finished."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from models.database import db
from models.rules import Rule
from models.runs import UNDO, UNFINISHED, Run, RunStatus

STRIP_LENGTH = 12


def last_run(rule_id: int, *statuses: RunStatus) -> Run | None:
    """Not an undo, which says nothing of what the rule does."""
    runs = sa.select(Run).where(Run.rule_id == rule_id, Run.trigger != UNDO)
    runs = runs.where(Run.status.in_(statuses) if statuses else sa.true())
    return db.session.scalar(runs.order_by(Run.id.desc()).limit(1))


def latest_runs(rule_ids: Collection[int]) -> dict[int | None, list[Any]]:
    """Newest first. Reads only the end of each rule's index, however many runs it has."""
    other = aliased(Run)
    newest = sa.select(other.id).where(other.rule_id == Rule.id).order_by(other.id.desc()).correlate(Rule)
    oldest_shown = sa.func.coalesce(newest.offset(STRIP_LENGTH - 1).limit(1).scalar_subquery(), 0)
    starts = sa.select(Rule.id, oldest_shown).where(Rule.id.in_(rule_ids))
    ranges = [(Run.rule_id == rule_id) & (Run.id >= start) for rule_id, start in db.session.execute(starts)]
    shown = (Run.id, Run.rule_id, Run.status, Run.trigger, Run.retry_of_id, Run.items_changed, Run.queued)
    runs = sa.select(*shown).where(sa.or_(sa.false(), *ranges))
    latest = defaultdict(list)
    for run in sorted(db.session.execute(runs), key=lambda run: -run.id):
        latest[run.rule_id].append(run)
    return latest


def unfinished_runs() -> dict[int | None, list[int]]:
    """The ids of each rule's waiting and running runs."""
    query = sa.select(Run.rule_id, Run.id).where(Run.status.in_(UNFINISHED))
    by_rule = defaultdict(list)
    for rule_id, run_id in db.session.execute(query):
        by_rule[rule_id].append(run_id)
    return dict(by_rule)
