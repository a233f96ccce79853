"""Writes a transaction's change set: the record that Undo works from."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

import msgspec
import sqlalchemy as sa
from pyroaring import BitMap64

from models.bulk import insert_rows, table_of
from models.change_sets import ChangeRecord, ChangeSet
from models.changes.records import NOTE, Actor, Changes, Delta, signed
from models.changes.steps import Edited, Replaced, Step, encode_record
from models.database import db
from models.fields import Kind

_ITEMS_PER_RECORD = 1000
# It follows from the severity and the date, so Undo works it out anew.
_DERIVED = "sla_expiration_date"
# A step needs no note's text, since the note names its change set.
_A_NOTE = (None, None)


class Recorder:
    """The change set is only created once something needs its id."""

    def __init__(self, actor: Actor, now: datetime) -> None:
        self._decision, self._now = actor.decision(now), now
        self._waiting: dict[Kind, list[tuple[bytes, BitMap64]]] = defaultdict(list)
        self._counts: dict[Kind, int] = defaultdict(int)
        self._encoded = lru_cache(maxsize=16_384)(_encoded_delta)
        # The columns of the same names, stored when the transaction ends.
        self.asset_id: int | None = None
        self.details: dict[str, Any] = {}

    @cached_property
    def id(self) -> int:
        by, name, by_id, _ = self._decision
        row = {"by": by, "name": name, "by_id": by_id, "created": self._now}
        return db.session.execute(sa.insert(table_of(ChangeSet)).returning(ChangeSet.id), row).scalar_one()

    @property
    def id_if_any(self) -> int | None:
        return vars(self).get("id")

    @cached_property
    def signature(self) -> list[Any]:
        """What an item's `decided` holds for a field that this change set was the last to set."""
        return signed(self._decision, self.id)

    def changes(self, kind: Kind, changes: Changes, *, is_derived: bool) -> None:
        node, encode = changes.node and changes.node.id, self._encoded
        self._add(kind, changes.ids, [encode(kind, delta, node, is_derived) for delta in changes.deltas])

    def each(self, kind: Kind, steps: Iterable[tuple[int, Step]]) -> None:
        """Each item's own step, given with its id."""
        if encoded := sorted((item_id, msgspec.json.encode(step)) for item_id, step in steps):
            self._add(kind, *zip(*encoded, strict=True))

    def alike(self, kind: Kind, ids: Iterable[int], step: Step) -> None:
        in_order = sorted(ids)
        self._add(kind, in_order, [msgspec.json.encode(step)] * len(in_order))

    def setting(self, asset_id: int, key: str, before: Any, after: Any) -> None:
        """Notes a value that was given to an Asset, Engagement or Test, even if it had that value already."""
        _ = self.id
        self.asset_id = asset_id
        self.details.setdefault("settings", {}).setdefault(key, [before, None])[1] = after

    def finish(self) -> None:
        for kind in list(self._waiting):
            self._write(kind)
        if self.details and self.id_if_any:
            described = sa.update(table_of(ChangeSet)).values(asset_id=self.asset_id, details=self.details)
            db.session.execute(described.where(ChangeSet.id == self.id))

    def _add(self, kind: Kind, ids: Sequence[int], steps: Sequence[bytes]) -> None:
        for start in range(0, len(ids), _ITEMS_PER_RECORD):
            end, alike = start + _ITEMS_PER_RECORD, defaultdict(list)
            for item_id, step in zip(ids[start:end], steps[start:end], strict=True):
                alike[step].append(item_id)
            alike.pop(b"", None)
            for step, own in alike.items():
                (bitmap := BitMap64(own)).run_optimize()
                self._waiting[kind].append((step, bitmap))
                self._counts[kind] += len(own)
            if self._counts[kind] >= _ITEMS_PER_RECORD:
                self._write(kind)

    def _write(self, kind: Kind) -> None:
        groups, self._counts[kind] = self._waiting.pop(kind), 0
        first, last = min(ids.min() for _, ids in groups), max(ids.max() for _, ids in groups)
        names = ("change_set_id", "kind", "first_id", "last_id", "steps")
        insert_rows(table_of(ChangeRecord), names, [(self.id, kind.name, first, last, encode_record(groups))])


def _encoded_delta(kind: Kind, delta: Delta, node: str | None, is_derived: bool) -> bytes:
    """Empty where there is nothing to record."""
    if len(delta.values) == 1 and NOTE in delta.values and not (is_derived or delta.decide):
        return _encoded_note(node)
    values = {name: pair for name, pair in delta.values.items() if name != _DERIVED}
    if NOTE in values:
        values[NOTE] = _A_NOTE
    fields = (kind.fields[name] for name in values if name in kind.fields)
    names = [*(field.decision for field in fields if field.decision), *delta.decide]
    decided = {name: delta.decided.get(name) for name in names}
    if not (values or decided):
        return b""
    if is_derived:
        return msgspec.json.encode(Replaced({name: old for name, (old, _) in values.items()}, decided))
    return msgspec.json.encode(Edited(values, decided, node))


@lru_cache(maxsize=256)
def _encoded_note(node: str | None) -> bytes:
    """Templated notes all differ, though their steps do not."""
    return msgspec.json.encode(Edited({NOTE: _A_NOTE}, node=node))


def touch_step(before: Mapping[str, Any], after: Mapping[str, Any], is_derived: bool) -> Step:
    """For fields that are set with no timeline entry, `decided` among them."""
    values = {name: (before[name], value) for name, value in after.items() if before[name] != value}
    old, new = values.pop("decided", ({}, {}))
    decided = {name: old.get(name) for name in (*old, *new) if old.get(name) != new.get(name)}
    if is_derived:
        return Replaced({name: value for name, (value, _) in values.items()}, decided)
    if decided:
        values["decided"] = (None, {name: new.get(name) for name in decided})
    return Edited(values, decided)
