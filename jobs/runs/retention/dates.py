"""The day on which a run goes. Pages, the API and the pruner all ask `deletion_day`. Days are UTC days."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta

import sqlalchemy as sa

from jobs.runs.retention.windows import INDEFINITELY, Window, Windows, windows_in_force
from models.database import db, is_sqlite
from models.deliveries import UNFINISHED, Delivery
from models.prunings import Pruning
from models.runs import Run
from models.sql import Clause, Column, among
from models.times import utc_today

# In SQL a day is its `date.toordinal()`, on which both databases can do the same arithmetic.
Day = sa.ColumnElement[int]
NEVER = date.max.toordinal()

HELD_RUNS = sa.select(Run.id).where(Run.hold_reason.is_not(None)).correlate(None)


def window_ends(moment: Column, window: Window) -> Day:
    """After a shortening, no earlier than the end of its grace or of the old window, whichever is first."""
    if window.days == INDEFINITELY:
        return sa.case((moment.is_not(None), NEVER))
    day = _day_of(moment)
    if not window.graces:
        return day + window.days
    earliest_of = sa.func.min if is_sqlite() else sa.func.least
    floors = (
        sa.literal(until.toordinal()) if days == INDEFINITELY else earliest_of(until.toordinal(), day + days)
        for until, days in window.graces
    )
    # PostgreSQL's `greatest` passes over a null.
    return sa.case((moment.is_not(None), _latest_of(day + window.days, *floors)))


def window_ended_by(day: date, moment: Column, window: Window) -> Clause:
    """`window_ends(moment, window) <= day`, in the form that an index answers."""
    if cutoff := window.cutoff(day):
        return moment <= datetime.combine(cutoff, time.max, UTC)
    return sa.false()


def deletion_day(windows: Windows, newest_delivery: Column | None = None) -> Day:
    """`newest_delivery` is for a query that has joined it already."""
    if newest_delivery is None:
        of_newest = sa.select(window_ends(sa.func.max(Delivery.created), windows.deliveries))
        deliveries_end: Day = of_newest.where(Delivery.run_id == Run.id).correlate(Run).scalar_subquery()
    else:
        deliveries_end = window_ends(newest_delivery, windows.deliveries)
    return _latest_of(
        sa.func.coalesce(window_ends(Run.finished, windows.runs), NEVER),
        sa.func.coalesce(deliveries_end, 0),
        sa.case((Run.id.in_(_sending_today(windows)), utc_today().toordinal() + 1), else_=0),
        sa.case((Run.id.in_(HELD_RUNS), NEVER), else_=0),
    )


def runs_gone_by(day: date, windows: Windows) -> Clause:
    """`deletion_day(windows) <= day`, in the form that works out no date for each run."""
    keeps_its_run = ~window_ended_by(day, Delivery.created, windows.deliveries)
    is_gone = (
        window_ended_by(day, Run.finished, windows.runs)
        & Run.id.not_in(HELD_RUNS)
        & ~sa.exists().where(Delivery.run_id == Run.id, keeps_its_run).correlate(Run)
    )
    return is_gone if day > utc_today() else is_gone & Run.id.not_in(_sending_today(windows))


def deliveries_ended_by(day: date, windows: Windows) -> Clause:
    """A hold keeps a run's deliveries too: they are part of what it did."""
    is_free = Delivery.run_id.is_(None) | Delivery.run_id.not_in(HELD_RUNS)
    return window_ended_by(day, Delivery.created, windows.deliveries) & is_free


def deliveries_gone_by(day: date, windows: Windows) -> Clause:
    """One that was still being sent on that day stays, since its run's page had promised the next."""
    had_finished = Delivery.finished.is_(None) | (Delivery.finished < _start_of(day))
    return deliveries_ended_by(day, windows) & Delivery.status.not_in(UNFINISHED) & had_finished


def last_pruning() -> Pruning | None:
    return db.session.scalar(sa.select(Pruning).order_by(Pruning.started.desc()).limit(1))


def next_pruning_day() -> date:
    """Today also once more has fallen due since today's pruning, as when a hold is released."""
    last, today = last_pruning(), utc_today()
    if last is None or last.started.date() != today:
        return today
    windows = windows_in_force()
    runs = sa.select(Run.id).where(runs_gone_by(today, windows))
    deliveries = sa.select(Delivery.id).where(deliveries_gone_by(today, windows))
    is_more_due = db.session.scalar(sa.select(runs.exists() | deliveries.exists()))
    return today if is_more_due else today + timedelta(days=1)


def deletion_dates(run_ids: Iterable[int], windows: Windows | None = None) -> dict[int, date | None]:
    """None for a run that is unfinished, held or kept indefinitely."""
    days = db.session.execute(
        sa.select(Run.id, deletion_day(windows or windows_in_force())).where(among(Run.id, run_ids))
    )
    today = utc_today()
    return {run_id: None if day == NEVER else max(today, date.fromordinal(day)) for run_id, day in days}


def deleted_from(day: date) -> Clause:
    """For list filters. What is overdue goes today."""
    earliest = day.toordinal() if day > utc_today() else 0
    return deletion_day(windows_in_force()).between(earliest, NEVER - 1)


def deleted_until(day: date) -> Clause:
    day = min(day, date.max - timedelta(days=1))
    return runs_gone_by(day, windows_in_force()) if day >= utc_today() else sa.false()


def kept_by_deliveries(windows: Windows) -> Clause:
    """Runs that would go sooner if they had no deliveries."""
    has_deliveries = Run.id.in_(sa.select(Delivery.run_id).correlate(None))
    goes_later = deletion_day(windows) > window_ends(Run.finished, windows.runs)
    return has_deliveries & Run.id.not_in(HELD_RUNS) & goes_later


def _sending_today(windows: Windows) -> sa.CompoundSelect[int | None]:
    """Runs with a delivery that is unfinished, or that finished only today, when its window was over."""
    today = utc_today()
    runs = sa.select(Delivery.run_id).where(Delivery.run_id.is_not(None)).correlate(None)
    is_late = window_ended_by(today, Delivery.created, windows.deliveries)
    return sa.union_all(
        runs.where(Delivery.status.in_(UNFINISHED)),
        runs.where(is_late, Delivery.finished >= _start_of(today)),
    )


def _start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)


def _day_of(moment: Column) -> Day:
    if is_sqlite():
        # Of the date alone, since SQLite rounds the last instant of a day up into the next.
        return sa.cast(sa.func.julianday(sa.func.substr(moment, 1, 10)) - 1721424.5, sa.Integer)
    return sa.type_coerce(sa.cast(moment, sa.Date) - date.min, sa.Integer) + 1


def _latest_of(*days: Day) -> Day:
    latest_of = sa.func.max if is_sqlite() else sa.func.greatest
    return latest_of(*days)
