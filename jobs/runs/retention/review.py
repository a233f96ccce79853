"""What other windows would delete, counted before a person confirms them."""

from collections.abc import Mapping
from datetime import date, datetime
from hashlib import sha256
from typing import NamedTuple

import sqlalchemy as sa

from jobs.runs.retention.dates import deliveries_ended_by, runs_gone_by
from jobs.runs.retention.windows import GRACE, Windows
from models.database import db
from models.deliveries import Delivery
from models.runs import Run
from models.sql import Clause


class Review(NamedTuple):
    """Counts what the old windows keep past `day` and the new ones do not. All of that goes on `day`."""

    old: Windows
    new: Windows
    # What finishes later is left out, or a short window on a busy server could never be confirmed.
    counted_at: datetime
    day: date
    which_runs: Clause
    runs: int
    deliveries: int
    # Differs once the windows, the day or what would go has changed.
    digest: str


def review_change(old: Windows, days: Mapping[str, int], counted_at: datetime, today: date) -> Review:
    new, day = old.changed_to(days, today), today + GRACE
    which_runs = ~runs_gone_by(day, old) & runs_gone_by(day, new) & (Run.finished <= counted_at)
    which_deliveries = (
        ~deliveries_ended_by(day, old) & deliveries_ended_by(day, new) & (Delivery.created <= counted_at)
    )
    runs, deliveries = _count_and_sum(Run, which_runs), _count_and_sum(Delivery, which_deliveries)
    digest = sha256(repr((old, new, day, runs, deliveries)).encode()).hexdigest()
    return Review(old, new, counted_at, day, which_runs, runs[0], deliveries[0], digest)


def _count_and_sum(model: type[Run | Delivery], which: Clause) -> tuple[int, int]:
    """The sum of the ids moves when one takes another's place, which the count alone would miss."""
    count, total = db.session.execute(sa.select(sa.func.count(), sa.func.sum(model.id)).where(which)).one()
    return count, int(total or 0)
