"""An Asset's timeline as JSON, for browser sessions. It is no part of the public API."""

from typing import Any

from flask import Blueprint, request
from flask_login import current_user
from pydantic import ValidationError

from models.errors import Forbidden
from models.fields import ASSET
from models.items import visible_item
from webapp.access import public, viewer
from webapp.api.base import Invalid
from webapp.api.finding_history import ProvenanceEntry, provenance_listing
from webapp.api.lists import Listing, Paging

blueprint = Blueprint("asset_provenance", __name__)


@blueprint.get("/api/vue/rules_engine_v2/assets/<int:asset_id>/provenance/", strict_slashes=False)
@public  # It checks the session itself, to answer a script with 403 and not with the sign-in page.
def show(asset_id: int) -> dict[str, Any]:
    if not current_user.is_authenticated:
        raise Forbidden("This is served to signed-in browsers only. An API token does not open it.")
    visible_item(ASSET, viewer(), asset_id)
    try:
        paging = Paging.model_validate(request.args.to_dict())
    except ValidationError as error:
        raise Invalid(error) from None
    page = provenance_listing(ASSET, asset_id, paging)
    return Listing[ProvenanceEntry].model_validate(page).model_dump(mode="json")
