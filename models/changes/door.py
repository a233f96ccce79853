"""The one door for writes: rows, versions, change set, provenance and events, in one transaction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

import sqlalchemy as sa

from models.assets import Asset, SlaConfiguration
from models.bulk import Row, encoder, update_columns
from models.changes.editor import Editor
from models.changes.edits import Edit, follow_sla
from models.changes.events import Announcer
from models.changes.history import History
from models.changes.net import Nets
from models.changes.recorder import Recorder, touch_step
from models.changes.records import Actor, Changes, Delta, NodeName
from models.changes.removal import remove_findings
from models.changes.rows import insert_items, move_notes, update_items
from models.changes.sla import sla_date
from models.changes.status import STATUS_FIELDS
from models.changes.steps import Created, HandedOver, Removed, Step
from models.database import db, is_sqlite, write
from models.fields import ASSET, FINDING, STATUS_FLAGS, Kind
from models.findings import Finding, Note
from models.items import read_chunks, read_items, select_items
from models.provenance import Action
from models.settings import current_settings
from models.sql import Clause, among
from models.tickets import Ticket, hand_over_tickets
from models.times import utc_now, utc_today

# What a `created` entry holds, where set: the fields that triage goes on to change.
_STARTING_FIELDS = {
    FINDING: ("severity", *STATUS_FLAGS, "sla_expiration_date", "tags", "assignee", "known_exploited"),
    ASSET: ("name", "organization_id", "business_criticality", "lifecycle", "internet_accessible", "tags"),
}
# Enough of a deleted Finding for Undo to follow the history of the others of its problem.
_KEPT_OF_REMOVED = (
    *STATUS_FIELDS,
    *("test_id", "sighting_id", "decided", "severity", "scanner_severity", "scanner_status", "last_seen"),
    *("date", "tags", "assignee", "archived", "reached_default", "reopened", "resembles_id"),
)
_TOUCHED_AT_A_TIME = 5000


class Door:
    """Get one from `open_door`. Hand it each item once per transaction, so that it makes one event."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.now = utc_now()
        self.change_set = Recorder(actor, self.now)
        self.history = History(actor, self.now, self.change_set)
        self.events = Announcer(actor, self.change_set)
        self._nets = cache(lambda kind: Nets(kind, self.change_set.signature, self.now))

    def create(
        self,
        kind: Kind,
        items: Sequence[dict[str, Any]],
        *,
        wake_rules: bool = True,
        steps: Sequence[Created] | None = None,
    ) -> list[int]:
        """Stores new items, given values of their fields' own types, and returns their ids in order."""
        if not items:
            return []
        if kind is FINDING:
            _complete_findings(items)
        ids = insert_items(kind, items)
        if steps is None:
            self.change_set.alike(kind, ids, Created())
        else:
            self.change_set.each(kind, zip(ids, steps, strict=True))
        created, names = list(zip(ids, items, strict=True)), _STARTING_FIELDS[kind]
        starting = (
            (item_id, {name: item[name] for name in names if item.get(name)}) for item_id, item in created
        )
        self.history.began(kind, Action.CREATED, starting)
        originals = [
            (item_id, {"duplicate_of_id": item["duplicate_of_id"]})
            for item_id, item in created
            if item.get("duplicate_of_id")
        ]
        self.history.began(kind, Action.DUPLICATE, originals)
        for item_id in ids if wake_rules else ():
            self.events.add(f"{kind.name}.created", item_id)
        return ids

    def change(
        self, kind: Kind, batch: Iterable[Changes], *, wake_rules: bool = True, is_derived: bool = False
    ) -> int:
        """Stores changes, given in the order they happened, and returns how many items they touch.

        Derived changes follow from other steps of the change set, so Undo works them out anew.
        """
        deltas_by_id: dict[int, tuple[Delta, ...]] = defaultdict(tuple)
        batch = [changes for changes in batch if changes.ids]
        if not batch:
            return 0
        self.history.changed(kind, batch)
        for changes in batch:
            self.change_set.changes(kind, changes, is_derived=is_derived)
            for item_id, delta in zip(changes.ids, changes.deltas, strict=True):
                deltas_by_id[item_id] += (delta,)
        ids = sorted(deltas_by_id)
        nets = list(map(self._nets(kind).of, map(deltas_by_id.__getitem__, ids)))
        if reopened := [item_id for item_id, net in zip(ids, nets, strict=True) if net.shape.reopens]:
            self._record_touch(kind, ["reopened"], [(self.now, each) for each in reopened], is_derived=True)
        update_items(kind, ids, nets, self.actor, self.now, self.change_set.id)
        if wake_rules and self.events.listeners:
            for item_id, net in zip(ids, nets, strict=True):
                if net.shape.changed_fields:
                    self.events.add(net.event, item_id, net.shape.changed_fields)
        if kind is ASSET:
            self._follow_sla_configurations(batch)
        return len(nets)

    def edit(
        self, kind: Kind, where: Clause, edit: Edit, node: NodeName | None = None, *, is_derived: bool = False
    ) -> int:
        """Edits all that `where` matches, whose Assets the caller has locked. Returns how many changed."""
        editor, query = Editor(kind, edit), select_items(kind, {"decided", *edit.reads})
        chunks = read_chunks(kind, query, where, current_settings().chunk_size)
        changes = (editor.apply(chunk).changes._replace(node=node) for chunk in chunks)
        return sum(self.change(kind, [each], is_derived=is_derived) for each in changes)

    def touch(
        self,
        kind: Kind,
        names: Sequence[str],
        rows: Sequence[Row],
        *,
        is_derived: bool = False,
        is_recorded: bool = True,
    ) -> None:
        """Sets fields of one table that are no part of an item's timeline, such as `last_seen`.

        Each row is the values, then the id. It bumps no version, and makes no entry or event.
        """
        if is_recorded:
            self._record_touch(kind, names, rows, is_derived=is_derived)
        if by_column := list(zip(*rows, strict=True)):
            *given, ids = by_column
            columns = [kind.fields[name].column for name in names]
            encoded = {
                column.name: list(map(encoder(column), values))
                for column, values in zip(columns, given, strict=True)
            }
            update_columns(columns[0].table, ids, encoded, bump_version=False)

    def hand_over(self, heirs: Mapping[int, int]) -> None:
        """Moves the notes and tickets of each Finding to the one that has become its original."""
        steps: dict[int, HandedOver] = defaultdict(HandedOver)
        for note_id, former in move_notes(heirs) if heirs else ():
            steps[former].notes += (note_id,)
        for ticket_id, former in hand_over_tickets(heirs) if heirs else ():
            steps[former].tickets += (ticket_id,)
        self.change_set.each(FINDING, steps.items())

    def hand_back(self, former: int, moved: HandedOver) -> None:
        """Returns notes and tickets to the Finding that had them, from whichever has them now."""
        holders = sa.union(
            sa.select(Note.finding_id).where(among(Note.id, moved.notes)),
            sa.select(Ticket.finding_id).where(among(Ticket.id, moved.tickets)),
        )
        heirs = dict.fromkeys(db.session.scalars(holders), former)
        move_notes(heirs, among(Note.id, moved.notes))
        hand_over_tickets(heirs, moved.tickets)

    def remove(self, ids: Collection[int], heirs: Mapping[int, int] | None = None) -> None:
        """Deletes Findings for good, a few thousand at a time. None may have a duplicate that remains.

        `heirs` names the original of a Finding's problem from now on, where that is another one than so far.
        """
        heirs, going, of_originals = heirs or {}, set(ids), {}
        is_linked = (among(Finding.id, ids) & Finding.duplicate_of_id.is_not(None)) | among(Finding.id, heirs)
        steps: list[tuple[int, Step]] = []
        for finding in read_items(select_items(FINDING, _KEPT_OF_REMOVED).where(is_linked)):
            finding_id = finding.pop("id")
            if (heir := heirs.get(finding_id) or finding["duplicate_of_id"]) not in going:
                steps.append((finding_id, Removed(heir, finding)))
            if not finding["duplicate_of_id"]:
                of_originals[finding_id] = heir
        self.change_set.each(FINDING, steps)
        self.hand_over(of_originals)
        remove_findings(ids, of_originals)

    def _record_touch(
        self, kind: Kind, names: Sequence[str], rows: Sequence[Row], *, is_derived: bool
    ) -> None:
        @lru_cache(maxsize=1024)
        def step(before: Row, after: Row) -> Step:
            old, new = (dict(zip(names, each, strict=True)) for each in (before, after))
            return touch_step(old, new, is_derived)

        for start in range(0, len(rows), _TOUCHED_AT_A_TIME):
            after = {row[-1]: row[:-1] for row in rows[start : start + _TOUCHED_AT_A_TIME]}
            items = read_items(select_items(kind, names).where(among(kind.model.id, after)))
            changes = ((item["id"], tuple(map(item.get, names))) for item in items)
            self.change_set.each(
                kind, ((each, step(old, after[each])) for each, old in changes if old != after[each])
            )

    def _follow_sla_configurations(self, batch: list[Changes]) -> None:
        moved_by = {
            asset_id: changes.node
            for changes in batch
            for asset_id, delta in zip(changes.ids, changes.deltas, strict=True)
            if "sla_configuration_id" in delta.values
        }
        for node in set(moved_by.values()):
            moved = [asset_id for asset_id in moved_by if moved_by[asset_id] == node]
            self.edit(FINDING, among(Finding.asset_id, moved), follow_sla(), node)


