"""The home page: is the automation healthy, and what is there to triage?"""

from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from flask import Blueprint, render_template
from sqlalchemy.orm import joinedload

from jobs.runs.retention.dates import next_pruning_day
from jobs.runs.retention.forecast import gone_by
from jobs.runs.retention.windows import windows_in_force
from models.database import db
from models.imports import Import, ImportStatus, may_see_import
from models.rules import Rule
from models.runs import Run, RunStatus
from models.users import Grant, Role, User
from webapp.access import viewer
from webapp.overview.activity import recent_days
from webapp.overview.charts import charts_of
from webapp.overview.findings import tally_findings
from webapp.overview.trouble import find_trouble

blueprint = Blueprint("home", __name__)

IMPORTS_SHOWN = 5
OUTLOOK = timedelta(days=7)


@blueprint.get("/")
def show() -> str:
    user = viewer()
    imports = sa.select(Import).where(may_see_import(user)).options(joinedload(Import.asset))
    context = {
        **_first_steps(user),
        "imports": db.session.scalars(imports.order_by(Import.id.desc()).limit(IMPORTS_SHOWN)).all(),
    }
    if user.may_view_rules:
        context |= {"trouble": find_trouble(), "charts": charts_of(recent_days()), **_retention()}
    return render_template("home/show.html", **context)


@blueprint.get("/home/findings")
def findings() -> str:
    """Loads after the page, since it reads every Finding."""
    return render_template("home/_findings.html", tallies=tally_findings(viewer()))


def _first_steps(user: User) -> dict[str, Any]:
    granted = Grant.user_id == user.id
    checks = {
        "has_grant": sa.exists().where(granted),
        "has_writer_grant": sa.exists().where(granted, Grant.role == Role.WRITER),
        "has_import": sa.exists().where(may_see_import(user), Import.status == ImportStatus.COMPLETED),
        "has_rule": sa.select(Rule.id).exists(),
        "has_run": sa.select(Run.id).exists(),
        "has_success": sa.exists().where(Run.status == RunStatus.SUCCESS),
    }
    return dict(zip(checks, db.session.execute(sa.select(*checks.values())).one(), strict=True))


def _retention() -> dict[str, Any]:
    windows, soonest = windows_in_force(), next_pruning_day()
    days = [soonest, soonest + OUTLOOK]
    return {
        "windows": windows,
        "going": [(day, gone_by(day, windows), windows.deliveries.cutoff(day)) for day in days],
    }
