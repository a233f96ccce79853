"""An Asset's default Engagement, and archiving one. Either may move the originals of its problems."""

from datetime import timedelta
from functools import partial

import sqlalchemy as sa

from jobs.batches import batches
from jobs.imports.archiving import as_if_restored
from jobs.imports.problems import decisions
from jobs.imports.problems.reading import read_problems
from jobs.imports.problems.settling import Occasion
from jobs.imports.problems.writing import ProblemWriter, record_occasion
from models.assets import Asset
from models.audit import audit
from models.changes import Actor, Door, open_door
from models.changes.door import outdate_plans
from models.changes.status import STATUS_FIELDS
from models.database import db
from models.errors import Conflict
from models.fields import FINDING
from models.findings import Finding
from models.items import read_chunks, select_items
from models.scans import Engagement, Test
from models.sql import Clause
from models.times import utc_now
from models.users import User

MAIN_BRANCHES = ("main", "master")
# For this long after an Asset is created, its main branch takes over from whichever Engagement came first.
SETTLING_IN = timedelta(days=30)
BATCH = 2000


def default_engagement(asset_id: int) -> Engagement | None:
    return db.session.scalar(
        sa.select(Engagement).where(Engagement.asset_id == asset_id, Engagement.is_default)
    )


def is_due_to_be_default(engagement: Engagement) -> bool:
    """For one that has just been created or renamed."""
    current = default_engagement(engagement.asset_id)
    if current is None:
        return True
    is_final = current.default_is_chosen or current.name.lower() in MAIN_BRANCHES
    is_main = engagement.name.lower() in MAIN_BRANCHES and not (
        engagement.is_temporary or engagement.archived
    )
    created = db.session.scalars(sa.select(Asset.created).where(Asset.id == engagement.asset_id)).one()
    return is_main and not is_final and utc_now() - created <= SETTLING_IN


def make_default(engagement: Engagement, user: User | None = None) -> None:
    """Chosen by `user`, or with none by its name. It lapses no decision and wakes no rule."""
    actor = Actor.system(
        f"{user.username} changed the default Engagement" if user else "The default Engagement changed"
    )
    with open_door(actor, [engagement.asset_id]) as door, as_if_restored(door, engagement.asset_id):
        former = default_engagement(engagement.asset_id)
        if former and former is not engagement:
            former.is_default = former.default_is_chosen = False
            db.session.flush()
        engagement.is_default, engagement.default_is_chosen = True, user is not None
        engagement.is_temporary = False
        set_archived(door, engagement, False)
        db.session.flush()
        if former and former is not engagement:
            outdate_plans(Asset.id == engagement.asset_id)
            # An Engagement that was the default only for having come first was a branch all along.
            was_in_default = _of(former) if user else Finding.reached_default.is_not(None)
            _mark_decisions(door, (Finding.asset_id == engagement.asset_id) & was_in_default, bool(user))
            _settle(door, engagement.asset_id, _of(engagement) & Finding.duplicate_of_id.is_not(None))
            if user:
                audit(
                    user,
                    "asset",
                    f'Made "{engagement.name}" the default Engagement of "{engagement.asset.name}".',
                )


def set_archived(door: Door, engagement: Engagement, archived: bool) -> None:
    """A problem that is open in another Engagement moves there, so that archiving does not hide it."""
    note = partial(
        door.change_set.setting, engagement.asset_id, f"archived {engagement.id}", engagement.archived
    )
    if engagement.archived == archived:
        note(archived)
        return
    if engagement.is_default and archived:
        raise Conflict("The default Engagement cannot be archived. Make another one the default first.")
    with as_if_restored(door, engagement.asset_id):
        note(archived)
        engagement.archived = archived
        outdate_plans(Asset.id == engagement.asset_id)
        ids = db.session.scalars(sa.select(Finding.id).where(_of(engagement))).all()
        door.touch(FINDING, ["archived"], [(archived, finding_id) for finding_id in ids])
        duplicates = sa.orm.aliased(Finding)
        has_duplicates = sa.exists().where(duplicates.duplicate_of_id == Finding.id)
        _settle(
            door,
            engagement.asset_id,
            _of(engagement) & (has_duplicates | Finding.duplicate_of_id.is_not(None)),
        )


def _of(engagement: Engagement) -> Clause:
    return Finding.test_id.in_(sa.select(Test.id).where(Test.engagement_id == engagement.id))


def _mark_decisions(door: Door, which: Clause, are_from_default: bool) -> None:
    query = select_items(FINDING, ["decided", *STATUS_FIELDS])
    for findings in read_chunks(FINDING, query, which & ~Finding.duplicate, BATCH):
        for finding in findings:
            decisions.mark_as_from_default(finding, is_so=are_from_default)
        rows = [(each["decided"], door.now if are_from_default else None, each["id"]) for each in findings]
        door.touch(FINDING, ["decided", "reached_default"], rows)


def _settle(door: Door, asset_id: int, which: Clause) -> None:
    # Not the person's record: they have decided nothing about these Findings.
    by = Actor.system("A change of Engagement").decision(door.now)
    occasion = Occasion(by, door.now, is_import=False)
    record_occasion(door, asset_id, occasion)
    original_id = sa.func.coalesce(Finding.duplicate_of_id, Finding.id)
    ids = db.session.scalars(sa.select(original_id).where(which).distinct()).all()
    for batch in batches(ids, BATCH):
        writer = ProblemWriter(door, occasion, wake_rules=False)
        for finding_id, problem in read_problems(batch).items():
            if problem[0]["id"] == finding_id:
                writer.remember(problem)
                writer.settle(problem, problem[:1])
        writer.finish()
