"""Archives the Engagements that were made for other branches' uploads, once those have stopped."""

from datetime import timedelta

import sqlalchemy as sa

from jobs.imports.engagements import set_archived
from jobs.upkeep import Task
from models.assets import Asset
from models.changes import Actor, open_door
from models.database import db, end_read
from models.imports import Import, ImportStatus
from models.scans import Engagement
from models.times import utc_now

IDLE_FOR = timedelta(days=30)


def archive_idle() -> int:
    since = utc_now() - IDLE_FOR
    was_used = sa.exists().where(
        Import.asset_id == Engagement.asset_id,
        Import.engagement_id == Engagement.id,
        Import.status == ImportStatus.COMPLETED,
        Import.finished > since,
    )
    in_sight = ~Engagement.archived & Engagement.asset.has(~Asset.archived)
    idle = sa.select(Engagement).where(
        Engagement.is_temporary, in_sight, Engagement.created <= since, ~was_used
    )
    archived = 0
    for found_id, asset_id in db.session.execute(
        idle.with_only_columns(Engagement.id, Engagement.asset_id)
    ).all():
        with open_door(Actor.system("An idle branch was archived"), [asset_id]) as door:
            # Asked again under the lock, since an upload may have come in between.
            if engagement := db.session.scalar(idle.where(Engagement.id == found_id)):
                set_archived(door, engagement, True)
                archived += 1
    end_read()
    return archived


task = Task(archive_idle, every=timedelta(hours=6), slow=True)
