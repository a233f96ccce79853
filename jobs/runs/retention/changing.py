"""Changes the stored windows: at a server's start, on the Retention page and by the API."""

from collections.abc import Mapping
from datetime import datetime

import sqlalchemy as sa
import structlog

from jobs.runs.retention.review import review_change
from jobs.runs.retention.variables import VARIABLES, days_from_variables, locked_windows
from jobs.runs.retention.windows import (
    DEFAULT_DAYS,
    GRACE,
    KEEP_EVERYTHING,
    NOT_STORED,
    Window,
    Windows,
    describe,
    lock_windows,
    save_windows,
    stored_windows,
)
from models.audit import RETENTION, audit
from models.database import db, write
from models.deliveries import Delivery
from models.errors import Conflict, Forbidden, Refused
from models.runs import Run
from models.settings import A_CENTURY_IN_DAYS
from models.times import utc_today
from models.users import User

# The windows' names in the API and in forms.
FIELDS = {"runs": "run_days", "deliveries": "delivery_days"}
BAD_DAYS = f"Give a whole number of days, from 0 to {A_CENTURY_IN_DAYS:,}."

log = structlog.get_logger()


class ReviewOutdated(Conflict):
    pass


def store_windows_at_start() -> None:
    """A window whose variable is not set stays as it is stored. Only the first start gives it the default."""
    given, today = days_from_variables(), utc_today()
    with write():
        lock_windows()
        if old := stored_windows():
            new = old.changed_to(given, today)
        else:
            days = dict.fromkeys(Windows._fields, DEFAULT_DAYS) | given
            if _has_history():
                # An earlier version kept it, by windows that it did not store and that may have been longer.
                old, new = KEEP_EVERYTHING, KEEP_EVERYTHING.changed_to(days, today)
            else:
                old = Windows(Window(DEFAULT_DAYS), Window(DEFAULT_DAYS))
                new = Windows(**{name: Window(each) for name, each in days.items()})
        save_windows(new)
        for name, sentence in _changes(old, new).items():
            source = VARIABLES[name] if name in given else "the default"
            audit(None, RETENTION, f"{sentence} A server's start took this from {source}.")
            log.info("retention window changed", window=name, days=new.by_name()[name].days, source=source)


def change_windows(user: User, days: Mapping[str, int], seen: tuple[datetime, str] | None = None) -> Windows:
    """`seen` is the `counted_at` and `digest` of the review that the user confirmed, if there was one."""
    if not user.is_superuser:
        raise Forbidden("Only a superuser may change a retention window.")
    for name, wanted in days.items():
        if not 0 <= wanted <= A_CENTURY_IN_DAYS:
            raise Refused(BAD_DAYS, FIELDS[name])
    with write():
        lock_windows()
        old, today = stored_windows(), utc_today()
        if old is None:
            raise Conflict(f"{NOT_STORED} Restart Triage.")
        new = old.changed_to(days, today)
        if refusal := lock_refusal(old, new):
            raise refusal
        if seen and review_change(old, days, seen[0], today).digest != seen[1]:
            raise ReviewOutdated(
                "Nothing was changed, since what would be deleted has moved. Check it again."
            )
        save_windows(new)
        for sentence in _changes(old, new).values():
            audit(user, RETENTION, sentence)
    return new


def lock_refusal(old: Windows, new: Windows) -> Conflict | None:
    for name, variable in locked_windows().items():
        if new.by_name()[name].days != old.by_name()[name].days:
            return Conflict(
                f"The window for {name} is set by {variable}. Change that variable and restart. "
                "To change the window here, restart each server that has the variable without it.",
                FIELDS[name],
            )
    return None


def _has_history() -> bool:
    return bool(db.session.scalar(sa.select(sa.select(Run).exists() | sa.select(Delivery).exists())))


def _changes(old: Windows, new: Windows) -> dict[str, str]:
    """A sentence for each window that differs."""
    sentences = {}
    for name, before, after in zip(Windows._fields, old, new, strict=True):
        if before.days != after.days:
            sentence = (
                f"{name.capitalize()} are now kept {describe(after.days)}, not {describe(before.days)}."
            )
            if after.grace_ends == utc_today() + GRACE:
                sentence += f" That applies from {after.grace_ends}."
            sentences[name] = sentence
    return sentences