def _complete_findings(findings: Sequence[dict[str, Any]]) -> None:
    of_assets = among(Asset.id, {finding["asset_id"] for finding in findings})
    rows = db.session.execute(
        sa.select(Asset.id, SlaConfiguration.days).join(SlaConfiguration).where(of_assets)
    )
    days: Mapping[int, Any] = {asset_id: days for asset_id, days in rows}  # noqa: C416
    today = utc_today()
    for finding in findings:
        finding.setdefault("active", True)
        found = finding["date"] = finding.get("date") or today
        finding["sla_expiration_date"] = sla_date(found, finding["severity"], days[finding["asset_id"]])


def lock_assets(which: Clause) -> None:
    """Every writer takes these first, in one call and so in id order, which rules out deadlock."""
    if not is_sqlite():
        locked = sa.select(Asset.id).where(which).order_by(Asset.id).with_for_update(key_share=True, of=Asset)
        db.session.execute(sa.select(sa.func.count()).select_from(locked.subquery()))


def outdate_plans(which: Clause) -> None:
    """Makes runs that have read these Assets plan again, after a change that no item's version shows."""
    db.session.execute(sa.update(Asset).where(which).values(version=Asset.version + 1))


@contextmanager
def open_door(actor: Actor, asset_ids: Iterable[int]) -> Iterator[Door]:
    """Opens or joins a transaction and locks the Assets whose items will change. Read them after this."""
    with write() as session:
        if wanted := list(asset_ids):
            lock_assets(among(Asset.id, wanted))
        door = Door(actor)
        yield door
        door.change_set.finish()
        door.events.finish()
        # The rows were written behind the back of any objects loaded from them.
        for loaded in list(session.identity_map.values()):
            if isinstance(loaded, Asset | Finding):
                session.expire(loaded)
