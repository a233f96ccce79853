"""The Runs list."""

from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sa
from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import joinedload

from jobs.batches import batches
from models.database import end_read
from models.errors import Refused
from models.follow_ups import follow_ups
from models.runs import Run
from models.settings import current_settings
from webapp.access import rule_view_required, viewer
from webapp.downloads import csv_download
from webapp.lists import Sorts, all_rows, requested_page, requested_scope
from webapp.replies import from_htmx
from webapp.runs.export import FOLLOW_UP, RECORD, follow_up_record, record_of
from webapp.runs.filters import PINNED, RUN_FILTERS, matching_runs
from webapp.ui.controls import controls_of

blueprint = Blueprint("run_list", __name__, url_prefix="/runs")

SORTS: Sorts = {
    "id": None,
    "rule": Run.rule_name,
    "changed": Run.items_changed,
    "left_alone": Run.items_left_alone,
}
_RUNS = sa.select(Run).options(joinedload(Run.triggered_by))


@blueprint.get("")
@rule_view_required
def index() -> ResponseReturnValue:
    scope = requested_scope()
    context: dict[str, Any] = {"scope": scope}
    try:
        context["page"], context["sort"] = requested_page(
            _RUNS.where(matching_runs(scope)), Run.id, SORTS, "-id"
        )
    except Refused as refusal:
        context["refusal"] = refusal.message
    if from_htmx():
        return render_template("runs/_rows.html", **context)
    controls = controls_of("run", RUN_FILTERS, scope, PINNED)
    return render_template(
        "runs/list.html", **context, controls=controls
    ), 400 if "refusal" in context else 200


@blueprint.get("/export.csv")
@rule_view_required
def export() -> ResponseReturnValue:
    query = _RUNS.where(matching_runs(requested_scope()))
    records = all_rows(query, Run.id, lambda run: record_of(run, viewer()).values())
    return csv_download("runs.csv", (*RECORD, *FOLLOW_UP), _with_follow_ups(records))


def _with_follow_ups(records: Iterable[list[Any]]) -> Iterator[list[Any]]:
    """Each record starts with its run's id."""
    for batch in batches(records, current_settings().chunk_size):
        followed = follow_ups(record[0] for record in batch)
        end_read()
        yield from ([*record, *follow_up_record(followed[record[0]]).values()] for record in batch)
