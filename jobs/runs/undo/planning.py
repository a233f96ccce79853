"""The plan of an undo, which is then applied like any other."""

from contextlib import ExitStack
from functools import partial
from time import perf_counter

from jobs.deliveries.manage import skip_pending
from jobs.engine.outcome import Failure, Plan, Row
from jobs.nodes import Graph
from jobs.rules.access import controls
from jobs.runs.inquiries import Progress
from jobs.runs.undo.start import queue_undo
from jobs.runs.undo.walk import Chunk, walk
from models.database import db
from models.fields import KINDS
from models.runs import Run
from models.users import User


def plan_undo(run: Run, user: User, progress: Progress) -> Plan:
    plan = Plan(KINDS[run.kind])
    undone = db.session.get(Run, run.undoes_run_id or 0)
    if undone is None or not controls(user, run.rule):
        gone = "The run to undo has been deleted, and the record of its changes with it."
        plan.failure = Failure(f"{user.username} may no longer run this rule." if undone else gone)
        return plan
    nodes = Graph(undone.version.graph).nodes.values()
    rows = {
        placed.id: Row(order, placed.id, placed.type, placed.name, {})
        for order, placed in enumerate(nodes, 1)
    }
    plan.trace = list(rows.values())
    done, changed_since, began = 0, 0, perf_counter()
    with ExitStack() as on_error:
        on_error.callback(plan.close)
        for chunk in walk(user, plan.kind, [undone]):
            _add(plan, rows, chunk)
            done += len(chunk.ids)
            changed_since += len({stay.item["id"] for stay in chunk.stays})
            progress(done, undone.items_changed)
        plan.end_batch()
        on_error.pop_all()
    worked = [row for row in plan.trace if row.items_in]
    for row in worked:
        row.status, row.seconds = "success", (perf_counter() - began) / len(worked)
    plan.items_entered = done
    if changed_since:
        items = plan.kind.plural if changed_since > 1 else plan.kind.label
        plan.notice = f"On {changed_since:,} {items}, what had changed again since was left as it is."
    plan.on_apply += [
        partial(_skip_deliveries, undone.id, user),
        partial(_queue_the_next, user, run.input.get("then", [])),
    ]
    return plan


def _add(plan: Plan, rows: dict[str, Row], chunk: Chunk) -> None:
    counts = [(node_id, "not_permitted", items) for node_id, items in chunk.not_permitted.items()]
    counts += [(stay.node.id, "changed_since", 1) for stay in chunk.stays]
    changed: set[int] = set()
    for changes, items in chunk.changes:
        assert changes.node is not None
        plan.change(changes, items)
        changed.update(changes.ids)
        counts.append((changes.node.id, "put_back", len(items)))
    for node_id, counter, number in counts:
        rows[node_id].summary[counter] += number
        rows[node_id].items_in += number
    # Only those left alone need listing: provenance lists the others.
    plan.end_chunk(set(chunk.ids) - changed)


def _skip_deliveries(run_id: int, user: User) -> None:
    skip_pending(run_id, f"{user.username} undid the run before this was sent.")


def _queue_the_next(user: User, run_ids: list[int]) -> None:
    for position, run_id in enumerate(run_ids, 1):
        if (run := db.session.get(Run, run_id)) and run.rule:
            queue_undo(user, run, run_ids[position:])
            return
