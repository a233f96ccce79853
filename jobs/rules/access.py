"""Who may see, change and run a rule."""

import sqlalchemy as sa

from models.columns import LARGEST_ID
from models.database import db
from models.errors import Conflict, Forbidden, NotFound, suggestion
from models.rules import Rule
from models.runs import UNDO, Run
from models.users import User


def require_rule_view(user: User) -> None:
    if not user.may_view_rules:
        raise Forbidden("You need the Rule View permission to see rules, runs and deliveries.")


def require_rule_edit(user: User) -> None:
    if not user.may_edit_rules:
        raise Forbidden("You need the Rule Edit permission to write or run rules.")


def controls(user: User, rule: Rule | None) -> bool:
    """Whether the user may change the rule, press Run Now, and cancel, retry or undo its runs."""
    return rule is not None and (user.is_superuser or (user.rule_edit and rule.owner_id == user.id))


def controls_run(user: User, run: Run) -> bool:
    """Whether the user may cancel, retry or undo it. A run that has no rule is its owner's."""
    if run.rule:
        return controls(user, run.rule)
    return user.is_superuser or (run.owner_id == user.id and (user.rule_edit or run.trigger == UNDO))


def visible_rule(user: User, rule_id: int, *, lock: bool = False) -> Rule:
    require_rule_view(user)
    # A lock that lets others go on inserting rows that refer to the rule.
    rule = db.session.get(
        Rule, min(rule_id, LARGEST_ID), with_for_update={"key_share": True} if lock else None
    )
    if rule is None:
        raise NotFound("There is no such rule.")
    return rule


def controlled_rule(user: User, rule_id: int | None, *, lock: bool = False) -> Rule:
    if rule_id is None:
        raise NotFound("This run's rule has been deleted.")
    rule = visible_rule(user, rule_id, lock=lock)
    require_rule_edit(user)
    if not controls(user, rule):
        raise Forbidden("Only the rule's owner or a superuser may do that. You can take the rule over.")
    return rule


def visible_run(user: User, run_id: int) -> Run:
    """Anyone may follow an undo that they asked for."""
    run = db.session.get(Run, min(run_id, LARGEST_ID))
    if not (run and run.trigger == UNDO and run.owner_id == user.id):
        require_rule_view(user)
    if run is None:
        raise NotFound("There is no such run. It may have been deleted or pruned.")
    return run


def rule_called(id_or_name: str) -> Rule:
    """For the command line, which needs no permission."""
    is_id = id_or_name.isascii() and id_or_name.isdigit()
    if is_id and (rule := db.session.get(Rule, min(int(id_or_name), LARGEST_ID))):
        return rule
    named = db.session.scalars(sa.select(Rule).where(Rule.name == id_or_name).order_by(Rule.id)).all()
    if not named:
        names = db.session.scalars(sa.select(Rule.name))
        raise NotFound(f'There is no rule "{id_or_name}".{suggestion(id_or_name, names)}')
    if len(named) > 1:
        ids = ", ".join(str(rule.id) for rule in named)
        raise Conflict(f'Several rules are named "{id_or_name}": give one of the ids {ids}.')
    return named[0]
