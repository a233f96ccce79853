"""Asking for runs, an edit or an import to be undone. An undo is a run of its own."""

from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from jobs.rules.save import update_rule
from jobs.runs.undo.targets import Target, undoable, undoable_import, undoable_run
from models.audit import audit
from models.database import db, lock_name, write
from models.errors import Conflict, Refused
from models.rules import Mode, RuleVersion
from models.runs import UNDO, UNFINISHED, Run, queue_run
from models.users import User

MOST_RUNS = 100


def newest_first(targets: Iterable[Target]) -> list[Target]:
    """By when they committed, which for runs of different rules is not the order of the runs' ids."""
    return sorted(targets, key=lambda target: target.change_set.id, reverse=True)


def distinct_ids(run_ids: Iterable[int]) -> list[int]:
    ids = sorted(set(run_ids))
    if not 1 <= len(ids) <= MOST_RUNS:
        raise Refused(f"Choose 1 to {MOST_RUNS} runs to undo.")
    return ids


def undo_runs(user: User, run_ids: Iterable[int]) -> int:
    with write():
        return undo(user, [undoable_run(user, each).change_set.id for each in distinct_ids(run_ids)])


def undo_edit(user: User, change_set_id: int) -> int:
    return undo(user, [change_set_id])


def undo_import(user: User, import_id: int, remove_decided: bool = False) -> int:
    with write():
        return undo(user, [undoable_import(user, import_id).change_set.id], remove_decided=remove_decided)


def undo(
    user: User,
    change_set_ids: Iterable[int],
    *,
    disable_rule_ids: Collection[int] = (),
    remove_decided: bool = False,
    expected: int | None = None,
) -> int:
    """Queues the undo of the newest, and returns its id. Each undo queues the next when it commits.

    Without `remove_decided`, an import's Finding stays if a person has decided on it or it has a ticket.
    `expected` is the number of items that the user was told would change. Any other stops the undo.
    """
    with write():
        lock_name("undo")
        first, *others = targets = newest_first(undoable(user, each) for each in distinct_ids(change_set_ids))
        for target in targets:
            if waiting_undo(target.change_set.id):
                raise Conflict(f"{target.name.capitalize()} is being undone already.")
        for rule_id in sorted(disable_rule_ids):
            update_rule(user, rule_id, {"enabled": False})
        audit(
            user,
            "rule" if first.run else "asset",
            f"Asked to undo {', '.join(target.name for target in targets)}.",
        )
        then = [each.change_set.id for each in others]
        return queue_undo(user, first, {"then": then, "remove_decided": remove_decided, "expected": expected})


def waiting_undo(change_set_id: int) -> int | None:
    waiting = sa.select(Run.id).where(Run.undoes_change_set_id == change_set_id, Run.status.in_(UNFINISHED))
    return db.session.scalar(waiting)


def queue_undo(user: User, target: Target, given: dict[str, Any]) -> int:
    """It runs with the access of whoever asked. The undo of a run shows that run's graph."""
    name = "Undo of an import" if target.imported else "Undo of an edit"
    columns: dict[str, Any] = {"mode": Mode.LIVE, "rule_name": name}
    if run := target.run:
        columns = {"undoes_run_id": run.id, "version_id": run.version_id}
        columns |= {} if run.rule else {"mode": run.mode, "rule_name": run.rule_name}
    else:
        given = given | {"name": target.name}
        columns["version_id"] = _empty_graph(user, name)
    return queue_run(
        run.rule if run else None,
        UNDO,
        by_hand=True,
        triggered_by_id=user.id,
        owner_id=user.id,
        undoes_change_set_id=target.change_set.id,
        kind=target.kind,
        input=given,
        **columns,
    )


def _empty_graph(user: User, name: str) -> int:
    version = RuleVersion(name=name, number=1, graph={"nodes": [], "edges": []}, saved_by=user.username)
    db.session.add(version)
    db.session.flush()
    return version.id
