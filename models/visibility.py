"""The one rule for who may see, and who may edit, an Asset and all that is under it."""

import sqlalchemy as sa

from models.assets import Asset, Organization
from models.database import db, is_sqlite
from models.sql import FEW_ROWS, Clause, Column, among, as_filter
from models.users import Grant, Role, User

_FEW_ASSETS = 100


def _granted_organizations(user: User, *role: Clause) -> sa.Select[int | None]:
    return sa.select(Grant.organization_id).where(Grant.user_id == user.id, *role)


def _granted(user: User, asset_id: Column, *role: Clause) -> Clause:
    if not user.is_active:
        return sa.false()
    if user.is_superuser:
        return sa.true()
    direct = sa.select(Grant.asset_id).where(Grant.user_id == user.id, Grant.asset_id.is_not(None), *role)
    inherited = sa.select(Asset.id).where(Asset.organization_id.in_(_granted_organizations(user, *role)))
    return asset_id.in_(sa.union_all(direct.correlate(None), inherited.correlate(None)))


def may_see(user: User, asset_id: Column) -> Clause:
    return _granted(user, asset_id)


def may_see_now(user: User, asset_id: Column) -> Clause:
    """`may_see` for reading many items. It reads the grants at once, and does not follow later changes.

    Given the ids themselves, PostgreSQL knows how many items they hold; its guess can cost seconds.
    """
    if user.is_superuser:
        return may_see(user, asset_id)
    ids = db.session.scalars(sa.select(Asset.id).where(may_see(user, Asset.id)).limit(FEW_ROWS)).all()
    visible = among(asset_id, ids) if len(ids) < FEW_ROWS else may_see(user, asset_id)
    # SQLite takes any list for a short one, and would search the index for each id.
    return as_filter(visible) if is_sqlite() and len(ids) > _FEW_ASSETS else visible


def may_edit(user: User, asset_id: Column) -> Clause:
    return _granted(user, asset_id, Grant.role == Role.WRITER)


def may_see_organization(user: User) -> Clause:
    """An Organization shows to those who are granted it, or any of its Assets."""
    if user.is_superuser:
        return sa.true()
    of_assets = sa.select(Asset.organization_id).where(may_see(user, Asset.id)).correlate(None)
    return Organization.id.in_(_granted_organizations(user)) | Organization.id.in_(of_assets)


def may_edit_organization(user: User) -> Clause:
    if user.is_superuser:
        return sa.true()
    return Organization.id.in_(_granted_organizations(user, Grant.role == Role.WRITER))
