"""Deletes in one transaction, under one Asset's lock: nobody sees a part of it, and other Assets carry on."""

from collections.abc import Iterator

import sqlalchemy as sa

from jobs.deleting.blockers import find_blockers, keep_blockers_away
from jobs.deleting.problems import rescue_problems
from jobs.deleting.quotes import erase_errors, erase_messages
from jobs.deleting.target import Counts, Level, Target, find_target
from jobs.imports.archiving import as_if_restored
from jobs.imports.engagements import make_default
from models.assets import Asset
from models.audit import audit
from models.bulk import table_of
from models.change_sets import ChangeRecord, ChangeSet
from models.changes import Actor, Door, open_door, removal
from models.changes.door import outdate_plans
from models.database import db
from models.errors import Conflict
from models.fields import ASSET, FINDING
from models.imports import Import
from models.items import read_chunks, select_items
from models.provenance import Cause
from models.runs import Run
from models.users import User

BATCH = 2000


def delete_for_good(user: User, level: Level, row_id: int, counted: Counts | None = None) -> Target:
    """With `counted`, only if that is still what goes."""
    target = find_target(user, level, row_id)
    # Not as the person, who decides nothing about the problems that remain.
    with open_door(Actor.system(f"{user.username} deleted {target}"), [target.asset_id]) as door:
        # Again under the lock, since someone else may have been deleting it.
        target = find_target(user, level, row_id)
        counts = target.counts()
        keep_blockers_away(target)
        if reasons := str(find_blockers(target)):
            raise Conflict(f"This {target.label} cannot be deleted yet. {reasons}")
        if counted not in (None, counts):
            raise Conflict(f"Nothing was deleted, because the numbers have moved since you saw {counted}.")
        outdate_plans(Asset.id == target.asset_id)
        if level == "asset":
            _delete_all_findings(target)
        else:
            _delete_some_findings(door, user, target)
        _delete_imports(target)
        _delete_places(target)
        erase_errors(FINDING)
        audit(user, "asset", f"Deleted {target} for good: {counts}.")
    return target


def _delete_all_findings(target: Target) -> None:
    """No problem remains, so Undo has no more use for the steps of the Asset's imports."""
    for ids in _finding_batches(target):
        erase_messages(FINDING, ids)
        removal.remove_findings(ids)
    connection, is_own = db.session.connection(), ChangeSet.asset_id == target.id
    of_own = ChangeRecord.change_set_id.in_(sa.select(ChangeSet.id).where(is_own))
    connection.execute(sa.delete(table_of(ChangeRecord)).where(of_own))
    connection.execute(sa.update(table_of(ChangeSet)).where(is_own).values(details={}))


def _delete_some_findings(door: Door, user: User, target: Target) -> None:
    test_ids = set(db.session.scalars(target.test_ids))
    with as_if_restored(door, target.asset_id):
        if successor := target.next_default():
            make_default(successor, user)
            # Nobody chose this one, so a new `main` may still take its place.
            successor.default_is_chosen = False
        for ids in _finding_batches(target):
            going = rescue_problems(door, target.asset_id, ids, test_ids)
            erase_messages(FINDING, going)
            door.remove(going)


def _finding_batches(target: Target) -> Iterator[list[int]]:
    for chunk in read_chunks(FINDING, select_items(FINDING, ()), target.findings, BATCH):
        yield [finding["id"] for finding in chunk]


def _delete_imports(target: Target) -> None:
    """Their warnings quote the reports, and a missing-scan rule would go on expecting their scan type."""
    connection, ids = db.session.connection(), sa.select(Import.id).where(target.imports)
    for table in map(table_of, (Run, Cause)):
        connection.execute(sa.update(table).where(table.c.import_id.in_(ids)).values(import_id=None))
    connection.execute(sa.delete(table_of(Import)).where(target.imports))


def _delete_places(target: Target) -> None:
    for test_id in db.session.scalars(target.test_ids).all():
        removal.remove_test(test_id)
    for engagement_id in db.session.scalars(target.engagement_ids).all():
        removal.remove_engagement(engagement_id)
    if target.level == "asset":
        erase_messages(ASSET, [target.id])
        removal.remove_asset(target.id)
        erase_errors(ASSET)
