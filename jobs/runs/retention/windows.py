"""The two windows as the database holds them. Every process reads them there, and never from a variable."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from models.database import db, lock_name
from models.retention import StoredWindow
from models.times import utc_today

DEFAULT_DAYS = 180
INDEFINITELY = 0
GRACE = timedelta(days=7)
NOT_STORED = "Nothing is pruned until a server has started and stored the retention windows."


class Grace(NamedTuple):
    """A longer window that was replaced, and which still applies before the day `until`."""

    until: date
    days: int


class Window(NamedTuple):
    days: int
    graces: tuple[Grace, ...] = ()

    @property
    def grace_ends(self) -> date | None:
        return max((grace.until for grace in self.graces), default=None)

    def cutoff(self, day: date) -> date | None:
        """The pruning of `day` takes what dates from this day or earlier. None if it takes nothing."""
        days = _longest(self.days, *(grace.days for grace in self.graces if day < grace.until))
        return None if days == INDEFINITELY else day - timedelta(days=days)

    def changed_to(self, days: int, today: date) -> "Window":
        """Earlier graces run on, so that no series of changes takes anything sooner than one would."""
        until = today + GRACE
        graces = dict(self.graces)
        graces[until] = _longest(self.days, graces.get(until, self.days))
        longer = (Grace(*grace) for grace in sorted(graces.items()) if _longest(grace[1], days) != days)
        return Window(days, tuple(longer))


class Windows(NamedTuple):
    runs: Window
    deliveries: Window

    @property
    def summary(self) -> str:
        return f"Runs are kept {describe(self.runs.days)}, and deliveries {describe(self.deliveries.days)}."

    def by_name(self) -> dict[str, Window]:
        return self._asdict()

    def changed_to(self, days: Mapping[str, int], today: date) -> "Windows":
        """A window that `days` does not name stays as it is."""
        return Windows(
            *(old.changed_to(days.get(name, old.days), today) for name, old in self.by_name().items())
        )


KEEP_EVERYTHING = Windows(Window(INDEFINITELY), Window(INDEFINITELY))


def stored_windows() -> Windows | None:
    rows = db.session.execute(sa.select(StoredWindow.name, StoredWindow.days, StoredWindow.graces)).all()
    if not rows:
        return None
    return Windows(**{name: Window(days, _running(graces)) for name, days, graces in rows})


def windows_in_force() -> Windows:
    return stored_windows() or KEEP_EVERYTHING


def lock_windows() -> None:
    """Taken to change a window and to delete by one, so that nothing goes by a replaced window."""
    lock_name("retention windows")


def save_windows(windows: Windows) -> None:
    for name, window in windows.by_name().items():
        graces = {grace.until.isoformat(): grace.days for grace in window.graces}
        db.session.merge(StoredWindow(name=name, days=window.days, graces=graces))


def describe(days: int) -> str:
    """The words that follow "kept"."""
    return "indefinitely" if days == INDEFINITELY else f"for {days:,} {'day' if days == 1 else 'days'}"


def _longest(*days: int) -> int:
    return INDEFINITELY if INDEFINITELY in days else max(days)


def _running(stored: Mapping[str, int]) -> tuple[Grace, ...]:
    graces = sorted(Grace(date.fromisoformat(until), days) for until, days in stored.items())
    return tuple(grace for grace in graces if grace.until > utc_today())
