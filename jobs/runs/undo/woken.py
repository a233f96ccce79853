"""The runs that an undone change set woke, and that have not started yet."""

import sqlalchemy as sa

from jobs.nodes.scan_group import GROUP_CLOSED
from jobs.runs.undo.targets import Target
from models.changes.events import Event
from models.database import db
from models.runs import Run, RunStatus, move_run
from models.sql import as_filter
from models.users import User


def skip_woken_runs(user: User, target: Target) -> None:
    """Their news is no longer true, except that of a new problem, which another series may keep alive."""
    woken = Run.woken_by_id == target.change_set.id
    if target.imported:
        woken |= (Run.import_id == target.imported.id) & (Run.trigger != GROUP_CLOSED)
    is_stale = (Run.status == RunStatus.QUEUED) & (Run.trigger != Event.FINDING_CREATED)
    reason = f"{user.username} undid {target.name}, which had woken this run."
    for run_id in db.session.scalars(
        sa.select(Run.id).where(woken, as_filter(is_stale)).order_by(Run.id)
    ).all():
        move_run(run_id, RunStatus.QUEUED, RunStatus.SKIPPED, error=reason)
