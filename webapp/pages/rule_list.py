"""The rule list, and what each rule's menu does."""

import sqlalchemy as sa
from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import joinedload

from jobs.engine.node import Lookups
from jobs.nodes import NODES
from jobs.rules import save
from jobs.rules.delete import delete_rule
from jobs.rules.health import blocked_reason
from jobs.rules.schedule import describe_schedule
from jobs.runs import cancel, start
from models.fields import FieldType
from models.fields.types import read_value
from models.filters import Filter
from models.filters.common import by_search, mentions
from models.follow_ups import follow_ups
from models.rules import Mode, Rule
from models.users import User
from webapp.access import rule_view_required, viewer
from webapp.lists import Sorts, matching_filters, requested_page, requested_scope
from webapp.replies import back, from_htmx, go
from webapp.runs.latest import latest_runs, unfinished_runs
from webapp.ui.controls import controls_of
from webapp.ui.formats import count

blueprint = Blueprint("rule_list", __name__, url_prefix="/rules")

SORTS: Sorts = {"name": Rule.name, "updated": Rule.updated}
_FILTERS = [
    by_search(lambda texts: mentions(texts, Rule.name, Rule.description)),
    Filter("enabled", "Enabled", FieldType.BOOL, Rule.enabled.in_),
    Filter("mode", "Mode", FieldType.CHOICE, Rule.mode.in_, tuple(mode.value for mode in Mode)),
    Filter("mine", "Mine", FieldType.BOOL, lambda wanted: Rule.owner.has(User.id == viewer().id).in_(wanted)),
]
FILTERS = {declared.name: declared for declared in _FILTERS}


@blueprint.get("")
@rule_view_required
def index() -> str:
    scope, lookups = requested_scope(), Lookups()
    query = sa.select(Rule).where(matching_filters("Rules", FILTERS, scope)).options(joinedload(Rule.owner))
    page, sort = requested_page(query, Rule.id, SORTS, "name")
    latest = latest_runs([rule.id for rule in page.rows])
    return render_template(
        "rule_list/_rows.html" if from_htmx() else "rule_list/list.html",
        scope=scope,
        controls=controls_of("rule", FILTERS, scope, pinned=FILTERS),
        page=page,
        sort=sort,
        triggers=NODES,
        schedules={rule.id: describe_schedule(rule.schedule) for rule in page.rows if rule.schedule},
        blocked={rule.id: blocked_reason(rule, lookups) for rule in page.rows},
        latest=latest,
        followed=follow_ups(run.id for runs in latest.values() for run in runs),
        unfinished=unfinished_runs(),
    )


@blueprint.post("/<int:rule_id>/run-now")
def run_now(rule_id: int) -> ResponseReturnValue:
    run_id = start.run_now(viewer(), rule_id)
    if not from_htmx():
        return go(url_for("runs.show", run_id=run_id))
    return render_template("rule_list/_started.html", run_id=run_id), {"HX-Trigger": "rules-changed"}


@blueprint.post("/<int:rule_id>/apply-to-all")
def apply_to_all(rule_id: int) -> ResponseReturnValue:
    return go(url_for("runs.show", run_id=start.apply_to_all_existing(viewer(), rule_id)))


@blueprint.post("/<int:rule_id>/<any(enable, disable):change>")
def switch(rule_id: int, change: str) -> ResponseReturnValue:
    # Enabling approves the version on the screen. Disabling is safe whatever has changed.
    version = request.form.get("version", type=int) if change == "enable" else None
    rule = save.update_rule(viewer(), rule_id, {"enabled": change == "enable"}, version)
    return back(f"{change.capitalize()}d {rule.name}.", url_for(".index"))


@blueprint.post("/<int:rule_id>/take-ownership")
def take_ownership(rule_id: int) -> ResponseReturnValue:
    rule = save.take_ownership(viewer(), rule_id)
    return back(f"{rule.name} is yours, and runs with your access.", url_for(".index"))


@blueprint.post("/<int:rule_id>/cancel-queue")
def cancel_queue(rule_id: int) -> ResponseReturnValue:
    counted = [read_value(FieldType.INTEGER, text, "runs") for text in request.form.get("runs", "").split()]
    said = f"Cancelled {count(cancel.cancel_queue(viewer(), rule_id, counted), 'run')}."
    if left := len(unfinished_runs().get(rule_id, ())):
        said += f" The queue still has {count(left, 'run')} that you were not asked about."
    return back(said, url_for(".index"))


@blueprint.post("/<int:rule_id>/delete")
def delete(rule_id: int) -> ResponseReturnValue:
    delete_rule(viewer(), rule_id)
    return go(url_for(".index"), "Deleted the rule.")
