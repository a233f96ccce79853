"""Carries out an undo, in one transaction.

It is worked out under its Assets' locks, and not planned beforehand as a rule's run is: a replay also relies
on what changes no item's version, such as a new duplicate.
"""

from dataclasses import replace
from time import perf_counter

import sqlalchemy as sa
from pyroaring import BitMap64

from jobs.batches import batches
from jobs.deliveries.manage import skip_pending
from jobs.engine.outcome import Failure
from jobs.imports.feeds.load import refresh_findings
from jobs.runs.apply import keep_from_ending, store_trace
from jobs.runs.heartbeat import Heartbeat
from jobs.runs.undo.history import ids_in
from jobs.runs.undo.imports import undo_footprint
from jobs.runs.undo.outlook import undo_outlook
from jobs.runs.undo.start import queue_undo, waiting_undo
from jobs.runs.undo.storing import store
from jobs.runs.undo.summary import Summary
from jobs.runs.undo.targets import Target, undoable
from jobs.runs.undo.walk import walk
from jobs.runs.undo.woken import skip_woken_runs
from models.assets import Asset
from models.change_sets import ChangeSet
from models.changes import Actor, Door, open_door
from models.changes.door import outdate_plans
from models.database import db, end_read
from models.errors import Conflict, Refused
from models.fields import KINDS, Kind
from models.runs import Run, RunStatus, move_run
from models.sql import among
from models.users import User

_IDS_AT_A_TIME = 20_000


def apply_undo(run: Run, heartbeat: Heartbeat) -> Failure | None:
    try:
        asset_ids = _assets_of(KINDS[run.kind], run.undoes_change_set_id or 0)
        actor = replace(Actor.of_run(run), label=run.input.get("name"))
        with open_door(actor, asset_ids) as door:
            keep_from_ending(run)
            if run.owner is None or not run.owner.is_active:
                raise Refused("The person who asked for the undo is no longer an active user.")
            _apply(door, run, run.owner, undoable(run.owner, run.undoes_change_set_id or 0), heartbeat)
            outdate_plans(among(Asset.id, asset_ids))
    except Refused as refusal:
        return Failure(refusal.message)
    return None


def _assets_of(kind: Kind, change_set_id: int) -> set[int]:
    """A Finding never moves to another Asset, so this holds once they are locked."""
    asset_ids = {db.session.scalar(sa.select(ChangeSet.asset_id).where(ChangeSet.id == change_set_id)) or 0}
    for ids in batches(ids_in(kind, [change_set_id]), _IDS_AT_A_TIME):
        asset_ids.update(
            db.session.scalars(sa.select(kind.asset_id).where(among(kind.model.id, ids)).distinct())
        )
    end_read()
    return asset_ids


def _apply(door: Door, run: Run, user: User, target: Target, heartbeat: Heartbeat) -> None:
    change_set, began = target.change_set, perf_counter()
    expected, others = run.input.get("expected"), run.input.get("then", [])
    if others and expected is not None:
        _check(expected, undo_outlook(user, [change_set.id, *others], progress=heartbeat.applying).total)
    summary = _undo_items(door, run, user, change_set.id, heartbeat)
    if not others and expected is not None:
        _check(expected, summary.counts["changed"])

    change_set.undone, change_set.undone_by = door.now, user.username
    change_set.undo_run_id, change_set.is_partly_undone = run.id, summary.is_partial
    notices = summary.notices()
    if target.imported:
        notices += undo_footprint(user, target.imported, change_set)
    if target.run:
        skip_pending(target.run.id, f"{user.username} undid the run before this was sent.")
    if not summary.is_partial:
        skip_woken_runs(user, target)
    _queue_the_next(user, others)
    store_trace(run.id, summary.trace(perf_counter() - began))
    move_run(
        run.id,
        RunStatus.RUNNING,
        RunStatus.SUCCESS,
        items_changed=summary.counts["changed"],
        items_left_alone=summary.counts["left_alone"],
        notice=" ".join(notices) or None,
        change_set_id=door.change_set.id,
    )


def _undo_items(door: Door, run: Run, user: User, change_set_id: int, heartbeat: Heartbeat) -> Summary:
    kind, remove_decided = KINDS[run.kind], bool(run.input.get("remove_decided"))
    summary, with_other_cves = Summary(run, remove_decided=remove_decided), BitMap64()
    for chunk in walk(user, kind, [change_set_id], remove_decided=remove_decided):
        store(door, kind, chunk, change_set_id)
        summary.add(chunk)
        with_other_cves.update(
            item_id
            for item_id, each in chunk.outcomes.items()
            if "epss_score" in each.quiet or (each.delta and "vulnerability_ids" in each.delta.values)
        )
        heartbeat.applying(chunk.done, chunk.total)
    for ids in batches(with_other_cves, _IDS_AT_A_TIME):
        refresh_findings(ids)
    return summary


def _check(expected: int, actual: int) -> None:
    if actual != expected:
        raise Conflict(
            f"The number of items that the undo changes has moved from {expected:,} to {actual:,}"
            " since it was shown, so nothing was changed. Look at the summary again."
        )


def _queue_the_next(user: User, change_set_ids: list[int]) -> None:
    for position, change_set_id in enumerate(change_set_ids, 1):
        try:
            target = undoable(user, change_set_id)
        except Refused:
            continue  # it has been deleted or undone meanwhile
        if not waiting_undo(change_set_id):
            queue_undo(user, target, {"then": change_set_ids[position:]})
            return
