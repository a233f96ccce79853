"""Finding and creating Organizations, Assets, Engagements and Tests, as one user.

The command line has no user, and may do anything.
"""

from typing import Any

import sqlalchemy as sa

from jobs.imports.archiving import set_asset_archived
from jobs.imports.engagements import is_due_to_be_default, make_default, set_archived
from models.assets import Asset, Organization
from models.audit import audit
from models.changes import Actor, open_door
from models.changes.door import lock_assets
from models.database import db, lock_name, write
from models.errors import Forbidden, NotFound, Refused
from models.scans import Engagement, Test
from models.sql import Clause
from models.users import User
from models.visibility import may_edit, may_see


def has_right(user: User | None, asset_id: int, right: Any = may_edit) -> bool:
    query = sa.select(Asset.id).where(Asset.id == asset_id, right(user, Asset.id) if user else sa.true())
    return db.session.scalar(query) is not None


def require_writer(user: User | None, asset_id: int, label: str, field: str | None = None) -> None:
    if not has_right(user, asset_id, may_see):
        raise NotFound(f"There is no such {label}.", field)
    if not has_right(user, asset_id):
        raise Forbidden(f"You may see this {label} but not write to it.", field)


def writable_engagement(user: User | None, engagement_id: int, field: str | None = None) -> Engagement:
    engagement = db.session.get(Engagement, engagement_id)
    require_writer(user, engagement.asset_id if engagement else 0, "Engagement", field)
    assert engagement
    return engagement


def writable_test(user: User | None, test_id: int, field: str | None = None) -> Test:
    test = db.session.get(Test, test_id)
    require_writer(user, test.engagement.asset_id if test else 0, "Test", field)
    assert test
    return test


def organization_named(name: str) -> Organization | None:
    return db.session.scalar(sa.select(Organization).where(Organization.name == name))


def save_organization(user: User | None, organization: Organization, values: dict[str, Any]) -> Organization:
    if user and not user.is_superuser:
        raise Forbidden("Only a superuser may create or change an Organization.")
    with write() as session:
        if name := values.get("name"):
            lock_name(f"organization {name}")
            if organization_named(name) not in (None, organization):
                raise Refused("Another Organization already has that name.", "name")
        set_values(organization, values)
        session.add(organization)
        session.flush()
    return organization


def archive_asset(user: User, asset_id: int, archived: bool) -> None:
    """Archives it, or restores it."""
    require_writer(user, asset_id, "Asset")
    with open_door(Actor.person(user), [asset_id]) as door:
        set_asset_archived(door, user, asset_id, archived)


def engagement_named(asset_id: int, name: str) -> Engagement | None:
    named = sa.select(Engagement).where(Engagement.asset_id == asset_id, Engagement.name == name)
    return db.session.scalar(named.order_by(Engagement.id.desc()).limit(1))


def latest_test(engagement_id: int, *conditions: Clause) -> Test | None:
    query = sa.select(Test).where(Test.engagement_id == engagement_id, *conditions)
    return db.session.scalar(query.order_by(Test.id.desc()).limit(1))


def ensure_engagement(asset_id: int, name: str, **values: Any) -> Engagement:
    """The name is what identifies it, so two pipelines that both create it get the same one."""
    with write() as session:
        lock_assets(Asset.id == asset_id)
        defaults = {"status": "In Progress", "engagement_type": "CI/CD"}
        if existing := engagement_named(asset_id, name):
            return existing
        engagement = Engagement(asset_id=asset_id, name=name, **defaults | values)
        session.add(engagement)
        session.flush()
        if is_due_to_be_default(engagement):
            make_default(engagement)
    return engagement


def change_engagement(user: User, engagement: Engagement, values: dict[str, Any]) -> None:
    """Besides its columns, `values` may make it the default, or archive or restore it."""
    values = dict(values)
    is_default, archived = values.pop("is_default", None), values.pop("archived", None)
    # Not as the person, or each severity and title that settling changes would count as their decision.
    with open_door(Actor.system(f"{user.username} changed an Engagement"), [engagement.asset_id]) as door:
        db.session.refresh(engagement)
        is_renamed = values.get("name", engagement.name) != engagement.name
        set_values(engagement, values)
        if is_default is False and engagement.is_default:
            raise Refused("An Asset always has a default Engagement. Choose another one.", "is_default")
        if is_default and not engagement.is_default:
            make_default(engagement, user)
        elif is_renamed and not engagement.is_default and is_due_to_be_default(engagement):
            make_default(engagement)
        if archived is not None and archived != engagement.archived:
            set_archived(door, engagement, archived)
            # It is now as a person wants it, and is not archived again for being idle.
            engagement.is_temporary = False
            did = "Archived" if archived else "Restored"
            audit(user, "asset", f'{did} the Engagement "{engagement.name}" of "{engagement.asset.name}".')


def ensure_test(
    engagement: Engagement, scan_type: str, title: str | None, *, reuse: bool, **values: Any
) -> Test:
    with write() as session:
        lock_assets(Asset.id == engagement.asset_id)
        test = latest_test(engagement.id, Test.scan_type == scan_type, Test.title == title) if reuse else None
        test = test or Test(engagement_id=engagement.id, scan_type=scan_type, title=title, **values)
        session.add(test)
        session.flush()
    return test


def set_values(row: Organization | Engagement | Test, values: dict[str, Any]) -> None:
    with write():
        for name, value in values.items():
            setattr(row, name, value)
