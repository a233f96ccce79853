"""Writes a transaction's timeline entries."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache, partial
from itertools import repeat
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from models.bulk import insert_columns, insert_rows, table_of
from models.changes.entries import entry_for
from models.changes.recorder import Recorder
from models.changes.records import Actor, Changes, NodeName
from models.columns import to_json
from models.database import db
from models.fields import Kind
from models.provenance import Action, Cause, Provenance

_ENTRIES = table_of(Provenance)


class History:
    def __init__(self, actor: Actor, now: datetime, recorder: Recorder) -> None:
        self._actor = actor
        self._recorder = recorder
        self._now = now
        self._causes: dict[tuple[Kind, NodeName | None, bool], int] = {}
        self._entry = lru_cache(maxsize=4096)(partial(entry_for, is_undo=actor.by == "undo"))

    def changed(self, kind: Kind, batch: Iterable[Changes]) -> None:
        cause_ids: list[int] = []
        item_ids: list[int] = []
        entries: list[tuple[str | None, ...]] = []
        for changes in batch:
            cause_ids += [self._cause_id(kind, changes.node)] * len(changes.ids)
            item_ids += changes.ids
            entries += map(self._entry, repeat(kind), changes.deltas)
        names = ("action", "changes", "detail")
        of_entries = {name: list(map(itemgetter(place), entries)) for place, name in enumerate(names)}
        if entries:
            insert_columns(_ENTRIES, {"cause_id": cause_ids, **of_entries, "item_id": item_ids})

    def began(self, kind: Kind, action: Action, values_by_id: Iterable[tuple[int, dict[str, Any]]]) -> None:
        """Entries for values that new items start with."""
        cause_id = self._cause_id(kind, None)
        rows = [
            (
                cause_id,
                item_id,
                action.value,
                to_json({name: (None, value) for name, value in values.items()}),
            )
            for item_id, values in values_by_id
        ]
        insert_rows(_ENTRIES, ("cause_id", "item_id", "action", "changes"), rows)

    def sent(self, kind: Kind, node: NodeName, action: Action, covered: Iterable[tuple[int, int]]) -> None:
        """Entries for a send. `covered` gives (item id, delivery id)."""
        cause_id = self._cause_id(kind, node, is_send=True)
        rows = [(cause_id, item_id, action.value, "{}", delivery_id) for item_id, delivery_id in covered]
        insert_rows(_ENTRIES, ("cause_id", "item_id", "action", "changes", "delivery_id"), rows)

    def _cause_id(self, kind: Kind, node: NodeName | None, *, is_send: bool = False) -> int:
        key, actor, run = (kind, node, is_send), self._actor, self._actor.run
        if key not in self._causes:
            cause = {
                "kind": kind.name,
                "by": actor.by,
                "is_send": is_send,
                "created": self._now,
                "rule_id": run and run.rule_id,
                "rule_name": run and run.rule_name,
                "run_id": run and run.id,
                "node_id": node and node.id,
                "node_name": node and node.name,
                "username": actor.username,
                "import_id": actor.import_id,
                "label": actor.label,
                "change_set_id": self._recorder.id,
            }
            self._causes[key] = db.session.execute(
                sa.insert(table_of(Cause)).returning(Cause.id), cause
            ).scalar_one()
        return self._causes[key]
