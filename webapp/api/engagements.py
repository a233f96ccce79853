"""Engagements."""

from datetime import date, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, Field

from jobs.deleting.delete import delete_for_good
from jobs.imports import places
from jobs.imports.upload import Day, Id, Name, RequiredName, Tags
from models import scans
from models.columns import Text, to_json
from models.sql import Clause, contains
from models.visibility import may_see
from webapp.access import viewer
from webapp.api.base import endpoint
from webapp.api.lists import Filters, Listing, listing, one


class Build(BaseModel):
    """What Engagements and Tests both have."""

    description: str | None = None
    version: Name | None = None
    build_id: Name | None = None
    commit_hash: Name | None = None
    branch_tag: Name | None = None
    tags: Tags = ()


class BuildFilters(Filters):
    version: str | None = None
    build_id: str | None = None
    commit_hash: str | None = None
    branch_tag: str | None = None
    tag: Tags = Field((), description="Has any of these.")
    tags: Tags = Field((), description="Has any of these.")
    tags__and: Tags = Field((), description="Has all of these.")

    def of(self, model: type[scans.Engagement | scans.Test]) -> list[Clause]:
        def has(tag: str) -> Clause:
            # Within the stored JSON, only a whole element has an unescaped quote on each side.
            return sa.or_(
                *(contains(sa.cast(model.tags, Text), f"{before}{to_json(tag)}") for before in "[,")
            )

        columns = {
            name: getattr(model, name) for name in ("id", "version", "build_id", "commit_hash", "branch_tag")
        }
        any_of = [sa.or_(*map(has, tags)) for tags in (self.tag, self.tags) if tags]
        return [*self.exactly(**columns), *any_of, *map(has, self.tags__and)]


class EngagementValues(Build):
    name: RequiredName = ""
    status: Name | None = None
    engagement_type: Name | None = None
    target_start: Day | None = None
    target_end: Day | None = None
    source_code_management_uri: str | None = None


class EngagementChange(EngagementValues):
    is_default: bool | None = Field(None, description="True makes it the Asset's default Engagement.")
    archived: bool | None = None


class NewEngagement(EngagementValues):
    name: RequiredName
    product: Id


class Engagement(Build):
    id: int
    name: str
    product: int = Field(validation_alias="asset_id")
    status: str | None
    engagement_type: str | None
    target_start: date | None
    target_end: date | None
    source_code_management_uri: str | None
    created: datetime
    is_default: bool
    archived: bool


class EngagementFilters(BuildFilters):
    name: str | None = None
    product: Id | None = None
    status: str | None = None


def _visible() -> sa.Select[scans.Engagement]:
    model = scans.Engagement
    return sa.select(model).where(may_see(viewer(), model.asset_id)).order_by(model.id)


@endpoint("GET", "/engagements/", Listing[Engagement])
def list_engagements(query: EngagementFilters) -> dict[str, Any]:
    """List Engagements"""
    model = scans.Engagement
    exact = query.exactly(name=model.name, product=model.asset_id, status=model.status)
    return listing(_visible().where(*exact, *query.of(model)), query)


@endpoint("POST", "/engagements/", Engagement, status=201)
def create_engagement(json: NewEngagement) -> scans.Engagement:
    """Create an Engagement, or get the Asset's Engagement of that name"""
    places.require_writer(viewer(), json.product, "Asset", "product")
    return places.ensure_engagement(json.product, **json.model_dump(exclude_unset=True, exclude={"product"}))


@endpoint("GET", "/engagements/<int:engagement_id>/", Engagement)
def read_engagement(engagement_id: int) -> Any:
    """Read an Engagement"""
    return one(_visible().where(scans.Engagement.id == engagement_id), "Engagement")


@endpoint("PATCH", "/engagements/<int:engagement_id>/", Engagement)
def change_engagement(engagement_id: int, json: EngagementChange) -> scans.Engagement:
    """Change an Engagement"""
    engagement = places.writable_engagement(viewer(), engagement_id)
    places.change_engagement(viewer(), engagement, json.model_dump(exclude_unset=True))
    return engagement


@endpoint("DELETE", "/engagements/<int:engagement_id>/", None, status=204)
def delete_engagement(engagement_id: int) -> None:
    """Delete an Engagement for good, with its Tests and Findings (superusers)"""
    delete_for_good(viewer(), "engagement", engagement_id)
