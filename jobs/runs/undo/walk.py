"""Goes through the items of change sets, a chunk at a time, and works out what undoing does to each.

It writes nothing. The undo and the summary that is shown before it both come from here.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from pyroaring import BitMap64

from jobs.batches import batches
from jobs.imports.problems.reading import BRIEF, FULL
from jobs.runs.undo.history import History
from jobs.runs.undo.keeping import Keeping
from jobs.runs.undo.outcome import Outcome, Undoing, with_sla
from jobs.runs.undo.replay import places_of_tests
from models.assets import Asset
from models.changes import Changes, Delta
from models.changes.records import NOTE
from models.changes.sla import SLA_READS
from models.changes.status import STATUS_FIELDS
from models.changes.steps import Created, HandedOver, Heard, Step
from models.database import db, end_read
from models.fields import FINDING, Item, Kind
from models.findings import Note
from models.items import read_items, select_items
from models.settings import current_settings
from models.sql import among
from models.users import User
from models.visibility import may_edit

_REMEMBERED_OUTCOMES = 16_384


@dataclass
class Chunk:
    # How many of the change sets' items have been dealt with, this chunk's included, and how many there are.
    done: int
    total: int
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    items: dict[int, Item] = field(default_factory=dict)
    # The items that change, or have a step which is undone, though they may no longer exist.
    undone: list[int] = field(default_factory=list)
    # What an undone import had moved from each of these Findings to another one.
    handed_over: dict[int, HandedOver] = field(default_factory=dict)
    # The texts of the notes that go, by Finding.
    notes: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    # Findings that would be removed, and that a person has decided on or that have a ticket.
    decided: list[int] = field(default_factory=list)
    # Findings that would be removed, but that a run on hold has changed or sent about.
    held: list[int] = field(default_factory=list)
    # Items that the user may not edit, each with the ids of the nodes that had changed it.
    not_permitted: dict[int, set[str]] = field(default_factory=dict)

    @property
    def removed(self) -> list[int]:
        return [item_id for item_id, outcome in self.outcomes.items() if outcome.is_removed]

    @property
    def changes(self) -> list[Changes]:
        batch = []
        for texts in zip_longest(*self.notes.values()):
            own = [(item_id, text) for item_id, text in zip(self.notes, texts, strict=True) if text]
            deltas = [Delta({NOTE: (text, None)}, self.items[item_id]["decided"]) for item_id, text in own]
            batch.append(Changes([item_id for item_id, _ in own], deltas))
        changed = {item_id: each.delta for item_id, each in self.outcomes.items() if each.delta}
        return [*batch, Changes(list(changed), list(changed.values()))]


def walk(user: User, kind: Kind, change_set_ids: Collection[int], *, remove_decided: bool) -> Iterator[Chunk]:
    walker = _Walker(Undoing(user, kind, change_set_ids, places_of_tests()), remove_decided)
    ids, done, seen = walker.undoing.item_ids(), 0, BitMap64()
    for batch in batches(ids, current_settings().chunk_size):
        done += len(batch)
        chunk = Chunk(done, len(ids))
        # A problem is dealt with whole, when the first of its Findings comes up.
        histories = walker.undoing.reader.read([each for each in batch if each not in seen])
        histories = [each for each in histories if not any(map(seen.__contains__, each.entries))]
        seen.update(item_id for each in histories for item_id in each.entries)
        walker.fill(chunk, histories)
        end_read()
        yield chunk


class _Walker:
    def __init__(self, undoing: Undoing, remove_decided: bool) -> None:
        self._user, self.undoing, self._remove_decided = undoing.user, undoing, remove_decided
        self._kind = undoing.kind
        # Each replay's outcome, and the same with each SLA date that has followed from it.
        self._remembered: dict[Any, tuple[Outcome, dict[Any, Outcome]]] = {}
        self._size = 0

    def fill(self, chunk: Chunk, histories: list[History]) -> None:
        histories = self._permitted(chunk, [each for each in histories if each.asset_ids])
        alone = [each for each in histories if len(each.entries) == 1]
        linked = [each for each in histories if len(each.entries) > 1]
        results = [*self._of_lone_items(chunk, alone), *self._of_problems(chunk, linked)]
        removed = {key: each for _, outcomes in results for key, each in outcomes.items() if each.is_removed}
        keeping = Keeping(removed, chunk.items) if removed else None
        for history, outcomes in results:
            if keeping and self._is_kept(chunk, keeping, history, outcomes):
                continue
            chunk.outcomes |= outcomes
            for item_id, entries in history.entries.items():
                own = [step for _, author, step in entries if author.id in self.undoing.ids]
                if own or outcomes.get(item_id, Outcome()).delta:
                    chunk.undone.append(item_id)
                    chunk.handed_over.update((item_id, each) for each in own if type(each) is HandedOver)
        if self._kind is FINDING:
            self._find_notes(chunk)

    def _is_kept(
        self, chunk: Chunk, keeping: Keeping, history: History, outcomes: dict[int, Outcome]
    ) -> bool:
        """If one Finding stays, the import goes on counting for its whole problem."""
        removed = {item_id: each.heir for item_id, each in outcomes.items() if each.is_removed}
        if held := keeping.held.intersection(removed):
            chunk.held += sorted(held)
            return True
        undone = self.undoing.undone_in(history.entries) if removed else ()
        decided = [
            each for each in removed if keeping.has_work_on_it(each, removed[each], history.entries, undone)
        ]
        chunk.decided += decided
        return bool(decided) and not self._remove_decided

    def _permitted(self, chunk: Chunk, histories: list[History]) -> list[History]:
        asset_ids = {asset_id for each in histories for asset_id in each.asset_ids.values()}
        editable = sa.select(Asset.id).where(among(Asset.id, asset_ids), may_edit(self._user, Asset.id))
        if not (barred := asset_ids - set(db.session.scalars(editable))):
            return histories
        for history in histories:
            for item_id in (each for each, asset_id in history.asset_ids.items() if asset_id in barred):
                if own := [step for _, by, step in history.entries[item_id] if by.id in self.undoing.ids]:
                    chunk.not_permitted[item_id] = {getattr(step, "node", None) or "" for step in own} - {""}
        return [each for each in histories if barred.isdisjoint(each.asset_ids.values())]

    def _of_lone_items(
        self, chunk: Chunk, histories: list[History]
    ) -> Iterator[tuple[History, dict[int, Outcome]]]:
        """Most are alike in their steps and in the fields that those concern, and share one replay."""
        keys = _keys_for(self._kind, histories)
        for_sla = SLA_READS if self._kind is FINDING and not {"severity", "date"}.isdisjoint(keys) else ()
        items, state = self._read(chunk, histories, (*keys, *for_sla)), itemgetter(*keys)
        dates = itemgetter(*for_sla or keys)
        if self._size > _REMEMBERED_OUTCOMES:
            self._remembered, self._size = {}, 0
        for history in histories:
            ((item_id, entries),) = history.entries.items()
            if item := items.get(item_id):
                key = (keys, state(item), *[each[1:] for each in entries])
                if (known := self._remembered.get(key)) is None:
                    replayed = self.undoing.outcomes({item_id: item}, history.entries)[item_id]
                    known = self._remembered[key] = replayed, {}
                    self._size += 1
                replayed, by_dates = known
                if (outcome := by_dates.get(dates(item))) is None:
                    outcome = by_dates[dates(item)] = with_sla(replayed, item)
                    self._size += 1
                yield history, {item_id: outcome}

    def _of_problems(
        self, chunk: Chunk, histories: list[History]
    ) -> Iterator[tuple[History, dict[int, Outcome]]]:
        items = self._read(chunk, histories, (*_keys_for(self._kind, histories), *_own(FULL), "reopened"))
        for history in histories:
            own = {item_id: items[item_id] for item_id in history.asset_ids if item_id in items}
            outcomes = self.undoing.outcomes(own, history.entries)
            yield history, {item_id: with_sla(each, own[item_id]) for item_id, each in outcomes.items()}

    def _read(self, chunk: Chunk, histories: list[History], keys: Iterable[str]) -> dict[int, Item]:
        if ids := [item_id for each in histories for item_id in each.asset_ids]:
            query = select_items(self._kind, keys).where(among(self._kind.model.id, ids))
            chunk.items.update((item["id"], item) for item in read_items(query))
        return chunk.items

    def _find_notes(self, chunk: Chunk) -> None:
        staying = [item_id for item_id, each in chunk.outcomes.items() if not each.is_removed]
        notes = sa.select(Note.finding_id, Note.text).where(
            among(Note.finding_id, staying), sa.func.coalesce(Note.change_set_id, 0).in_(self.undoing.ids)
        )
        for finding_id, text in db.session.connection().execute(notes.order_by(Note.id)):
            chunk.notes[finding_id].append(text)


def _keys_for(kind: Kind, histories: list[History]) -> tuple[str, ...]:
    """The fields that a replay of the steps reads or sets."""
    steps: set[Step] = {
        each.step for own in histories for entries in own.entries.values() for each in entries
    }
    keys = {
        "decided",
        *(name for step in steps for name in getattr(step, "values", ()) if name in kind.fields),
    }
    if kind is FINDING:
        keys.add("duplicate_of_id")
        if any(isinstance(step, Heard | Created) for step in steps) or "scanner_severity" in keys:
            keys |= {*_own(BRIEF - set(SLA_READS)), "severity", "tags"}
        if not keys.isdisjoint(set(STATUS_FIELDS) - {"duplicate_of_id"}):
            keys |= {*STATUS_FIELDS, "scanner_status", "reopened"}
    return tuple(sorted(keys))


def _own(keys: Iterable[str]) -> list[str]:
    """Without those of a Finding's Test and Engagement, which a replay works out for each moment."""
    return [key for key in keys if not key.startswith(("test.", "engagement."))]
