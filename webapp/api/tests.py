"""Tests, and their types: one per scanner format."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, Field, computed_field

from jobs.deleting.delete import delete_for_good
from jobs.imports import places
from jobs.imports.contract import Format
from jobs.imports.formats import all_formats, format_named
from jobs.imports.upload import Id, Name, RequiredName
from models import scans
from models.errors import NotFound, Refused
from models.visibility import may_see
from webapp.access import viewer
from webapp.api.base import endpoint
from webapp.api.engagements import Build, BuildFilters
from webapp.api.lists import Filters, Listing, listing, one, page_reply


class TestChange(Build):
    title: Name | None = None


class NewTest(TestChange):
    engagement: Id
    test_type: Id


class Test(TestChange):
    id: int
    engagement: int = Field(validation_alias="engagement_id")
    scan_type: str
    created: datetime

    @computed_field
    def test_type_name(self) -> str:
        return self.scan_type

    @computed_field
    def test_type(self) -> int:
        return format_named(self.scan_type).id


class TestFilters(BuildFilters):
    title: str | None = None
    engagement: Id | None = None
    engagement__product: Id | None = None
    scan_type: str | None = None
    test_type: Id | None = None


class TestTypeName(BaseModel):
    name: RequiredName


class TestType(BaseModel):
    id: int
    name: str = Field(validation_alias="scan_type")
    dynamic_tool: bool = Field(validation_alias="dynamic")
    active: bool = True


class TestTypeFilters(Filters):
    name: str | None = None


def scan_type_with_id(test_type: int) -> str:
    return next((format.scan_type for format in all_formats() if format.id == test_type), "")


def _visible() -> sa.Select[scans.Test]:
    query = sa.select(scans.Test).join(scans.Engagement).order_by(scans.Test.id)
    return query.where(may_see(viewer(), scans.Engagement.asset_id))


@endpoint("GET", "/tests/", Listing[Test])
def list_tests(query: TestFilters) -> dict[str, Any]:
    """List Tests"""
    model = scans.Test
    conditions = query.of(model) + query.exactly(
        title=model.title,
        engagement=model.engagement_id,
        engagement__product=scans.Engagement.asset_id,
        scan_type=model.scan_type,
    )
    if query.test_type is not None:
        conditions.append(model.scan_type == scan_type_with_id(query.test_type))
    return listing(_visible().where(*conditions), query)


@endpoint("POST", "/tests/", Test, status=201)
def create_test(json: NewTest) -> scans.Test:
    """Create a Test, or get the Engagement's Test of that type and title"""
    engagement = places.writable_engagement(viewer(), json.engagement, "engagement")
    if not (scan_type := scan_type_with_id(json.test_type)):
        raise Refused("There is no such test type; test_types/ lists them.", "test_type")
    values = json.model_dump(include=set(Build.model_fields))
    return places.ensure_test(engagement, scan_type, json.title or None, reuse=bool(json.title), **values)


@endpoint("GET", "/tests/<int:test_id>/", Test)
def read_test(test_id: int) -> Any:
    """Read a Test"""
    return one(_visible().where(scans.Test.id == test_id), "Test")


@endpoint("PATCH", "/tests/<int:test_id>/", Test)
def change_test(test_id: int, json: TestChange) -> scans.Test:
    """Change a Test"""
    test = places.writable_test(viewer(), test_id)
    places.set_values(test, json.model_dump(exclude_unset=True))
    return test


@endpoint("DELETE", "/tests/<int:test_id>/", None, status=204)
def delete_test(test_id: int) -> None:
    """Delete a Test for good, with its Findings (superusers)"""
    delete_for_good(viewer(), "test", test_id)


@endpoint("GET", "/test_types/", Listing[TestType])
def list_test_types(query: TestTypeFilters) -> dict[str, Any]:
    """List the scan types that can be imported"""
    found = [
        each for each in all_formats() if query.name in (None, each.scan_type) and query.id in (None, each.id)
    ]
    return page_reply(found[query.offset : query.offset + query.limit], len(found), query)


@endpoint("POST", "/test_types/", TestType, status=201)
def create_test_type(json: TestTypeName) -> Format:
    """Get the test type of this name: they are built in, so any other name is refused"""
    try:
        return format_named(json.name)
    except Refused as refusal:
        raise Refused(refusal.message, "name") from None


@endpoint("GET", "/test_types/<int:test_type>/", TestType)
def read_test_type(test_type: int) -> Format:
    """Read a test type"""
    if not (scan_type := scan_type_with_id(test_type)):
        raise NotFound("There is no such test type.")
    return format_named(scan_type)
