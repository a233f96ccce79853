"""The Imports page: uploading reports, and what each one did."""

import shlex
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import joinedload

from jobs.imports.destination import DEFAULT_ENGAGEMENT, DEFAULT_ORGANIZATION
from jobs.imports.footprint import Footprint
from jobs.imports.reading.limits import MAX_BYTES
from jobs.imports.upload import upload_from
from jobs.runs.undo.targets import undoable_import
from models.assets import Asset, Organization
from models.change_sets import ChangeSet
from models.database import db
from models.errors import Refused
from models.fields import FINDING, FieldType
from models.filters import FILTERS, Filter
from models.filters.common import ids_of
from models.follow_ups import undo_of
from models.imports import OUTCOMES, Import, ImportStatus, may_see_import, visible_import
from models.runs import Run
from models.scan_types import SCAN_TYPES
from models.settings import current_settings
from models.sql import Clause
from models.visibility import may_edit, may_edit_organization
from webapp.access import viewer
from webapp.items.similar_names import question_about
from webapp.lists import requested_page, requested_scope
from webapp.security import csrf
from webapp.ui.controls import controls_of
from webapp.uploads import chosen_file, import_upload, refuse_oversized

blueprint = Blueprint("imports", __name__, url_prefix="/imports")

MOST_SUGGESTIONS = 500
SORTS = {"id": None}
IMPORT_FILTERS = {
    each.name: each
    for each in (
        Filter("status", "Status", FieldType.CHOICE, Import.status.in_, tuple(ImportStatus)),
        Filter(
            "product",
            "Asset",
            FieldType.TEXT,
            lambda values: Import.asset_id.in_(ids_of(Asset, values)),
            options=FILTERS[FINDING]["product"].options,
        ),
        Filter("scan_type", "Scan type", FieldType.CHOICE, Import.scan_type.in_, SCAN_TYPES),
        Filter("test", "Test", FieldType.INTEGER, Import.test_id.in_),
    )
}


@blueprint.get("")
def index() -> str:
    user, scope = viewer(), requested_scope()
    query = sa.select(Import).where(may_see_import(user), *(_matching(*each) for each in scope.items()))
    related = (joinedload(each) for each in (Import.asset, Import.engagement, Import.user))
    page, _ = requested_page(query.options(*related), Import.id, SORTS, "-id")
    writable = sa.select(Asset.name).where(may_edit(user, Asset.id)).order_by(Asset.name)
    organizations = (
        sa.select(Organization.name).where(may_edit_organization(user)).order_by(Organization.name)
    )
    return render_template(
        "imports/list.html",
        page=page,
        scope=scope,
        controls=controls_of(FINDING.name, IMPORT_FILTERS, scope, ("status", "product", "scan_type")),
        runs=_runs_woken(page.rows),
        outcomes=OUTCOMES,
        assets=db.session.scalars(writable.limit(MOST_SUGGESTIONS)).all(),
        organizations=db.session.scalars(organizations.limit(MOST_SUGGESTIONS)).all(),
        chosen_asset=db.session.scalar(writable.where(Asset.id.in_(ids_of(Asset, scope.get("product", []))))),
        defaults={"organization": DEFAULT_ORGANIZATION, "engagement": DEFAULT_ENGAGEMENT},
        scan_types=SCAN_TYPES,
        max_bytes=MAX_BYTES,
        curl=_curl({"product_name": "my-app", "engagement_name": DEFAULT_ENGAGEMENT}),
    )


@blueprint.post("")
@csrf.exempt  # type: ignore[untyped-decorator]
def upload() -> ResponseReturnValue:
    # The CSRF check reads the whole form, so it has to come after the check of its size.
    refuse_oversized()
    csrf.protect()
    given = {"close_old_findings": False, **request.form.to_dict(), "auto_create_context": True}
    chosen_file()
    fields = upload_from(given)
    if question := question_about(fields.product_name, "imports/_similar.html"):
        return question
    records = import_upload(fields, reimport=True, each_type=True)
    return render_template("imports/_outcome.html", records=records, runs=_runs_woken(records))


@blueprint.get("/<int:import_id>")
def show(import_id: int) -> str:
    record = visible_import(viewer(), import_id)
    fields = {
        "product_name": record.asset and record.asset.name,
        "engagement_name": record.engagement and record.engagement.name,
        "test_title": record.test and record.test.title,
        "scan_type": record.scan_type,
        # Several can only have come from the report itself.
        "service": None if ", " in (record.service or "") else record.service,
    }
    change_set = db.session.get(ChangeSet, record.change_set_id or 0)
    return render_template(
        "imports/show.html",
        record=record,
        runs=_runs_woken([record]),
        curl=_curl(fields),
        undo=undo_of(change_set),
        place=change_set and Footprint.of(change_set).place,
        may_undo=_may_undo(record),
    )


def _may_undo(record: Import) -> bool:
    try:
        return bool(undoable_import(viewer(), record.id))
    except Refused:
        return False


def _matching(name: str, values: list[str]) -> Clause:
    if name not in IMPORT_FILTERS:
        raise Refused(f'Imports have no filter "{name}".', name)
    return IMPORT_FILTERS[name].matches(IMPORT_FILTERS[name].parse(values))


def _runs_woken(records: Sequence[Import]) -> dict[int | None, int]:
    if not viewer().may_view_rules:
        return {}
    woken = Run.import_id.in_([record.id for record in records])
    counts = db.session.execute(
        sa.select(Run.import_id, sa.func.count()).where(woken).group_by(Run.import_id)
    )
    return {import_id: count for import_id, count in counts}  # noqa: C416


def _curl(fields: dict[str, Any]) -> str:
    # Not -F, which would read a file for a name that starts with @ or <.
    named = [f"--form-string {shlex.quote(f'{name}={value}')}" for name, value in fields.items() if value]
    url = shlex.quote(f"{current_settings().base_url}/api/v2/reimport-scan/")
    first = f'curl --fail-with-body {url} \\\n  -H "Authorization: Token $TRIAGE_TOKEN"'
    return " \\\n  ".join([first, *named, "-F auto_create_context=true -F file=@report.json"])
