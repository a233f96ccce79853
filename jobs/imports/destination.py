"""From an upload's ids or names to its Test."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from jobs.imports import places
from jobs.imports.engagements import MAIN_BRANCHES, default_engagement
from jobs.imports.upload import Upload
from models.assets import Asset, Organization
from models.changes import Actor, create_asset
from models.changes.door import lock_assets
from models.database import db, lock_name
from models.errors import Forbidden, NotFound, Refused
from models.scans import Engagement, Test
from models.users import User
from models.visibility import may_edit_organization, may_see

DEFAULT_ORGANIZATION = "Default"
DEFAULT_ENGAGEMENT = "main"


class Destination(NamedTuple):
    """As much of it as exists already."""

    asset_id: int | None = None
    engagement: Engagement | None = None
    test: Test | None = None


def find_destination(user: User | None, upload: Upload, *, reimport: bool) -> Destination:
    """Only reads, so that an upload that could never be stored is refused before its file is parsed."""
    if reimport and upload.test is not None:
        test = places.writable_test(user, upload.test, "test")
        return Destination(test.engagement.asset_id, test.engagement, test)
    if upload.engagement is not None:
        engagement = places.writable_engagement(user, upload.engagement, "engagement")
        return Destination(engagement.asset_id, engagement)
    if not upload.product_name:
        raise Refused(
            "Name the Asset in product_name, or give the id of an engagement or test.", "product_name"
        )
    asset_id = _asset_id(upload)
    if asset_id is None or not places.has_right(user, asset_id, may_see):
        if asset_id is None and upload.auto_create_context and _may_create_asset(user, upload):
            return Destination()
        if user is None or user.is_superuser:
            raise _missing("Asset", upload.product_name, "product_name")
        raise NotFound(
            f'There is no Asset "{upload.product_name}" that you may see or create.', "product_name"
        )
    if not places.has_right(user, asset_id):
        raise Forbidden("You may see this Asset but not import into it.", "product_name")
    return Destination(
        asset_id, places.engagement_named(asset_id, upload.engagement_name or DEFAULT_ENGAGEMENT)
    )


def lock_destination(user: User | None, upload: Upload, *, reimport: bool) -> Destination:
    """Looks again once it has the Asset's lock, since whoever held that may have deleted what was found."""
    locked, found = None, find_destination(user, upload, reimport=reimport)
    while found.asset_id not in (None, locked):
        lock_assets(Asset.id == (locked := found.asset_id))
        for row in filter(None, (found.engagement, found.test, found.test and found.test.engagement)):
            db.session.expire(row)
        found = find_destination(user, upload, reimport=reimport)
    return found


def ensure_asset(user: User | None, upload: Upload, actor: Actor) -> tuple[int, list[str]]:
    """Returns its id, and which of `organization` and `asset` it had to create.

    Inside the import's transaction. Names are locked from the top down, so no two uploads deadlock.
    """
    name = upload.product_type_name or DEFAULT_ORGANIZATION
    lock_name(f"organization {name}")
    lock_name(f"asset {upload.product_name}")
    if asset_id := find_destination(user, upload, reimport=False).asset_id:
        return asset_id, []
    existing = places.organization_named(name)
    organization = existing or places.save_organization(user, Organization(), {"name": name})
    asset_id = create_asset(actor, {"name": upload.product_name, "organization_id": organization.id})
    return asset_id, ["asset"] if existing else ["organization", "asset"]


class Target(NamedTuple):
    test: Test
    # The Tests whose series it continues, where `import-scan` is to close old Findings.
    earlier_test_ids: list[int]
    # The branch that the named Test follows, if the upload is of another one and so goes elsewhere.
    left_alone: str | None


def ensure_target(
    asset_id: int, found: Destination, upload: Upload, scan_type: str, *, reimport: bool
) -> Target:
    name, title = upload.engagement_name or DEFAULT_ENGAGEMENT, upload.test_title or None
    if not (found.engagement or upload.auto_create_context):
        raise _missing("Engagement", name, "engagement_name")
    engagement = found.engagement or places.ensure_engagement(asset_id, name)
    named = found.test or (_existing_test(engagement, upload, scan_type) if reimport else None)
    title = named.title if named else title
    earlier = {} if reimport else _tests_titled(engagement, scan_type, title)

    branch = _branch(upload.branch_tag)
    followed = _default_branch_among(asset_id, [named.branch_tag] if named else earlier.values())
    # A branch that is renamed from master to main is still the same one.
    is_renamed = branch == engagement.name and branch.lower() in MAIN_BRANCHES
    is_elsewhere = bool(branch and followed) and branch != followed and not is_renamed
    if is_elsewhere:
        if branch == engagement.name:
            title = f"{title} ({branch})" if title else branch
        engagement, named = places.ensure_engagement(asset_id, branch, is_temporary=True), None
        earlier = {} if reimport else _tests_titled(engagement, scan_type, title)
    # An upload with no tag is of the series' own branch.
    own_tag = None if is_elsewhere else followed or next(reversed(earlier.values()), None)
    test = named or places.ensure_test(engagement, scan_type, title, reuse=reimport, branch_tag=own_tag)
    return Target(
        test, list(earlier) if upload.close_old_findings else [], followed if is_elsewhere else None
    )


def _existing_test(engagement: Engagement, upload: Upload, scan_type: str) -> Test | None:
    """An upload that may create nothing, and gives no title, takes the latest Test whatever its title."""
    title = upload.test_title or None
    titled = [Test.title == title] if title or upload.auto_create_context else []
    test = places.latest_test(engagement.id, Test.scan_type == scan_type, *titled)
    if not (test or upload.auto_create_context):
        raise _missing(f"{scan_type} Test", title or engagement.name, "test_title")
    return test


def _tests_titled(engagement: Engagement, scan_type: str, title: str | None) -> dict[int, str | None]:
    """Their branch tags by their ids, oldest first."""
    tests = sa.select(Test.id, Test.branch_tag).filter_by(
        engagement_id=engagement.id, scan_type=scan_type, title=title
    )
    return dict(db.session.execute(tests.order_by(Test.id)).all())


def _default_branch_among(asset_id: int, tags: Iterable[str | None]) -> str | None:
    """The last of the tags that names the default branch."""
    if not (branches := [_branch(tag) for tag in tags if tag]):
        return None
    default = default_engagement(asset_id)
    names = (*MAIN_BRANCHES, *([default.name.lower()] if default else []))
    return next((branch for branch in reversed(branches) if branch.lower() in names), None)


def _branch(tag: str) -> str:
    """CI systems spell one branch in several ways."""
    return re.sub(r"^(?:refs/heads/|(?:refs/remotes/)?origin/)(?=.)", "", tag)


def _asset_id(upload: Upload) -> int | None:
    # By name alone: a rule may have moved it to another Organization than the one the pipeline names.
    return db.session.scalar(sa.select(Asset.id).where(Asset.name == upload.product_name))


def _may_create_asset(user: User | None, upload: Upload) -> bool:
    if user is None or user.is_superuser:
        return True
    named = Organization.name == (upload.product_type_name or DEFAULT_ORGANIZATION)
    return db.session.scalar(sa.select(Organization.id).where(named, may_edit_organization(user))) is not None


def _missing(label: str, name: str, field: str) -> Refused:
    return Refused(f'There is no {label} for "{name}". Send auto_create_context=true to create it.', field)
