"""Goes through the items that runs changed and reverses them in memory: for Undo, and for its outlook."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from jobs.engine.outcome import version_keys
from jobs.nodes import Graph
from jobs.runs.undo.history import Entry, entries_by_item, items_with_notes, recorded, tags_touched_since
from jobs.runs.undo.reversal import Reversal, Signature, Since, decision_of, reverse
from models.changes import Changes, NodeName
from models.changes.records import NOTE
from models.changes.sla import SLA_READS
from models.database import db
from models.fields import Item, Kind
from models.items import read_items, select_items
from models.provenance import Cause
from models.runs import Run
from models.sql import among, as_filter
from models.users import User
from models.visibility import may_edit

_REMEMBERED_REVERSALS = 4096
Values = dict[str, tuple[Any, Any]]


class Stay(NamedTuple):
    item: Item
    decision: str
    node: NodeName


class Chunk(NamedTuple):
    ids: list[int]
    # Each with the items that it changes, in the order in which they happen.
    changes: list[tuple[Changes, list[Item]]]
    stays: list[Stay]
    # By node id.
    not_permitted: Counter[str]


class _Undone:
    """One run, and the nodes of it that changed something."""

    def __init__(self, kind: Kind, run: Run) -> None:
        self.kind, self.run_id = kind, run.id
        order = list(Graph(run.version.graph).nodes)
        changing = sa.select(Cause).where(Cause.run_id == run.id, Cause.kind == kind.name, ~Cause.is_send)
        causes = sorted(db.session.scalars(changing), key=lambda cause: -order.index(cause.node_id or ""))
        self.nodes = {cause.id: NodeName(cause.node_id or "", cause.node_name or "") for cause in causes}
        self.signature = Signature(
            run.rule_id, causes[0].created.isoformat(timespec="seconds") if causes else ""
        )
        self._reversals: dict[Any, Reversal] = {}

    def reverse(
        self,
        items: list[Item],
        entries: dict[int, list[Entry]],
        values: list[Values],
        run_ids: list[int],
        into: Chunk,
    ) -> None:
        """`values` has what the entries hold, with each distinct one once."""
        names = frozenset[str]().union(*values)
        state = itemgetter("decided", *_keys_for(self.kind, names))
        noted = items_with_notes(self.run_id, entries) if NOTE in names else set()
        retagged = [
            item["id"]
            for item in items
            if "tags" in names and not self.signature.is_on(item["decided"], "tags")
        ]
        touched = tags_touched_since(self.kind, max(self.nodes), retagged, run_ids) if retagged else {}
        gone, untouched = _gone(self.kind, values), frozenset[str]()
        if len(self._reversals) > _REMEMBERED_REVERSALS:
            self._reversals.clear()

        changes = {cause_id: (Changes([], [], node), list[Item]()) for cause_id, node in self.nodes.items()}
        for item in items:
            item_id = item["id"]
            own, since = entries[item_id], (item_id in noted, touched.get(item_id, untouched), gone)
            key = (*own, state(item), since, names)
            reversal = self._reversals.get(key)
            if reversal is None:
                reversal = self._reversals[key] = reverse(self.kind, self.signature, own, item, Since(*since))
            for cause_id, delta in reversal.deltas:
                (ids, deltas, _), changed = changes[cause_id]
                ids.append(item_id)
                deltas.append(delta)
                changed.append(item)
            item.update(reversal.after)
            if reversal.stays:
                into.stays.extend(
                    Stay(item, name, self.nodes[cause]) for name, cause in reversal.stays.items()
                )
        into.changes.extend(each for each in changes.values() if each[1])


def walk(user: User, kind: Kind, runs: Sequence[Run]) -> Iterator[Chunk]:
    """`runs` are newest first, and each sees the items as the undoing of those before it leaves them."""
    undone, run_ids = [_Undone(kind, run) for run in runs], [run.id for run in runs]
    nodes = {cause_id: node for run in undone for cause_id, node in run.nodes.items()}
    for entries in entries_by_item(list(nodes)):
        distinct = set[Entry]().union(*entries.values())
        names = frozenset[str]().union(*(recorded(kind, *entry[1:]).values for entry in distinct))
        keys = {"decided", *version_keys(kind), *_keys_for(kind, names)}
        editable = among(kind.model.id, entries) & as_filter(may_edit(user, kind.asset_id))
        items = read_items(select_items(kind, keys).where(editable))
        barred = entries.keys() - {item["id"] for item in items}
        chunk = Chunk(list(entries), [], [], Counter(nodes[entries[item_id][0][0]].id for item_id in barred))
        for run in undone:
            for causes in _independent(kind, [entry for entry in distinct if entry[0] in run.nodes]):
                own = _of_causes(entries, causes)
                values = [recorded(kind, *entry[1:]).values for entry in distinct if entry[0] in causes]
                run.reverse([item for item in items if item["id"] in own], own, values, run_ids, chunk)
        yield chunk


def _independent(kind: Kind, entries: list[Entry]) -> list[set[int]]:
    """Sets of causes that share no field. Taken apart, far more items are alike in each."""
    decisions: dict[int, set[str | None]] = defaultdict(set)
    for cause_id, changes, restore in entries:
        decisions[cause_id].update(
            decision_of(kind, name) for name in recorded(kind, changes, restore).values
        )
    parts: list[set[int]] = []
    for cause_id in sorted(decisions):
        own = decisions[cause_id] - {None}
        related = [part for part in parts if any(own & decisions[other] for other in part)]
        parts = [{cause_id}.union(*related), *(part for part in parts if part not in related)]
    return parts


def _of_causes(entries: dict[int, list[Entry]], causes: set[int]) -> dict[int, list[Entry]]:
    own = {
        item_id: [entry for entry in of_item if entry[0] in causes] for item_id, of_item in entries.items()
    }
    return {item_id: of_item for item_id, of_item in own.items() if of_item}


def _keys_for(kind: Kind, names: frozenset[str]) -> list[str]:
    return sorted((names & kind.fields.keys()).union(SLA_READS if "severity" in names else ()))


def _gone(kind: Kind, values: list[Values]) -> frozenset[tuple[str, int]]:
    """An Asset cannot go back to an Organization or SLA configuration that has been deleted."""
    columns: dict[str, Any] = {name: field.named_by for name, field in kind.fields.items()}
    tables = {name: column.class_ for name, column in columns.items() if column}
    earlier = {(name, each[name][0]) for name in tables for each in values if name in each}
    return frozenset((name, row_id) for name, row_id in earlier if not db.session.get(tables[name], row_id))
