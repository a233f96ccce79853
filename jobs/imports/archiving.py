"""Archiving a whole Asset. No problem spans two Assets, so no original has to move."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from models.assets import Asset
from models.audit import audit
from models.changes import Actor, Door, open_door
from models.changes.door import outdate_plans
from models.database import db
from models.fields import FINDING
from models.findings import Finding
from models.items import read_chunks, select_items
from models.scans import Engagement, Test
from models.users import User

BATCH = 5000
_IN_PASSING = Actor.system("An archived Asset was changed")


def set_asset_archived(
    door: Door, user: User | None, asset_id: int, archived: bool, *, how: str = ""
) -> None:
    """The caller has locked the Asset. `how` ends the sentence in the audit log."""
    is_change = _mark(door, asset_id, archived)
    door.change_set.setting(asset_id, "archived", archived != is_change, archived)
    if is_change:
        name = db.session.get_one(Asset, asset_id).name
        audit(user, "asset", f'{"Archived" if archived else "Restored"} the Asset "{name}"{how}.')


@contextmanager
def as_if_restored(door: Door, asset_id: int) -> Iterator[None]:
    """For settling problems, which passes over archived Findings and must come out right for a restore.

    Restoring and archiving again are change sets on either side of the door's, so that Undo sees the same.
    """
    with open_door(_IN_PASSING, []) as before:
        was_archived = _mark(before, asset_id, False)
    yield
    if was_archived:
        _ = door.change_set.id  # ids give the order, and one is only taken when it is first asked for
        with open_door(_IN_PASSING, []) as after:
            _mark(after, asset_id, True)


def _mark(door: Door, asset_id: int, archived: bool) -> bool:
    """Returns whether that is a change. The Findings of an Engagement that is archived itself stay so."""
    change = sa.update(Asset).where(Asset.id == asset_id, Asset.archived != archived)
    if db.session.scalar(change.values(archived=archived).returning(Asset.id)) is None:
        return False
    outdate_plans(Asset.id == asset_id)
    in_use = sa.select(Test.id).join(Engagement).where(Engagement.asset_id == asset_id, ~Engagement.archived)
    which = (Finding.asset_id == asset_id) & Finding.test_id.in_(in_use)
    for chunk in read_chunks(FINDING, select_items(FINDING, ()), which, BATCH):
        door.touch(FINDING, ["archived"], [(archived, finding["id"]) for finding in chunk])
    return True
