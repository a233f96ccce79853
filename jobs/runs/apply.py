"""Applies a plan in one short transaction, planning again if what it read has changed since."""

from collections.abc import Callable

import sqlalchemy as sa

from jobs.deliveries.record import record_sends
from jobs.engine.outcome import Plan, Row
from jobs.engine.plan import Stopped
from jobs.runs.heartbeat import Heartbeat
from models.assets import Asset
from models.bulk import insert_rows, table_of
from models.changes import Actor, Door, open_door
from models.changes.door import lock_assets
from models.database import db, is_sqlite, write
from models.runs import Run, RunItem, RunStatus, TraceRow, move_run
from models.sql import among
from models.visibility import may_edit, may_see

# After this many plans under the lock that reached for more Assets, it locks them all.
_WIDENINGS = 2


def plan_and_apply(run: Run, heartbeat: Heartbeat, make_plan: Callable[[bool], Plan]) -> Plan:
    """Returns the plan that was applied or that failed. `make_plan` is told whether locks are held."""
    plan = make_plan(False)
    may_plan_unlocked, widenings = plan.calls_out, 0
    wanted: set[int] = set()
    while not plan.failure:
        wanted |= plan.asset_ids
        holds_all = is_sqlite() or widenings >= _WIDENINGS
        with write():
            lock_assets(sa.true() if holds_all else among(Asset.id, wanted))
            keep_from_ending(run)
            is_current = _is_current(run, plan)
            if not is_current and not may_plan_unlocked:
                plan = make_plan(True)
                # Taking more locks now would break their order, so that needs a new transaction.
                is_current = not plan.failure and (holds_all or plan.asset_ids <= wanted)
                widenings += 1
            if is_current:
                _apply(run, plan, heartbeat)
                return plan
        if may_plan_unlocked:
            plan, may_plan_unlocked = make_plan(False), False
    return plan


def keep_from_ending(run: Run) -> None:
    """From here on it cannot be cancelled or abandoned; if it already was, it must not commit."""
    db.session.refresh(run, with_for_update={"key_share": True})
    if run.status != RunStatus.RUNNING:
        raise Stopped("The run was ended from outside.")


def _is_current(run: Run, plan: Plan) -> bool:
    owner, model = run.owner, plan.kind.model
    if owner is None or not owner.is_active:
        return False
    if not plan.assets_read:
        return True
    assets = sa.select(Asset.id, Asset.version, may_edit(owner, Asset.id))
    now = db.session.execute(assets.where(among(Asset.id, plan.asset_ids), may_see(owner, Asset.id))).all()
    if plan.assets_read != {(asset_id, version) for asset_id, version, _ in now}:
        return False
    if not plan.assets_edited <= {asset_id for asset_id, _, editable in now if editable}:
        return False
    # Versions only ever rise, so an equal sum means that each is equal.
    version_sum = sa.select(sa.func.coalesce(sa.func.sum(model.version), 0))
    return all(
        db.session.scalar(version_sum.where(among(model.id, batch.relied_on))) == batch.version_sum
        for batch in plan.batches
    )


def _apply(run: Run, plan: Plan, heartbeat: Heartbeat) -> None:
    with open_door(Actor.of_run(run), []) as door:
        _send_through(door, run, plan, heartbeat)
        # Undoing a run that only sent something skips what has not gone out yet.
        change_set_id = door.change_set.id if plan.sends else door.change_set.id_if_any
    store_trace(run.id, plan.trace)
    move_run(
        run.id,
        RunStatus.RUNNING,
        RunStatus.SUCCESS,
        items_changed=plan.items_changed,
        items_left_alone=plan.items_entered - plan.items_changed,
        scope=plan.swept,
        truncated=plan.truncated,
        notice=plan.notice,
        change_set_id=change_set_id,
        cuts=list(door.events.cuts.values()),
    )


def _send_through(door: Door, run: Run, plan: Plan, heartbeat: Heartbeat) -> None:
    applied = 0
    for batch in plan.batches:
        applied += door.change(plan.kind, batch.changes)
        insert_rows(
            table_of(RunItem), ("run_id", "item_id"), [(run.id, item_id) for item_id in batch.entered]
        )
        heartbeat.applying(applied, plan.items_changed)
    if plan.sends:
        record_sends(door, run, plan.sends)


def store_trace(run_id: int, trace: list[Row]) -> None:
    if trace:
        rows = [vars(row) | {"run_id": run_id, "summary": dict(row.summary)} for row in trace]
        db.session.execute(sa.insert(table_of(TraceRow)), rows)
