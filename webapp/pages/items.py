"""The routes that Findings and Assets share: totals, exports, edits and older timeline entries."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from models.changes import edit_by_hand, edit_one
from models.changes.direct import editable_by
from models.errors import Refused
from models.fields import ASSET, FINDING
from models.filters import matching
from models.items import count_items, counted_items, visible_item
from webapp.access import viewer
from webapp.downloads import csv_download
from webapp.items.forms import requested_edit
from webapp.items.listing import exported_rows, requested_items
from webapp.items.timeline import timeline_of
from webapp.replies import back
from webapp.ui.formats import count

blueprint = Blueprint("items", __name__, url_prefix="/<any(findings, assets):items>")

KINDS = {"findings": FINDING, "assets": ASSET}
# Exported before the item's own fields.
BELONGS_TO = {
    FINDING: {
        "product_type.name": "Organization",
        "product.name": "Asset",
        "engagement.name": "Engagement",
        "test.scan_type": "Scan type",
    },
    ASSET: {"product_type.name": "Organization", "sla.name": "SLA configuration"},
}


@blueprint.get("/total")
def total(items: str) -> str:
    kind = KINDS[items]
    return count(count_items(kind, requested_items(kind)), kind.label)


@blueprint.get("/counted")
def counted(items: str) -> str:
    """What Edit all asks about. It reads every id, so it waits until the dialog is opened."""
    kind = KINDS[items]
    editable = editable_by(viewer(), kind, requested_items(kind))
    return render_template("items/_counted.html", counted=counted_items(kind, editable))


@blueprint.get("/export.csv")
def export(items: str) -> ResponseReturnValue:
    kind = KINDS[items]
    own = {name: field.label for name, field in kind.fields.items() if not (field.hidden or field.named_by)}
    columns = {"id": "Id"} | BELONGS_TO[kind] | own
    rows = exported_rows(kind, requested_items(kind), list(columns))
    return csv_download(f"{items}.csv", list(columns.values()), rows)


@blueprint.post("/edit")
def edit_many(items: str) -> ResponseReturnValue:
    """Edits the ticked rows, or with `counted` all that the filters in the address match."""
    kind = KINDS[items]
    if "counted" in request.form:
        where = requested_items(kind)
    elif "id" in request.form:
        where = matching(kind, {"id": request.form.getlist("id")})
    else:
        raise Refused(f"Select some {kind.plural} first.")
    edit = requested_edit(viewer(), kind, request.form)
    if edit is None:
        raise Refused("Choose something to change.")
    result = edit_by_hand(viewer(), kind, where, edit, request.form.get("counted"))
    said = [f"Changed {count(result.changed, kind.label)}."]
    if result.unchanged:
        said.append(f"{result.unchanged:,} needed no change.")
    if result.not_permitted:
        said.append(f"You may not edit {result.not_permitted:,}.")
    return back(" ".join(said), default=f"/{items}", undo=result.change_set_id)


@blueprint.post("/<int:item_id>/edit")
def edit(items: str, item_id: int) -> ResponseReturnValue:
    kind = KINDS[items]
    visible_item(kind, viewer(), item_id)
    edit = requested_edit(viewer(), kind, request.form)
    changed = edit is not None and edit_one(viewer(), kind, item_id, edit)
    return back("Saved." if changed else "There was nothing to change.", default=f"/{items}/{item_id}")


@blueprint.get("/<int:item_id>/timeline")
def older_entries(items: str, item_id: int) -> str:
    kind = KINDS[items]
    visible_item(kind, viewer(), item_id)
    return render_template(
        "items/_entries.html", timeline=timeline_of(kind, item_id, request.args.get("after"))
    )
