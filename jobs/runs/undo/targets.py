"""What can be undone, and by whom."""

from typing import NamedTuple

import sqlalchemy as sa

from jobs.imports.footprint import Footprint
from jobs.imports.places import require_writer
from jobs.rules.access import controlled_rule, controls_run, visible_run
from models.change_sets import ChangeSet
from models.columns import LARGEST_ID
from models.database import db
from models.errors import Conflict, Forbidden, NotFound
from models.fields import FINDING
from models.imports import Import, ImportStatus, visible_import
from models.runs import UNDO, Run, RunStatus
from models.users import User


class Target(NamedTuple):
    """A change set, with the run or import that made it. With neither, it is a person's edit."""

    change_set: ChangeSet
    kind: str
    run: Run | None = None
    imported: Import | None = None

    @property
    def name(self) -> str:
        if self.run:
            return f"run #{self.run.id}"
        return f"import #{self.imported.id}" if self.imported else f"edit #{self.change_set.id}"

    @property
    def size(self) -> int:
        """About how many items it has."""
        if self.imported:
            return sum(self.imported.counts.values())
        return self.run.items_changed if self.run else int(self.change_set.details["items"])


def may_undo_edit(user: User, change_set: ChangeSet) -> bool:
    return change_set.is_edit and (user.is_superuser or user.id == change_set.by_id)


def undoable(user: User, change_set_id: int) -> Target:
    change_set = db.session.get(ChangeSet, min(change_set_id, LARGEST_ID), populate_existing=True)
    if change_set and change_set.is_edit:
        if not may_undo_edit(user, change_set):
            raise Forbidden("Only the person who made an edit, or a superuser, may undo it.")
        return _not_yet_undone(Target(change_set, change_set.details["kind"]))
    if change_set and change_set.by == "import":
        own = sa.select(Import.id).where(Import.change_set_id == change_set.id)
        return undoable_import(user, db.session.scalar(own) or 0)
    if change_set and (
        run_id := db.session.scalar(sa.select(Run.id).where(Run.change_set_id == change_set.id))
    ):
        return undoable_run(user, run_id)
    raise NotFound("There is no such change. A run's changes cannot be undone once it has been deleted.")


def undoable_run(user: User, run_id: int) -> Target:
    run = visible_run(user, run_id)
    if run.rule_id:
        controlled_rule(user, run.rule_id)
    if run.trigger == UNDO:
        raise Conflict(f"Run #{run.id} is itself an undo, which cannot be undone. Make its changes again.")
    if not controls_run(user, run):
        raise Forbidden("Its rule has been deleted. Only the run's owner or a superuser may undo it.")
    if run.status != RunStatus.SUCCESS:
        raise Conflict(f"Run #{run.id} has changed nothing: its status is {run.status}.")
    change_set = db.session.get(ChangeSet, run.change_set_id or 0, populate_existing=True)
    if change_set is None:
        raise Conflict(f"Run #{run.id} changed nothing and sent nothing.")
    return _not_yet_undone(Target(change_set, run.kind, run=run))


def undoable_import(user: User, import_id: int) -> Target:
    record = visible_import(user, import_id)
    if record.asset_id:
        require_writer(user, record.asset_id, "import")
    if record.status == ImportStatus.FAILED:
        raise Conflict(f"Import #{record.id} failed, so it changed nothing.")
    if record.change_set_id is None:
        raise Conflict(
            f"Import #{record.id} was stored by release 0.1.0, which kept no record to undo it from."
            " A superuser can delete its Test."
        )
    change_set = db.session.get_one(ChangeSet, record.change_set_id, populate_existing=True)
    target = _not_yet_undone(Target(change_set, FINDING.name, imported=record))
    if record.test_id is None:
        raise Conflict(f"The Test of import #{record.id} has been deleted.")
    if later := _later_import(record, Footprint.of(change_set)):
        raise Conflict(
            f"Only the latest import of a series can be undone. Undo import #{later} first, which came after"
            f" #{record.id}."
        )
    return target


def _later_import(record: Import, footprint: Footprint) -> int | None:
    later = sa.select(Import.id, ChangeSet).join(ChangeSet, ChangeSet.id == Import.change_set_id)
    later = later.where(
        Import.asset_id == record.asset_id,
        Import.scan_type == record.scan_type,
        Import.engagement_id == record.engagement_id,
        Import.status == ImportStatus.COMPLETED,
        ChangeSet.id > record.change_set_id,
    )
    for import_id, change_set in db.session.execute(later.order_by(ChangeSet.id.desc())):
        if Footprint.of(change_set).shares_a_series_with(footprint):
            return import_id
    return None


def _not_yet_undone(target: Target) -> Target:
    if target.change_set.is_undone:
        raise Conflict(f"{target.name.capitalize()} has been undone already.")
    return target
