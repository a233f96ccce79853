"""The admin's Retention page, and the card on a run's page that says when it will go."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from jobs.runs.holds import delete_run, hold_run, release_run
from jobs.runs.retention.changing import BAD_DAYS, ReviewOutdated, change_windows, lock_refusal
from jobs.runs.retention.dates import (
    HELD_RUNS,
    deletion_dates,
    kept_by_deliveries,
    last_pruning,
    next_pruning_day,
)
from jobs.runs.retention.forecast import forecast, gone_by
from jobs.runs.retention.review import review_change
from jobs.runs.retention.variables import locked_windows
from jobs.runs.retention.windows import Windows, describe, windows_in_force
from models.database import db
from models.errors import Refused
from models.runs import Run
from models.settings import A_CENTURY_IN_DAYS
from models.times import utc_now, utc_today
from webapp.access import superuser_required, viewer
from webapp.lists import requested_page
from webapp.replies import back, go

blueprint = Blueprint("retention", __name__)
blueprint.add_app_template_filter(describe, "kept")

HOLDS_SHOWN = 20


@blueprint.get("/admin/retention")
@superuser_required
def show() -> ResponseReturnValue:
    """With windows in its address, it shows what they would delete and offers to save them."""
    windows = windows_in_force()
    days, errors = _read_days(request.args)
    if days and not errors:
        return _review(windows, days)
    next_day = next_pruning_day()
    holds = sa.select(Run).where(Run.id.in_(HELD_RUNS)).order_by(Run.held_at.desc()).limit(HOLDS_SHOWN)
    return render_template(
        "retention/show.html",
        windows=windows,
        locked=locked_windows(),
        errors=errors,
        today=utc_today(),
        next_day=next_day,
        due=gone_by(next_day, windows),
        last=last_pruning(),
        forecast=forecast(windows),
        holds=db.session.scalars(holds).all(),
    ), 400 if errors else 200


@blueprint.post("/admin/retention")
@superuser_required
def change() -> ResponseReturnValue:
    days, errors = _read_days(request.args)
    if errors:
        raise Refused(BAD_DAYS)
    counted_at = request.form.get(
        "counted_at", utc_now(), lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC)
    )
    try:
        new = change_windows(viewer(), days, (counted_at, request.form.get("digest", "")))
    except ReviewOutdated as refusal:
        return _review(windows_in_force(), days, refusal.message), refusal.status
    return go(url_for(".show"), f"Saved. {new.summary}")


def _read_days(given: Mapping[str, str]) -> tuple[dict[str, int], dict[str, str]]:
    """The windows that were given properly, and an error for each of the others."""
    typed = {name: given[name].strip() for name in Windows._fields if name in given}
    days = {
        name: int(text)
        for name, text in typed.items()
        if text.isdecimal() and len(text) < 9 and int(text) <= A_CENTURY_IN_DAYS
    }
    return days, dict.fromkeys(typed.keys() - days, BAD_DAYS)


def _review(windows: Windows, days: Mapping[str, int], outdated: str | None = None) -> str:
    now = utc_now()
    review = review_change(windows, days, now, now.date())
    page, sort = requested_page(sa.select(Run).where(review.which_runs), Run.id, {"id": None}, "-id")
    return render_template(
        "retention/review.html",
        review=review,
        page=page,
        sort=sort,
        old_dates=deletion_dates([run.id for run in page.rows], windows),
        due_anyway=gone_by(review.day, windows),
        refusal=lock_refusal(review.old, review.new),
        outdated=outdated,
    )


@blueprint.app_template_global()
def retention_of(run: Run) -> dict[str, Any]:
    windows = windows_in_force()
    is_kept = sa.exists().where(Run.id == run.id, kept_by_deliveries(windows))
    return {
        "windows": windows,
        "goes": deletion_dates([run.id], windows).get(run.id),
        "kept_by_deliveries": db.session.scalar(sa.select(is_kept)),
    }


@blueprint.post("/runs/<int:run_id>/hold")
def hold(run_id: int) -> ResponseReturnValue:
    hold_run(viewer(), run_id, request.form.get("reason", ""))
    return back(f"Run #{run_id} is on hold.", url_for("runs.show", run_id=run_id))


@blueprint.post("/runs/<int:run_id>/release")
def release(run_id: int) -> ResponseReturnValue:
    release_run(viewer(), run_id)
    return back(f"The hold on run #{run_id} is released.", url_for("runs.show", run_id=run_id))


@blueprint.post("/runs/<int:run_id>/delete")
def delete(run_id: int) -> ResponseReturnValue:
    delete_run(viewer(), run_id)
    return go(url_for("run_list.index"), f"Run #{run_id} is deleted.")
