"""Changes that have not been made, summed up for a person: grouped by field, with a sample."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import sqlalchemy as sa

from models.changes import Changes, Delta
from models.changes.entries import entry_for
from models.changes.records import NOTE
from models.columns import Frozen
from models.database import db
from models.fields import FINDING, FieldType, Kind
from models.provenance import spelt_out
from models.sql import Clause, among

GROUPS_PER_FIELD = 12
# A template can give each item a value of its own; beyond this many they are only counted.
_COUNTED_PER_FIELD = 1000
_NOT_WORTH_GROUPING = (FieldType.LONG_TEXT, FieldType.DATE, FieldType.MOMENT)

# Field to {before, after, truncated}, as the timeline has them.
Shown = dict[str, dict[str, Any]]


class Group(msgspec.Struct):
    field: str
    count: int
    # Empty for the items whose values are too many, or too long, to list.
    change: Shown


class Sampled(msgspec.Struct):
    id: int
    title: str
    changes: Shown
    # (removed, added)
    notes: list[tuple[str | None, str | None]]
    nodes: list[str]


class Outlook(msgspec.Struct):
    items_changed: int
    groups: list[Group]
    sample: list[Sampled]


def titles_of(kind: Kind, ids: Iterable[int], *where: Clause) -> dict[int, str]:
    title = kind.model.title if kind is FINDING else kind.model.name
    query = sa.select(kind.model.id, title).where(among(kind.model.id, ids), *where)
    return dict(db.session.connection().execute(query).all())


class Tally:
    """Its memory does not grow with the number of changes."""

    def __init__(self, kind: Kind, sample_size: int) -> None:
        self._kind, self._sample_size = kind, sample_size
        self._changed = 0
        self._counts: dict[str, Counter[Any]] = defaultdict(Counter)
        self._sample: dict[int, tuple[tuple[Delta, ...], list[str]]] = {}

    def add(self, batch: list[Changes]) -> None:
        """All of an item's changes are in one batch, in the order in which they happen."""
        deltas: dict[int, tuple[Delta, ...]] = defaultdict(tuple)
        for changes in batch:
            for item_id, delta in zip(changes.ids, changes.deltas, strict=True):
                deltas[item_id] += (delta,)
        self._changed += len(deltas)
        for alike, items in Counter(deltas.values()).items():
            self._count(_net(alike), items)
        for item_id in sorted(deltas)[: self._sample_size - len(self._sample)]:
            nodes = [changes.node.name for changes in batch if changes.node and item_id in changes.ids]
            self._sample[item_id] = deltas[item_id], list(dict.fromkeys(nodes))

    def outlook(self) -> Outlook:
        titles = titles_of(self._kind, self._sample)
        sample = [
            Sampled(
                item_id,
                titles[item_id],
                self._shown(_net(deltas)),
                [delta.values[NOTE] for delta in deltas if NOTE in delta.values],
                nodes,
            )
            for item_id, (deltas, nodes) in self._sample.items()
        ]
        return Outlook(self._changed, list(self._groups()), sample)

    def _count(self, values: dict[str, tuple[Any, Any]], items: int) -> None:
        for name, (before, after) in values.items():
            field, counts = self._kind.fields.get(name), self._counts[name]
            pairs: list[Any] = [(before, after)]
            if field is None or field.type in _NOT_WORTH_GROUPING:
                pairs = [None]
            elif field.hidden:
                pairs = []
            elif field.type in (FieldType.LIST, FieldType.MAP):
                old, new = (set(side.items() if isinstance(side, dict) else side) for side in pairs[0])
                pairs = [((each,), ()) for each in old - new] + [((), (each,)) for each in new - old]
            for pair in pairs:
                counts[pair if pair in counts or len(counts) < _COUNTED_PER_FIELD else None] += items

    def _groups(self) -> Iterator[Group]:
        for name, counts in self._counts.items():
            listed = [(pair, items) for pair, items in counts.most_common() if pair][:GROUPS_PER_FIELD]
            for pair, items in listed:
                yield Group(name, items, self._shown({name: pair}))
            if rest := counts.total() - sum(items for _, items in listed):
                yield Group(name, rest, {})

    def _shown(self, values: dict[str, tuple[Any, Any]]) -> Shown:
        named = {name: self._named(name, pair) for name, pair in values.items() if name in self._kind.fields}
        _, stored, _ = entry_for(self._kind, Delta(named, Frozen()))
        return spelt_out(msgspec.json.decode(stored))

    def _named(self, name: str, pair: tuple[Any, Any]) -> tuple[Any, Any]:
        field = self._kind.fields[name]
        if field.type is FieldType.MAP:
            return dict(pair[0]), dict(pair[1])
        column: Any = field.named_by
        if column is None:
            return pair
        before, after = (getattr(db.session.get(column.class_, each), column.key, None) for each in pair)
        return before, after


def _net(deltas: tuple[Delta, ...]) -> dict[str, tuple[Any, Any]]:
    values: dict[str, tuple[Any, Any]] = {}
    for delta in deltas:
        for name, (before, after) in delta.values.items():
            values[name] = (values[name][0] if name in values else before, after)
    return {name: pair for name, pair in values.items() if pair[0] != pair[1]}
