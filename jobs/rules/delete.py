"""Deleting a rule. Its runs, and the timeline entries that they wrote, stay and keep its name."""

import sqlalchemy as sa

from jobs.rules.access import controlled_rule
from models.audit import audit
from models.database import db, wake, write
from models.deliveries import Delivery
from models.errors import Conflict
from models.rules import Rule
from models.runs import NO_RULE, UNDO, UNFINISHED, Run, RunStatus
from models.times import utc_now
from models.users import User


def delete_rule(user: User, rule_id: int) -> None:
    with write() as session:
        rule = controlled_rule(user, rule_id, lock=True)
        # First its runs, then the rule: a committing run holds its own row and needs the rule's next.
        _cancel_runs(rule_id)
        session.refresh(rule, with_for_update=True)
        _cancel_runs(rule_id)  # any that an event queued in between
        if held := session.scalar(sa.select(sa.func.count()).where(Delivery.rule_id == rule_id)):
            raise Conflict(
                f"This rule holds {held:,} {'delivery' if held == 1 else 'deliveries'}."
                " Delete the deliveries first, or keep the rule and disable it."
            )
        audit(user, "rule", f'Deleted rule {rule.id} "{rule.name}".')
        session.execute(sa.delete(Rule).where(Rule.id == rule_id))
        wake("runs", NO_RULE)


def _cancel_runs(rule_id: int) -> None:
    cancelled = {"status": RunStatus.CANCELLED, "finished": utc_now(), "error": "The rule was deleted."}
    own = (Run.rule_id == rule_id) & Run.status.in_(UNFINISHED)
    db.session.execute(sa.select(Run.id).where(own).order_by(Run.id).with_for_update(key_share=True))
    # An undo needs no rule, and goes on.
    db.session.execute(sa.update(Run).where(own, Run.trigger != UNDO).values(cancelled))
