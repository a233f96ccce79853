"""What retention will take, and when."""

from bisect import bisect_left
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

import sqlalchemy as sa

from jobs.runs.retention.dates import (
    HELD_RUNS,
    Day,
    deletion_day,
    deliveries_gone_by,
    next_pruning_day,
    runs_gone_by,
    window_ended_by,
    window_ends,
)
from jobs.runs.retention.windows import Windows
from models.database import db
from models.deliveries import Delivery
from models.runs import Run
from models.sql import Clause

WEEKS = 26


class Amounts(NamedTuple):
    runs: int
    deliveries: int


class Week(NamedTuple):
    first: date
    last: date
    runs: int


class Postponed(NamedTuple):
    """Runs whose window ends on one day, and which go on another."""

    due: int
    goes: int
    runs: int


class Forecast(NamedTuple):
    weeks: list[Week]
    held: int
    kept_by_deliveries: int


def gone_by(day: date, windows: Windows) -> Amounts:
    counts = _count(Run, runs_gone_by(day, windows)), _count(Delivery, deliveries_gone_by(day, windows))
    return Amounts(*db.session.execute(sa.select(*counts)).one())


def forecast(windows: Windows) -> Forecast:
    """Counts each week from an index, then moves the few runs that are kept longer than their window."""
    first_day = next_pruning_day()
    last_days = [first_day + timedelta(days=7 * week + 6) for week in range(WEEKS)]
    ended = [window_ended_by(day, Run.finished, windows.runs) for day in last_days]
    in_week = [ended[0], *(now & ~before for before, now in pairwise(ended))]
    # One more place, for all that goes later or never.
    runs = [*db.session.execute(sa.select(*(_count(Run, week) for week in in_week))).one(), 0]

    held, kept = _held(windows), _kept_by_deliveries(windows)
    edges = [day.toordinal() for day in last_days]
    for due, goes, count in held + kept:
        runs[bisect_left(edges, due)] -= count
        runs[bisect_left(edges, goes)] += count
    weeks = [
        Week(last - timedelta(days=6), last, count) for last, count in zip(last_days, runs, strict=False)
    ]
    return Forecast(weeks, sum(each.runs for each in held), sum(each.runs for each in kept))


def _count(model: type[Run | Delivery], where: Clause) -> sa.ScalarSelect[int]:
    return sa.select(sa.func.count()).select_from(model).where(where).scalar_subquery()


def _held(windows: Windows) -> list[Postponed]:
    return _by_days(windows, deletion_day(windows), Run.id.in_(HELD_RUNS))


def _kept_by_deliveries(windows: Windows) -> list[Postponed]:
    # One pass over the deliveries is several times quicker than a look-up for each run.
    sent = (
        sa.select(Delivery.run_id, sa.func.max(Delivery.created).label("newest"))
        .group_by(Delivery.run_id)
        .subquery()
    )
    found = _by_days(
        windows, deletion_day(windows, sent.c.newest), (sent.c.run_id == Run.id) & Run.id.not_in(HELD_RUNS)
    )
    return [runs for runs in found if runs.goes > runs.due]


def _by_days(windows: Windows, goes: Day, which: Clause) -> list[Postponed]:
    days = window_ends(Run.finished, windows.runs).label("due"), goes.label("goes")
    query = sa.select(*days, sa.func.count()).where(which, Run.finished.is_not(None)).group_by("due", "goes")
    return [Postponed(*row) for row in db.session.execute(query)]
