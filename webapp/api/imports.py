"""Uploading reports, and the record of each upload."""

from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from flask import request
from pydantic import BaseModel, Field, InstanceOf, WithJsonSchema
from werkzeug.datastructures import FileStorage

from jobs.imports.statistics import Statistics
from jobs.imports.upload import Id, Upload
from jobs.runs.undo.start import undo_import
from models.imports import Import, ImportStatus, may_see_import, visible_import
from webapp.access import viewer
from webapp.api.base import blueprint, endpoint
from webapp.api.lists import Filters, Listing, listing
from webapp.api.runs import Started
from webapp.uploads import import_upload, refuse_oversized


class ScanUpload(Upload):
    """Other fields are ignored, and named in the reply's warnings. Several files are one scan."""

    file: Annotated[
        InstanceOf[FileStorage] | list[InstanceOf[FileStorage]],
        WithJsonSchema({"type": "string", "format": "binary"}),
    ]


class OriginalsInTest(BaseModel):
    engagement_id: int
    engagement_name: str
    test_id: int
    test_title: str | None
    scan_type: str
    count: int


class Duplicates(BaseModel):
    total: int
    of: list[OriginalsInTest]


class ScanStatistics(BaseModel):
    before: Statistics
    delta: dict[str, Statistics]
    after: Statistics
    duplicates: Duplicates


class ScanResult(BaseModel):
    import_id: int
    scan_type: str
    test: int
    test_id: int
    engagement: int
    engagement_id: int
    product_id: int
    product_type_id: int
    statistics: ScanStatistics
    warnings: list[str]


class ImportRecord(BaseModel):
    id: int
    status: ImportStatus
    error: str | None
    started: datetime
    finished: datetime
    file_name: str | None
    scan_type: str | None
    product: int | None = Field(validation_alias="asset_id")
    engagement: int | None = Field(validation_alias="engagement_id")
    test: int | None = Field(validation_alias="test_id")
    service: str | None
    build_id: str | None
    commit_hash: str | None
    branch_tag: str | None
    created: int
    closed: int
    reopened: int
    updated: int
    untouched: int
    duplicates: int
    warnings: list[str]


class UndoOptions(BaseModel):
    remove_decided: bool = Field(
        False, description="Also remove the Findings that a person has decided on, or that have a ticket."
    )


class ImportFilters(Filters):
    status: ImportStatus | None = None
    product: Id | None = None
    test: Id | None = None


@blueprint.before_request
def _limit_uploads() -> None:
    if request.mimetype == "multipart/form-data":
        refuse_oversized()


@endpoint("POST", "/import-scan/", ScanResult, status=201, tag="imports")
def import_scan(form: ScanUpload) -> dict[str, Any]:
    """Import a report into a new Test"""
    return _import(form, reimport=False)


@endpoint("POST", "/reimport-scan/", ScanResult, status=201, tag="imports")
def reimport_scan(form: ScanUpload) -> dict[str, Any]:
    """Import a report into its Test, closing what is gone and reopening what is back"""
    return _import(form, reimport=True)


@endpoint("GET", "/imports/", Listing[ImportRecord])
def list_imports(query: ImportFilters) -> dict[str, Any]:
    """List imports, failed ones included, newest first"""
    conditions = query.exactly(
        id=Import.id, status=Import.status, product=Import.asset_id, test=Import.test_id
    )
    return listing(
        sa.select(Import).where(may_see_import(viewer()), *conditions).order_by(Import.id.desc()), query
    )


@endpoint("GET", "/imports/<int:import_id>/", ImportRecord)
def read_import(import_id: int) -> Import:
    """Read an import"""
    return visible_import(viewer(), import_id)


@endpoint("POST", "/imports/<int:import_id>/undo/", Started, status=202)
def undo(import_id: int, query: UndoOptions) -> Started:
    """Take back the latest import of a series, as a new run"""
    return Started(run_id=undo_import(viewer(), import_id, query.remove_decided))


def _import(form: ScanUpload, *, reimport: bool) -> dict[str, Any]:
    used = ScanUpload.model_fields.keys() - (set() if reimport else {"test"})
    given = (*request.form.items(), *request.files.items())
    ignored = [name for name, value in given if name and value and name not in used]
    (record,) = import_upload(form, reimport=reimport)
    assert record.asset
    return {
        "import_id": record.id,
        "scan_type": record.scan_type,
        **dict.fromkeys(("test", "test_id"), record.test_id),
        **dict.fromkeys(("engagement", "engagement_id"), record.engagement_id),
        "product_id": record.asset_id,
        "product_type_id": record.asset.organization_id,
        "statistics": record.statistics,
        "warnings": [*record.warnings, *(f"The field {name[:100]} was ignored." for name in ignored)],
    }
