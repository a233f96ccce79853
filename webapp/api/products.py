"""Organizations and Assets, which DefectDojo calls product types and products."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from flask import request
from pydantic import BaseModel, Field

from jobs.deleting.delete import delete_for_good
from jobs.imports import places
from jobs.imports.upload import Id, RequiredName, Tags
from models.assets import Asset, Organization
from models.changes import Actor, checked_fields, create_asset, edit_one
from models.database import write
from models.errors import Conflict, Refused
from models.fields import ASSET
from models.filters import FILTERS, in_scope, scope_from_query
from models.items import visible_item
from models.visibility import may_see_organization
from webapp.access import viewer
from webapp.api.base import endpoint
from webapp.api.lists import Filters, Listing, listing, one, with_list_filters

OWN_NAMES = {"prod_type": "organization_id", "sla_configuration": "sla_configuration_id"}


class ProductTypeChange(BaseModel):
    name: RequiredName = ""
    description: str | None = None


class NewProductType(ProductTypeChange):
    name: RequiredName


class ProductType(BaseModel):
    id: int
    name: str
    description: str | None
    created: datetime


class ProductTypeFilters(Filters):
    name: str | None = None


class ProductValues(BaseModel):
    name: RequiredName = ""
    prod_type: Id = 0
    description: str | None = None
    business_criticality: str | None = None
    lifecycle: str | None = None
    internet_accessible: bool = False
    tags: Tags = ()
    meta: dict[str, str] = {}
    sla_configuration: Id = 0

    def given(self) -> dict[str, Any]:
        values = self.model_dump(include=set(ProductValues.model_fields), exclude_unset=True)
        return {OWN_NAMES.get(name, name): value for name, value in values.items()}


class ProductChange(ProductValues):
    archived: bool | None = None


class NewProduct(ProductValues):
    name: RequiredName
    prod_type: Id


class Product(BaseModel):
    id: int
    name: str
    description: str | None
    prod_type: int = Field(validation_alias="organization_id")
    business_criticality: str | None
    lifecycle: str | None
    internet_accessible: bool
    tags: list[str]
    meta: dict[str, str]
    sla_configuration: int = Field(validation_alias="sla_configuration_id")
    created: datetime
    archived: bool


class ExactProductFilters(Filters):
    name: str | None = None
    name_exact: str | None = None
    prod_type: Id | None = None


LIST_FILTERS = [name for name in FILTERS[ASSET] if name not in ExactProductFilters.model_fields]
ProductFilters = with_list_filters("ProductFilters", ExactProductFilters, LIST_FILTERS)


def _organizations() -> sa.Select[Organization]:
    return sa.select(Organization).where(may_see_organization(viewer())).order_by(Organization.id)


@endpoint("GET", "/product_types/", Listing[ProductType])
def list_organizations(query: ProductTypeFilters) -> dict[str, Any]:
    """List Organizations"""
    return listing(_organizations().where(*query.exactly(id=Organization.id, name=Organization.name)), query)


@endpoint("POST", "/product_types/", ProductType, status=201)
def create_organization(json: NewProductType) -> Organization:
    """Create an Organization (superusers)"""
    return places.save_organization(viewer(), Organization(), json.model_dump())


@endpoint("GET", "/product_types/<int:organization_id>/", ProductType)
def read_organization(organization_id: int) -> Any:
    """Read an Organization"""
    return _organization(organization_id)


@endpoint("PATCH", "/product_types/<int:organization_id>/", ProductType)
def change_organization(organization_id: int, json: ProductTypeChange) -> Organization:
    """Change an Organization (superusers)"""
    return places.save_organization(
        viewer(), _organization(organization_id), json.model_dump(exclude_unset=True)
    )


def _organization(organization_id: int) -> Any:
    return one(_organizations().where(Organization.id == organization_id), "Organization")


@endpoint("GET", "/products/", Listing[Product])
def list_assets(query: ProductFilters) -> dict[str, Any]:  # type: ignore[valid-type]
    """List Assets"""
    given: ExactProductFilters = query
    exact = given.exactly(
        id=Asset.id, name=Asset.name, name_exact=Asset.name, prod_type=Asset.organization_id
    )
    scope = {
        name: values for name, values in scope_from_query(ASSET, request.args).items() if name in LIST_FILTERS
    }
    if given.id is not None or given.name is not None or given.name_exact is not None:
        # A client that did not find its archived Asset would try to create it, and be refused.
        scope.setdefault("archived", ["true", "false"])
    return listing(sa.select(Asset).where(in_scope(ASSET, scope, viewer()), *exact).order_by(Asset.id), query)


@endpoint("POST", "/products/", Product, status=201)
def add_asset(json: NewProduct) -> Any:
    """Create an Asset, in an Organization that you may write to"""
    with _in_api_terms():
        checked_fields(viewer(), ASSET, json.given())
        return visible_item(ASSET, viewer(), create_asset(Actor.person(viewer()), json.given()))


@endpoint("GET", "/products/<int:asset_id>/", Product)
def read_asset(asset_id: int) -> Any:
    """Read an Asset"""
    return visible_item(ASSET, viewer(), asset_id)


@endpoint("PATCH", "/products/<int:asset_id>/", Product)
def change_asset(asset_id: int, json: ProductChange) -> Any:
    """Change an Asset"""
    asset = visible_item(ASSET, viewer(), asset_id)
    given = {name: value for name, value in json.given().items() if value != getattr(asset, name)}
    with _in_api_terms(), write():
        edit_one(viewer(), ASSET, asset_id, checked_fields(viewer(), ASSET, given))
        if json.archived is not None:
            places.archive_asset(viewer(), asset_id, json.archived)
    return asset


@endpoint("DELETE", "/products/<int:asset_id>/", None, status=204)
def delete_asset(asset_id: int) -> None:
    """Delete an Asset for good, with all that is in it (superusers)"""
    delete_for_good(viewer(), "asset", asset_id)


@contextmanager
def _in_api_terms() -> Iterator[None]:
    """DefectDojo answers 400 to a name that is taken, and has its own names for two fields."""
    try:
        yield
    except Refused as refusal:
        field = next((name for name, own in OWN_NAMES.items() if own == refusal.field), refusal.field)
        kind = Refused if isinstance(refusal, Conflict) else type(refusal)
        raise kind(refusal.message, field) from None
