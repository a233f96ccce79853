"""Cancelling runs. A running one notices at its next heartbeat, and can no longer commit."""

from collections.abc import Collection

import sqlalchemy as sa

from jobs.rules.access import controlled_rule, controls_run, visible_run
from models.database import db, wake, write
from models.errors import Conflict
from models.runs import NO_RULE, UNFINISHED, Run, RunStatus
from models.sql import Clause, among
from models.times import utc_now
from models.users import User


def cancel_run(user: User, run_id: int) -> None:
    with write():
        run = visible_run(user, run_id)
        if run.rule_id or not controls_run(user, run):
            controlled_rule(user, run.rule_id)
        if not _cancel(user, Run.id == run_id):
            raise Conflict(
                "This run has finished, or has started to commit, so it can no longer be cancelled."
            )
        wake("runs", run.rule_id or NO_RULE)


def cancel_queue(user: User, rule_id: int, only: Collection[int] | None = None) -> int:
    """Cancels a rule's waiting and running runs, and returns how many there were.

    `only` names the runs that a dialog counted. A busy queue never holds still for a count to be confirmed.
    """
    with write():
        of_rule = Run.rule_id == controlled_rule(user, rule_id).id
        if only is None:
            return _cancel(user, of_rule)
        if cancelled := _cancel(user, of_rule & among(Run.id, only)):
            return cancelled
        raise Conflict("The runs that were counted have all ended, so nothing was cancelled.")


def _cancel(user: User, which: Clause) -> int:
    cancelled = {
        "status": RunStatus.CANCELLED,
        "finished": utc_now(),
        "error": f"Cancelled by {user.username}.",
    }
    change = sa.update(Run).where(which, Run.status.in_(UNFINISHED)).values(cancelled).returning(Run.id)
    return len(db.session.scalars(change).all())
