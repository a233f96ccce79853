"""The page that shows what goes with an Asset, an Engagement or a Test, and deletes it."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from jobs.deleting.blockers import find_blockers
from jobs.deleting.delete import delete_for_good
from jobs.deleting.target import Counts, Level, find_target
from models.errors import Conflict
from webapp.access import viewer
from webapp.replies import go

blueprint = Blueprint("deleting", __name__)

ADDRESS = "/<any(asset, engagement, test):level>s/<int:row_id>/delete"


@blueprint.get(ADDRESS)
def ask(level: Level, row_id: int, refusal: str | None = None) -> str:
    target = find_target(viewer(), level, row_id)
    return render_template(
        "deleting/ask.html",
        target=target,
        counts=target.counts(),
        blockers=find_blockers(target),
        successor=target.next_default(),
        refusal=refusal,
    )


@blueprint.post(ADDRESS)
def delete(level: Level, row_id: int) -> ResponseReturnValue:
    counted = Counts(*(request.form.get(name, 0, int) for name in Counts._fields))
    try:
        target = delete_for_good(viewer(), level, row_id, counted)
    except Conflict as refusal:
        return ask(level, row_id, refusal.message), refusal.status
    url = url_for("assets.index") if level == "asset" else url_for("assets.show", asset_id=target.asset_id)
    return go(url, f"Deleted {target}.")
