"""Runs that a person starts. Each is a queued row, which a worker then claims."""

from typing import Any

import sqlalchemy as sa

from jobs.nodes import NODES, Graph
from jobs.nodes.event_triggers import ALL_EXISTING, OnEvent
from jobs.rules.access import controlled_rule, controls_run, visible_run
from models.database import db, lock_name, write
from models.errors import Conflict, Refused
from models.follow_ups import follow_up_of
from models.rules import Rule
from models.runs import MANUAL, UNDO, Retry, Run, RunStatus, first_attempt, queue_run
from models.users import User


def no_run_now(rule: Rule) -> str | None:
    """Why Run Now does not exist for this rule, if it does not."""
    return getattr(NODES.get(rule.trigger_type), "no_run_now", None)


def run_now(user: User, rule_id: int) -> int:
    with write():
        return queue_by_hand(controlled_rule(user, rule_id, lock=True), user.id)


def queue_by_hand(rule: Rule, user_id: int | None) -> int:
    """Returns the id of the run, or of the first where the trigger makes several. Checks no rights."""
    with write():
        if reason := no_run_now(rule):
            raise Refused(reason)
        # A graph that has gone bad still gets its run, which fails and says why.
        trigger = Graph(rule.graph).trigger
        inputs = trigger.inputs_by_hand(rule) if trigger else [{}]
        return min(
            queue_run(rule, MANUAL, by_hand=True, triggered_by_id=user_id, input=given) for given in inputs
        )


def apply_to_all_existing(user: User, rule_id: int) -> int:
    with write():
        rule = controlled_rule(user, rule_id, lock=True)
        if not isinstance(Graph(rule.graph).trigger, OnEvent):
            raise Refused(
                "Only a rule that listens for Finding or Asset events can be applied to all existing."
            )
        return queue_run(rule, MANUAL, by_hand=True, triggered_by_id=user.id, input=ALL_EXISTING)


def retry(user: User, run_id: int, *, ignore_guard: bool = False) -> int:
    """Runs the rule as it now stands on the failed run's input. `ignore_guard` is "Run anyway"."""
    with write():
        run = visible_run(user, run_id)
        rule = None
        if run.trigger == UNDO and not run.rule_id and controls_run(user, run):
            lock_name("undo")
        else:
            rule = controlled_rule(user, run.rule_id, lock=True)
        if run.status != RunStatus.ERROR:
            raise Conflict(
                f"Only a run that ended in error can be retried; this one's status is {run.status}."
            )
        # Under the rule's lock, so the second of two people who press at once finds the first one's retry.
        if (attempt := follow_up_of(run).attempt) and attempt.forbids_retry:
            outcome = "has succeeded" if attempt.status == RunStatus.SUCCESS else f"is {attempt.status}"
            raise Conflict(f"This run has been retried already: run #{attempt.run_id} {outcome}.")
        if ignore_guard and run.would_change is None:
            raise Conflict("The change guard did not stop this run.")
        if ignore_guard and rule and run.version.graph != rule.graph:
            raise Conflict("The rule's graph has changed since the guard counted. Retry it to count again.")
        # An undo runs as whoever asks for it, on what there is to undo now.
        runs_as = (
            {"owner_id": user.id, "input": run.input | {"expected": None}} if run.trigger == UNDO else {}
        )
        return queue_again(
            run, rule, by_hand=True, triggered_by_id=user.id, ignore_guard=ignore_guard, **runs_as
        )


def queue_again(run: Run, rule: Rule | None, **columns: Any) -> int:
    """The same input at the same place in the same cascade, linked to the earlier run."""
    kept = ["input", "triggered_by_id", "depth", "chain", "source_run_id", "import_id"]
    if run.trigger == UNDO:
        kept += [
            "undoes_run_id",
            "undoes_change_set_id",
            "version_id",
            "kind",
            "owner_id",
            "mode",
            "rule_name",
        ]
    run_id = queue_run(
        rule, run.trigger, retry_of_id=run.id, **{name: getattr(run, name) for name in kept} | columns
    )
    db.session.execute(sa.insert(Retry).values(run_id=run_id, first_run_id=first_attempt(run.id)))
    return run_id
