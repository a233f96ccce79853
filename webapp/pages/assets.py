"""The Assets list, and an Asset's page."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import selectinload

from jobs.imports.places import archive_asset, organization_named, save_organization
from models.assets import Asset, Organization, SlaConfiguration
from models.changes import Actor, checked_fields, create_asset
from models.changes.records import decisions
from models.database import db, write
from models.errors import Refused
from models.fields import ASSET
from models.items import visible_item
from models.times import utc_today
from models.visibility import may_edit_organization
from webapp.access import viewer
from webapp.items import asset_summary as summary
from webapp.items.listing import may_edit_any, render_list, requested_items
from webapp.items.similar_names import question_about
from webapp.items.timeline import timeline_of
from webapp.lists import Sorts
from webapp.replies import go

blueprint = Blueprint("assets", __name__, url_prefix="/assets")

SORTS: Sorts = {"id": None, "name": Asset.name}
MOST_COUNTED = 100


def _choices() -> dict[str, Any]:
    organizations = sa.select(Organization.id, Organization.name).where(may_edit_organization(viewer()))
    configurations = sa.select(SlaConfiguration.id, SlaConfiguration.name).order_by(SlaConfiguration.id)
    return {
        "organizations": list(map(tuple, db.session.execute(organizations.order_by(Organization.name)))),
        "sla_configurations": list(map(tuple, db.session.execute(configurations))),
    }


def _about_rows(assets: Sequence[Asset]) -> dict[str, Any]:
    ids = [asset.id for asset in assets]
    counts = summary.active_counts(ids) if summary.are_quick_to_count(ids) else None
    return {"counts": counts, "scanned": summary.last_scanned(ids), **_choices()}


@blueprint.get("")
def index() -> ResponseReturnValue:
    query = sa.select(Asset).options(selectinload(Asset.organization))
    return render_list("assets/list.html", ASSET, query, SORTS, "name", _about_rows)


@blueprint.get("/counts")
def counts() -> str:
    """For a page of Assets with too many Findings to count before it is shown."""
    ids = db.session.scalars(sa.select(Asset.id).where(requested_items(ASSET)).limit(MOST_COUNTED)).all()
    return render_template("assets/_counts.html", ids=ids, counts=summary.active_counts(ids))


@blueprint.post("")
def add() -> ResponseReturnValue:
    fields = {name: value for name, value in request.form.items() if name in ASSET.fields}
    name = request.form.get("organization", "").strip()
    if not name:
        raise Refused("Name the Organization.", "organization")
    if question := question_about(fields.get("name", "").strip(), "assets/_similar.html"):
        return question
    with write():
        organization = organization_named(name) or save_organization(viewer(), Organization(), {"name": name})
        fields["organization_id"] = str(organization.id)
        checked_fields(viewer(), ASSET, fields)
        asset_id = create_asset(Actor.person(viewer()), fields)
    return go(url_for(".show", asset_id=asset_id), "Added the Asset.")


@blueprint.post("/<int:asset_id>/<any(archive, restore):action>")
def archive(asset_id: int, action: str) -> ResponseReturnValue:
    archive_asset(viewer(), asset_id, action == "archive")
    return go(url_for(".show", asset_id=asset_id), f"{action.capitalize()}d the Asset.")


def _findings_of(asset: Asset) -> dict[str, Any]:
    counted = summary.active_counts([asset.id])[asset.id]
    return {"counted": counted, "urgent": summary.most_urgent(asset.id), "today": utc_today()}


@blueprint.get("/<int:asset_id>")
def show(asset_id: int) -> str:
    asset = visible_item(ASSET, viewer(), asset_id)
    most_engagements = None if "all_engagements" in request.args else summary.MOST_ENGAGEMENTS
    return render_template(
        "assets/show.html",
        kind=ASSET,
        asset=asset,
        decided=decisions(asset.decided),
        editable=may_edit_any(ASSET, Asset.id == asset.id),
        scans=summary.latest_scans(asset.id),
        engagements=summary.engagements(asset.id, most_engagements and most_engagements + 1),
        most_engagements=most_engagements,
        timeline=timeline_of(ASSET, asset.id),
        **_choices(),
        **(_findings_of(asset) if summary.are_quick_to_count([asset.id]) else {}),
    )


@blueprint.get("/<int:asset_id>/findings")
def findings(asset_id: int) -> str:
    asset = visible_item(ASSET, viewer(), asset_id)
    return render_template("assets/_findings.html", asset=asset, **_findings_of(asset))
