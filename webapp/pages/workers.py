"""The admin's Workers page: is anything there to do the work, and is it keeping up?"""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from flask import Blueprint, render_template
from redis import RedisError

from jobs.presence import live_workers
from jobs.queues import QUEUES, get_queue
from jobs.runs.heartbeat import progress_of
from jobs.upkeep import clock
from models.database import db
from models.deliveries import UNFINISHED, Delivery
from models.runs import Run, RunStatus
from models.times import utc_now
from webapp.access import superuser_required
from webapp.replies import from_htmx

blueprint = Blueprint("workers", __name__)


@blueprint.get("/admin/workers")
@superuser_required
def show() -> str:
    template = "workers/_state.html" if from_htmx() else "workers/show.html"
    return render_template(template, **_from_database(), **_from_redis(), workers=live_workers())


def _from_database() -> dict[str, Any]:
    queued = sa.select(sa.func.count(), sa.func.min(Run.id)).where(Run.status == RunStatus.QUEUED)
    waiting, oldest_id = db.session.execute(queued).one()
    running = db.session.scalars(sa.select(Run).where(Run.status == RunStatus.RUNNING).order_by(Run.id)).all()
    return {
        "waiting": waiting,
        "oldest": oldest_id and db.session.get(Run, oldest_id),
        "running": [(run, progress_of(run.id)) for run in running],
        "unsent": db.session.scalar(sa.select(sa.func.count()).where(Delivery.status.in_(UNFINISHED))),
        "now": utc_now(),
        "moment": lambda seconds: datetime.fromtimestamp(seconds, UTC),
    }


def _from_redis() -> dict[str, Any]:
    try:
        last_tick = clock.last_tick()
        return {
            "has_redis": True,
            "jobs": {name: len(get_queue(name)) for name in QUEUES},
            "last_tick": last_tick,
            "clock_is_late": clock.is_late(last_tick),
            "failures": clock.failures(),
        }
    except RedisError:
        return {"has_redis": False, "jobs": dict.fromkeys(QUEUES), "last_tick": None, "failures": {}}
