"""What all of an item's changes in one batch come to, ready to be written."""

from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec
import sqlalchemy as sa

from models.bulk import Row, encoder, table_of
from models.changes.records import NOTE, Delta
from models.changes.status import STATUS_FIELDS, action_of
from models.columns import Frozen, to_json
from models.fields import Kind
from models.lookups import lookup_value
from models.provenance import Action

_REMEMBERED = 16_384


class Shape:
    """All that follows from which fields change, whatever their values. A run has only a few."""

    def __init__(self, kind: Kind, names: tuple[str, ...]) -> None:
        fields = [kind.fields[name] for name in names if name in kind.fields]
        own_table = table_of(kind.model)
        # The item's own table comes first, and is always written: it holds the version.
        fields.sort(key=lambda field: field.column.table is not own_table)
        self.encoders: list[tuple[str, Callable[[Any], Any]]] = [
            (field.name, encoder(field.column)) for field in fields
        ]
        self.tables: dict[sa.Table, list[str]] = {own_table: ["decided"]}
        for field in fields:
            self.tables.setdefault(field.column.table, []).append(field.name)
        self.lookups = [(field.name, field.lookup) for field in fields if field.lookup is not None]
        self.moves_status = not set(names).isdisjoint(STATUS_FIELDS)
        self.reopens = "reopened" in names
        self.changed_fields = tuple(
            name for name in names if name not in kind.fields or not kind.fields[name].hidden
        )


class Net(msgspec.Struct, gc=False):
    shape: Shape
    # The values for the columns of `shape.tables`, in their order.
    row: Row
    # (lookup table, value, whether it is added)
    lookups: tuple[tuple[sa.Table, str, bool], ...]
    # (removed text, added text)
    notes: tuple[tuple[str | None, str | None], ...]
    event: str


class Nets:
    """Works out each distinct sequence of changes once, and each part that sequences share once."""

    def __init__(self, kind: Kind, signature: list[Any], now: datetime) -> None:
        self._kind, self._signature, self._now = kind, signature, now
        self.of = lru_cache(_REMEMBERED)(self._net)
        self._shape = lru_cache(_REMEMBERED)(lambda names: Shape(kind, names))
        self._decided = lru_cache(_REMEMBERED)(self._decided_after)
        self._updated = f"{kind.name}.{Action.UPDATED}"

    def _net(self, deltas: tuple[Delta, ...]) -> Net:
        values: dict[str, tuple[Any, Any]] = {}
        touched: tuple[str, ...] = ()
        decide: tuple[tuple[str, Any], ...] = ()
        for delta in deltas:
            values |= delta.values
            touched += tuple(delta.values)
            if delta.decide:
                decide += tuple((name, to_json(record)) for name, record in delta.decide.items())
        if len(values) < len(touched):
            values = _from_first_to_last(deltas, values)
        notes = (
            tuple(delta.values[NOTE] for delta in deltas if NOTE in delta.values) if NOTE in touched else ()
        )

        shape, event = self._shape(tuple(values)), self._updated
        if shape.moves_status and (action := action_of(values)) in (Action.CLOSED, Action.REOPENED):
            event = f"{self._kind.name}.{action}"
            if action is Action.REOPENED and self._signature[0] != "undo":
                values["reopened"] = (None, self._now)
                shape = self._shape(tuple(values))
        row = [self._decided(deltas[0].decided, touched, decide)]
        for name, encode in shape.encoders:
            row.append(encode(values[name][1]))
        lookups: tuple[tuple[sa.Table, str, bool], ...] = ()
        for name, lookup in shape.lookups:
            lookups += _lookup_changes(lookup, *values[name])
        return Net(shape, tuple(row), lookups, notes, event)

    def _decided_after(
        self, before: Frozen, touched: tuple[str, ...], decide: tuple[tuple[str, Any], ...]
    ) -> Any:
        fields = self._kind.fields
        decided = (
            before
            | {fields[name].decision: self._signature for name in touched if name in fields}
            | {name: msgspec.json.decode(record) for name, record in decide}
        )
        kept = Frozen({name: record for name, record in decided.items() if name and record})
        return encoder(fields["decided"].column)(kept)


def _from_first_to_last(
    deltas: tuple[Delta, ...], last: dict[str, tuple[Any, Any]]
) -> dict[str, tuple[Any, Any]]:
    """For a field that changed more than once. One that ends where it began is left out."""
    first = {name: before for delta in reversed(deltas) for name, (before, _) in delta.values.items()}
    return {name: (first[name], after) for name, (_, after) in last.items() if first[name] != after}


@lru_cache(maxsize=1024)
def _lookup_changes(
    lookup: sa.Table, before: tuple[str, ...], after: tuple[str, ...]
) -> tuple[tuple[sa.Table, str, bool], ...]:
    old, new = set(map(lookup_value, before)), set(map(lookup_value, after))
    return tuple((lookup, value, value in new) for value in old ^ new)
