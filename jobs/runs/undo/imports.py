"""Takes back what an import did besides changing Findings."""

from typing import Any

import sqlalchemy as sa

from jobs.imports.archiving import set_asset_archived
from jobs.imports.engagements import default_engagement, make_default, set_archived
from jobs.imports.footprint import Footprint
from models.assets import Asset, Organization
from models.audit import audit
from models.change_sets import ChangeSet
from models.changes import Actor, open_door
from models.changes.removal import remove_asset, remove_engagement, remove_test
from models.cycles import Cycle
from models.database import db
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
        _restore_test(footprint)
        _leave_cycles(record)
        db.session.flush()
        _archive_again(user, record, footprint)
    removed = _remove_empty_places(footprint)
    said = [f"It removed the {removed} that the import had created."] if removed else []
    audit(user, "asset", " ".join([f"Undid import {record.id}, which went to {footprint.place}.", *said]))
    return said


def _restore_test(footprint: Footprint) -> None:
    test = db.session.get_one(Test, footprint.test_id)
    for name, (before, after) in footprint.test_fields.items():
        if name == "tags":
            test.tags = tuple(tag for tag in test.tags if tag in before or tag not in after)
        elif getattr(test, name) == after:
            setattr(test, name, before)
    for key, earlier in footprint.series.items():
        series = db.session.get_one(Series, (test.id, key))
        if earlier:
            series.scanned, series.spared_findings = earlier
        else:
            db.session.delete(series)


def _leave_cycles(record: Import) -> None:
    """A group of scans that is still open waits for that scan again."""
    for cycle in db.session.scalars(
        sa.select(Cycle).where(Cycle.asset_id == record.asset_id).with_for_update()
    ):
        cycle.imports = {name: each for name, each in cycle.imports.items() if each != record.id}
        if not cycle.imports:
            db.session.delete(cycle)


def _archive_again(user: User, record: Import, footprint: Footprint) -> None:
    """What the import brought back from the archive returns there, unless another has come since."""
    later = (Import.asset_id == record.asset_id) & (Import.change_set_id > record.change_set_id)
    engagement = db.session.get_one(Engagement, footprint.engagement_id)
    is_idle = not _any_import(later & (Import.engagement_id == engagement.id))
    if "engagement" in footprint.restored and is_idle and not engagement.is_default:
        with open_door(_AGAIN, []) as door:
            set_archived(door, engagement, True)
    if "asset" in footprint.restored and not _any_import(later):
        with open_door(_AGAIN, []) as door:
            set_asset_archived(door, user, footprint.asset_id, True, how=" again by undoing an import")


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
        own = asset.organization_id
        remove_asset(asset.id)
        is_used = _any(Asset.organization_id == own) or _any(Grant.organization_id == own)
        if "organization" in made.created and not is_used and own == made.organization_id:
            db.session.execute(sa.delete(Organization).where(Organization.id == own))
        return "Test, Engagement and Asset"
    return "Test and Engagement"


def _any(where: Any) -> bool:
    return bool(db.session.scalar(sa.select(sa.exists().where(where))))


def _any_import(where: Clause) -> bool:
    return _any(where & (Import.status == ImportStatus.COMPLETED))
