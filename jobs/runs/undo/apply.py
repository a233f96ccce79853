"""Carries out an undo, in one transaction.

It is worked out under its Assets' locks, and not planned beforehand as a rule's run is: a replay also relies
on what changes no item's version, such as a new duplicate.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from time import perf_counter
from typing import Any

import sqlalchemy as sa
from pyroaring import BitMap64

from jobs.batches import batches
from jobs.deliveries.manage import skip_pending
from jobs.engine.outcome import Failure, Row
from jobs.imports.feeds.load import refresh_findings
from jobs.imports.problems.settling import SIGHTING, WHERE
from jobs.nodes import Graph
from jobs.runs.apply import keep_from_ending, store_trace
from jobs.runs.heartbeat import Heartbeat
from jobs.runs.undo.history import ids_in
from jobs.runs.undo.imports import undo_footprint
from jobs.runs.undo.outlook import undo_outlook
from jobs.runs.undo.start import queue_undo, waiting_undo
from jobs.runs.undo.targets import Target, undoable
from jobs.runs.undo.walk import Chunk, walk
from jobs.runs.undo.woken import skip_woken_runs
from models.assets import Asset
from models.bulk import insert_rows, table_of
from models.change_sets import ChangeSet
from models.changes import Actor, Door, open_door
from models.changes.door import outdate_plans
from models.changes.rows import move_notes
from models.changes.steps import Replaced, Undid
from models.database import db, end_read
from models.errors import Conflict, Refused
from models.fields import KINDS, Kind
from models.findings import Note
from models.runs import Run, RunItem, RunStatus, move_run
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
            _Undo(door, run, run.owner, undoable(run.owner, run.undoes_change_set_id or 0)).apply(heartbeat)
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


class _Undo:
    def __init__(self, door: Door, run: Run, user: User, target: Target) -> None:
        self._door, self._run, self._user, self._target = door, run, user, target
        self._kind = KINDS[run.kind]
        self._with_other_cves = BitMap64()
        self._counts: Counter[str] = Counter()
        self._by_node: dict[str, Counter[str]] = defaultdict(Counter)

    def apply(self, heartbeat: Heartbeat) -> None:
        door, run, target, began = self._door, self._run, self._target, perf_counter()
        change_set, expected, others = target.change_set, run.input.get("expected"), run.input.get("then", [])
        if others and expected is not None:
            together = undo_outlook(self._user, [change_set.id, *others], progress=heartbeat.applying)
            self._check(expected, together.total)
        remove_decided = bool(run.input.get("remove_decided"))
        for chunk in walk(self._user, self._kind, [change_set.id], remove_decided=remove_decided):
            self._store(chunk)
            self._count(chunk, remove_decided)
            heartbeat.applying(chunk.done, chunk.total)
        if not others and expected is not None:
            self._check(expected, self._counts["changed"])

        for ids in batches(self._with_other_cves, _IDS_AT_A_TIME):
            refresh_findings(ids)
        change_set.undone, change_set.undone_by, change_set.undo_run_id = (
            door.now,
            self._user.username,
            run.id,
        )
        change_set.is_partly_undone = any(self._counts[name] for name in ("kept", "held", "not_permitted"))
        notices = self._notices()
        if target.imported:
            notices += undo_footprint(self._user, target.imported, change_set)
        if target.run:
            skip_pending(target.run.id, f"{self._user.username} undid the run before this was sent.")
        if not change_set.is_partly_undone:
            skip_woken_runs(self._user, target)
        self._queue_the_next(others)
        store_trace(run.id, self._trace(perf_counter() - began))
        move_run(
            run.id,
            RunStatus.RUNNING,
            RunStatus.SUCCESS,
            items_changed=self._counts["changed"],
            items_left_alone=self._counts["left_alone"],
            notice=" ".join(notices) or None,
            change_set_id=door.change_set.id,
        )

    def _check(self, expected: int, actual: int) -> None:
        if actual != expected:
            raise Conflict(
                f"The number of items that the undo changes has moved from {expected:,} to {actual:,}"
                " since it was shown, so nothing was changed. Look at the summary again."
            )

    def _store(self, chunk: Chunk) -> None:
        door, kind = self._door, self._kind
        door.change(kind, chunk.changes, is_derived=True)
        quiet: dict[str, list[tuple[Any, int]]] = defaultdict(list)
        for item_id, outcome in chunk.outcomes.items():
            for name, value in outcome.quiet.items():
                quiet[name].append((value, item_id))
        for name, rows in quiet.items():
            door.touch(kind, [name], rows, is_derived=True)
        self._with_other_cves.update(
            item_id
            for item_id, outcome in chunk.outcomes.items()
            if "epss_score" in outcome.quiet
            or (outcome.delta and "vulnerability_ids" in outcome.delta.values)
        )

        heirs = {item_id: outcome.heir for item_id, outcome in chunk.outcomes.items() if outcome.heir}
        removed = chunk.removed
        door.hand_over({each: heirs[each] for each in heirs.keys() - set(removed)})
        for former, moved in chunk.handed_over.items():
            delta = chunk.outcomes[former].delta if former in chunk.outcomes else None
            if delta and delta.values.get("duplicate") == (True, False):
                door.hand_back(former, moved)
        door.change_set.alike(kind, chunk.undone, Undid(self._target.change_set.id))
        if removed:
            self._keep_what_others_need(chunk)
            door.remove(removed, {each: heirs[each] for each in removed if each in heirs})

    def _keep_what_others_need(self, chunk: Chunk) -> None:
        """Of the Findings that go, those that have held a sighting which stays."""
        heirs, steps = {}, []
        for item_id in chunk.removed:
            item, outcome = chunk.items[item_id], chunk.outcomes[item_id]
            if outcome.heir and (outcome.is_succeeded or item["sighting_id"]):
                # A later undo winds that sighting back through this Finding.
                steps.append(
                    (item_id, Replaced({name: item[name] for name in SIGHTING if name not in WHERE}))
                )
            if outcome.heir and outcome.is_succeeded:
                heirs[item_id] = outcome.heir
        self._door.change_set.each(self._kind, steps)
        # A person's note on a duplicate is on its original already. A rule's is not.
        move_notes(heirs, Note.rule_id.is_not(None))

    def _count(self, chunk: Chunk, remove_decided: bool) -> None:
        changed = {item_id for item_id, each in chunk.outcomes.items() if each.delta or each.is_removed}
        changed.update(chunk.notes)
        kept = [] if remove_decided else chunk.decided
        staying = [item_id for item_id, outcome in chunk.outcomes.items() if outcome.stays]
        # Only those left alone need listing: provenance lists the others.
        left_alone = sorted({*staying, *kept, *chunk.held, *chunk.not_permitted} - changed)
        insert_rows(table_of(RunItem), ("run_id", "item_id"), [(self._run.id, each) for each in left_alone])
        self._counts.update(
            changed=len(changed),
            left_alone=len(left_alone),
            removed=len(chunk.removed),
            staying=len(staying),
            kept=len(kept),
            held=len(chunk.held),
            not_permitted=len(chunk.not_permitted),
        )
        for outcome in chunk.outcomes.values():
            for node, is_put_back in outcome.nodes.items():
                self._by_node[node]["put_back" if is_put_back else "changed_since"] += 1
        for node in (node for nodes in chunk.not_permitted.values() for node in nodes):
            self._by_node[node]["not_permitted"] += 1

    def _notices(self) -> list[str]:
        sentences = {
            "removed": "That includes {} that it removed.",
            "staying": "On {}, what was decided since was left as it is.",
            "kept": "It kept {} with a person's decision or a ticket.",
            "held": "It kept {} for a run that is on hold.",
            "not_permitted": "It left out {} that its user may not edit.",
        }
        return [
            sentence.format(f"{count:,} {self._kind.plural if count > 1 else self._kind.label}")
            for name, sentence in sentences.items()
            if (count := self._counts[name])
        ]

    def _trace(self, seconds: float) -> list[Row]:
        nodes = Graph(self._run.version.graph).nodes.values()
        rows = [Row(order, each.id, each.type, each.name, {}) for order, each in enumerate(nodes, 1)]
        for row in (row for row in rows if row.node_id in self._by_node):
            row.summary = self._by_node[row.node_id]
            row.status, row.items_in, row.seconds = (
                "success",
                row.summary.total(),
                seconds / len(self._by_node),
            )
        return rows

    def _queue_the_next(self, change_set_ids: list[int]) -> None:
        for position, change_set_id in enumerate(change_set_ids, 1):
            try:
                target = undoable(self._user, change_set_id)
            except Refused:
                continue  # it has been deleted or undone meanwhile
            if not waiting_undo(change_set_id):
                queue_undo(self._user, target, {"then": change_set_ids[position:]})
                return
