"""What is wrong with the automation just now."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa
from redis import RedisError
from sqlalchemy.orm import joinedload

from jobs.engine.node import Lookups
from jobs.presence import live_workers
from jobs.queues import QUEUES
from jobs.rules.health import blocked_reason
from jobs.upkeep import clock
from models.database import db
from models.deliveries import REPLAYABLE, Delivery
from models.rules import Rule
from models.runs import UNDO, Run, RunStatus
from models.sql import among
from models.times import utc_now

LONG_WAIT = timedelta(minutes=15)


@dataclass(frozen=True)
class Trouble:
    enabled_rules: int
    # The latest run of each enabled rule whose latest run failed.
    failing: Sequence[Run]
    blocked: list[tuple[Rule, str]]
    # By status: `dead` and `failed`.
    undelivered: dict[str, int]
    unstaffed_queues: list[str]
    clock_stopped: bool
    failing_upkeep: list[str]
    waiting_runs: int
    waiting_since: datetime | None

    @property
    def is_backed_up(self) -> bool:
        return self.waiting_since is not None and utc_now() - self.waiting_since > LONG_WAIT

    @property
    def found(self) -> bool:
        of_rules = self.failing, self.blocked, self.undelivered, self.is_backed_up
        return any((*of_rules, self.unstaffed_queues, self.clock_stopped, self.failing_upkeep))


def find_trouble() -> Trouble:
    rules = db.session.scalars(
        sa.select(Rule).where(Rule.enabled).options(joinedload(Rule.owner)).order_by(Rule.name, Rule.id)
    ).all()
    lookups, staffed = Lookups(), {worker.queue for worker in live_workers()}
    undelivered = sa.select(Delivery.status, sa.func.count()).where(Delivery.status.in_(REPLAYABLE))
    queued = sa.select(sa.func.count(), sa.func.min(Run.id)).where(Run.status == RunStatus.QUEUED)
    waiting, oldest_id = db.session.execute(queued).one()
    try:
        last_tick, failing_upkeep = clock.last_tick(), sorted(clock.failures())
    except RedisError:
        last_tick, failing_upkeep = None, []
    return Trouble(
        enabled_rules=len(rules),
        failing=_latest_failures(),
        blocked=[(rule, reason) for rule in rules if (reason := blocked_reason(rule, lookups))],
        undelivered=dict(db.session.execute(undelivered.group_by(Delivery.status)).all()),
        unstaffed_queues=[queue for queue in QUEUES if queue not in staffed],
        clock_stopped=clock.is_late(last_tick),
        failing_upkeep=failing_upkeep,
        waiting_runs=waiting,
        waiting_since=db.session.scalar(sa.select(Run.queued).where(Run.id == (oldest_id or 0))),
    )


def _latest_failures() -> Sequence[Run]:
    """A cancelled or skipped run says nothing about its rule, and nor does an undo."""

    def latest(status: RunStatus) -> sa.ScalarSelect[int]:
        runs = sa.select(Run.id).where(Run.status == status, Run.rule_id == Rule.id, Run.trigger != UNDO)
        return runs.order_by(Run.id.desc()).limit(1).scalar_subquery()

    outcomes = sa.select(latest(RunStatus.ERROR), latest(RunStatus.SUCCESS)).select_from(Rule)
    failed = [
        error
        for error, success in db.session.execute(outcomes.where(Rule.enabled))
        if (error or 0) > (success or 0)
    ]
    return db.session.scalars(sa.select(Run).where(among(Run.id, failed)).order_by(Run.id.desc())).all()
