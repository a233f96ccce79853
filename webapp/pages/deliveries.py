"""The Deliveries list, a delivery's page, and a run's deliveries."""

from collections.abc import Iterator
from typing import Any

import msgspec
import sqlalchemy as sa
from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from jobs.deliveries import manage
from jobs.deliveries.send import channel_label
from models.connections import Connection
from models.database import db
from models.deliveries import MAX_ATTEMPTS, Delivery, covered_items
from models.errors import Refused
from models.fields import FINDING, KINDS
from models.runs import Run
from models.sql import Clause
from webapp.access import rule_edit_required, rule_view_required, viewer
from webapp.deliveries.filters import DELIVERY_FILTERS, PINNED, matching_deliveries
from webapp.deliveries.record import DeliverySummary, record_of
from webapp.downloads import csv_download
from webapp.lists import all_rows, requested_page, requested_scope
from webapp.replies import back, from_htmx, go
from webapp.ui.controls import controls_of
from webapp.ui.formats import count

blueprint = Blueprint("deliveries", __name__, url_prefix="/deliveries")
blueprint.add_app_template_filter(channel_label)

SORTS = {"id": None}
SHOWN_ON_A_RUN = 5


@blueprint.get("")
@rule_view_required
def index() -> ResponseReturnValue:
    scope = requested_scope()
    context: dict[str, Any] = {"scope": scope}
    try:
        matching = sa.select(Delivery).where(matching_deliveries(scope))
        context["page"], context["sort"] = requested_page(matching, Delivery.id, SORTS, "-id")
    except Refused as refusal:
        context["refusal"] = refusal.message
    if from_htmx():
        return render_template("deliveries/_rows.html", **context)
    # The options of the rule filter are those of the Runs list.
    context["controls"] = controls_of("run", DELIVERY_FILTERS, scope, PINNED)
    return render_template("deliveries/list.html", **context), 400 if "refusal" in context else 200


@blueprint.get("/actions")
@rule_edit_required
def actions() -> str:
    """The buttons for all that match. They load after the rows, since they count."""
    matching = matching_deliveries(requested_scope())
    return render_template(
        "deliveries/_actions.html",
        replayable=manage.count_replayable(viewer(), matching),
        deletable=manage.count_deletable(viewer(), matching),
    )


@blueprint.get("/export.csv")
@rule_view_required
def export() -> ResponseReturnValue:
    rows = _exported_rows(matching_deliveries(requested_scope()))
    return csv_download("deliveries.csv", list(DeliverySummary.model_fields), rows)


@blueprint.get("/of-run/<int:run_id>")
@rule_view_required
def of_run(run_id: int) -> str:
    first = sa.select(Delivery).where(Delivery.run_id == run_id).order_by(Delivery.id).limit(SHOWN_ON_A_RUN)
    counts, deliveries = manage.count_by_status([run_id]), db.session.scalars(first).all()
    return render_template("deliveries/_of_run.html", run_id=run_id, counts=counts, deliveries=deliveries)


@blueprint.get("/<int:delivery_id>")
@rule_view_required
def show(delivery_id: int) -> str:
    delivery, user = manage.get_delivery(delivery_id), viewer()
    kind = KINDS.get(db.session.scalar(sa.select(Run.kind).where(Run.id == delivery.run_id)) or "", FINDING)
    items = covered_items(user, kind, delivery.run_id, delivery.id)
    return render_template(
        "deliveries/show.html",
        delivery=delivery,
        payload=delivery.payload and msgspec.json.format(msgspec.json.encode(delivery.payload)).decode(),
        connection=db.session.get(Connection, delivery.connection_id or 0),
        kind=kind,
        items=requested_page(items, kind.model.id, SORTS, "id")[0],
        max_attempts=MAX_ATTEMPTS,
        may_replay=manage.holds(delivery_id, manage.replayable_by(user)),
        may_delete=manage.holds(delivery_id, manage.deletable_by(user)),
    )


@blueprint.post("/<int:delivery_id>/replay")
@rule_edit_required
def replay(delivery_id: int) -> ResponseReturnValue:
    manage.replay_one(viewer(), delivery_id)
    return back("It will be sent again.", url_for(".show", delivery_id=delivery_id))


@blueprint.post("/<int:delivery_id>/delete")
@rule_edit_required
def delete(delivery_id: int) -> ResponseReturnValue:
    manage.delete_one(viewer(), delivery_id)
    return go(url_for(".index"), f"Deleted delivery {delivery_id}.")


@blueprint.post("/replay")
@rule_edit_required
def replay_many() -> ResponseReturnValue:
    if replayed := manage.replay(viewer(), _chosen(), request.form.get("counted")):
        return back(f"{count(replayed, 'delivery', 'deliveries')} will be sent again.", url_for(".index"))
    raise Refused(
        "Nothing was replayed. It takes a failed or dead delivery of yours, whose connection is on."
    )


@blueprint.post("/delete")
@rule_edit_required
def delete_many() -> ResponseReturnValue:
    if deleted := manage.delete(viewer(), _chosen(), request.form.get("counted")):
        return back(f"Deleted {count(deleted, 'delivery', 'deliveries')}.", url_for(".index"))
    raise Refused(
        "Nothing was deleted. Superusers delete deliveries, and owners their rules' simulated ones;"
        " never under a hold or while being sent."
    )


def _chosen() -> Clause:
    """The ticked rows, or with `counted` all that the filters in the address match."""
    if "counted" in request.form:
        return matching_deliveries(requested_scope())
    if "id" not in request.form:
        raise Refused("Select at least one delivery.")
    return matching_deliveries({"id": request.form.getlist("id")})


def _exported_rows(where: Clause) -> Iterator[list[object]]:
    query = sa.select(Delivery).where(where)
    return all_rows(query, Delivery.id, lambda each: record_of(each, viewer(), DeliverySummary).values())
