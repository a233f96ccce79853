"""Takes back what an import did besides changing Findings."""

from typing import Any

import sqlalchemy as sa

from jobs.imports.archiving import set_asset_archived
from jobs.imports.engagements import default_engagement, make_default, set_archived
from jobs.imports.footprint import Footprint
from jobs.imports.triggers import leave_cycles
from models.assets import Asset, Organization
from models.audit import audit
from models.change_sets import ChangeSet
from models.changes import Actor, open_door
from models.changes.removal import remove_asset, remove_engagement, remove_test
from models.database import db, lock_name
from models.findings import Finding
from models.imports import Import, ImportStatus
from models.scans import Engagement, Series, Test
from models.sql import Clause
from models.users import Grant, User

_AGAIN = Actor.system("An import was undone")


def undo_footprint(user: User, record: Import, change_set: ChangeSet) -> list[str]:
    """Its Findings have been dealt with. Returns what the run is to say, which names no Asset."""
    footprint = Footprint.of(change_set)
    if record.status != ImportStatus.UNDONE:
        record.status = ImportStatus.UNDONE
        db.session.flush()
        _restore_series(footprint)
        _restore_settings(user, change_set, footprint)
        leave_cycles(record)
    removed = _remove_empty_places(footprint)
    said = [f"It removed the {removed} that the import had created."] if removed else []
    audit(user, "asset", " ".join([f"Undid import {record.id}, which went to {footprint.place}.", *said]))
    return said


def _restore_series(footprint: Footprint) -> None:
    for key, earlier in footprint.series.items():
        series = db.session.get_one(Series, (footprint.test_id, key))
        if earlier:
            series.scanned, series.spared_findings = earlier
        else:
            db.session.delete(series)


def _restore_settings(user: User, change_set: ChangeSet, footprint: Footprint) -> None:
    """The Test's tags and build, and whether the Engagement and the Asset are archived."""
    test = db.session.get_one(Test, footprint.test_id)
    for key, (given, value) in _settings_without_undone(change_set).items():
        kind, _, name = (*key.split(" ", 2), "", "")[:3]
        if kind == "field" and getattr(test, name) == given:
            setattr(test, name, value)
        elif kind == "tag":
            test.tags = tuple(tag for tag in test.tags if tag.lower() != name)
        elif kind == "archived":
            with open_door(_AGAIN, []) as door:
                if key == "archived":
                    set_asset_archived(
                        door, user, footprint.asset_id, True, how=" again by undoing an import"
                    )
                elif not test.engagement.is_default:
                    set_archived(door, test.engagement, True)


def _settings_without_undone(change_set: ChangeSet) -> dict[str, tuple[Any, Any]]:
    """Each that only undone change sets have given its value: that value, and the one from before them."""
    open_keys = set(change_set.details["settings"])
    found: dict[str, tuple[Any, Any]] = {}
    of_asset = sa.select(ChangeSet.undone, ChangeSet.details).where(ChangeSet.asset_id == change_set.asset_id)
    for undone, details in db.session.execute(of_asset.order_by(ChangeSet.id.desc())).all():
        for key, (before, after) in details.get("settings", {}).items():
            given, value = found.get(key, (after, after))
            # Where the values do not meet, someone has edited it in between.
            if key in open_keys and undone and value == after:
                found[key] = given, before
            else:
                open_keys.discard(key)
    return {key: pair for key, pair in found.items() if pair[0] != pair[1]}


def _remove_empty_places(footprint: Footprint) -> str | None:
    """Each goes if it is empty, and an import that is undone created it. Returns which ones went."""
    undone = sa.select(ChangeSet).where(ChangeSet.asset_id == footprint.asset_id, ChangeSet.by == "import")
    footprints = [
        Footprint.of(each) for each in db.session.scalars(undone.where(ChangeSet.undone.is_not(None)))
    ]

    def creator(place: str, id_name: str) -> Footprint | None:
        own = (each for each in footprints if getattr(each, id_name) == getattr(footprint, id_name))
        return next((each for each in own if place in each.created), None)

    test = db.session.get_one(Test, footprint.test_id)
    engagement, asset = test.engagement, test.engagement.asset
    of_test = (Import.asset_id == asset.id) & (Import.test_id == test.id)
    if not creator("test", "test_id") or _any(Finding.test_id == test.id) or _any_import(of_test):
        return None
    remove_test(test.id)
    if not (made := creator("engagement", "engagement_id")) or _any(Test.engagement_id == engagement.id):
        return "Test"
    remove_engagement(engagement.id)
    others = sa.select(Engagement).where(Engagement.asset_id == asset.id)
    order = (Engagement.id != (made.former_default_id or 0), Engagement.archived, Engagement.id)
    if heir := db.session.scalar(others.order_by(*order).limit(1)):
        if not default_engagement(asset.id):
            make_default(heir)
    elif made := creator("asset", "asset_id"):
        organization = asset.organization
        remove_asset(asset.id)
        if "organization" in made.created and organization.id == made.organization_id:
            _remove_if_unused(organization)
        return "Test, Engagement and Asset"
    return "Test and Engagement"


def _remove_if_unused(organization: Organization) -> None:
    # An upload that is creating an Asset in it holds this lock.
    lock_name(f"organization {organization.name}")
    if not (_any(Asset.organization_id == organization.id) or _any(Grant.organization_id == organization.id)):
        db.session.delete(organization)


def _any(where: Any) -> bool:
    return bool(db.session.scalar(sa.select(sa.exists().where(where))))


def _any_import(where: Clause) -> bool:
    return _any(where & (Import.status == ImportStatus.COMPLETED))
