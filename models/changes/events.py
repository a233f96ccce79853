"""Turns a transaction's changes into queued runs of the rules that listen for them."""

from collections import defaultdict
from enum import StrEnum
from functools import cache, cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import defer, joinedload

from models.changes.recorder import Recorder
from models.changes.records import Actor
from models.database import db
from models.errors import Refused
from models.fields import KINDS
from models.filters import matching
from models.rules import Rule
from models.runs import MAX_DEPTH, queue_run
from models.settings import current_settings
from models.sql import among, as_filter
from models.visibility import may_see


class Event(StrEnum):
    FINDING_CREATED = "finding.created"
    FINDING_UPDATED = "finding.updated"
    FINDING_CLOSED = "finding.closed"
    FINDING_REOPENED = "finding.reopened"
    ASSET_CREATED = "asset.created"
    ASSET_UPDATED = "asset.updated"


@cache
def _listening() -> sa.Select[Rule]:
    return (
        sa.select(Rule)
        .where(Rule.enabled, Rule.events != sa.literal_column("'[]'"))
        .options(defer(Rule.graph), joinedload(Rule.owner))
        .order_by(Rule.id)
        .with_for_update(read=True, key_share=True, of=Rule)
    )


def listening_rules() -> dict[str, list[Rule]]:
    """Enabled rules by event. They are locked against deletion, since runs are about to refer to them."""
    listeners = defaultdict(list)
    for rule in db.session.scalars(_listening()):
        for event in rule.events:
            listeners[event].append(rule)
    return dict(listeners)


def ids_in_scope(rule: Rule, kind_name: str, ids: list[int]) -> list[int]:
    """A rule with no active owner or a broken scope still gets its run, which fails and says why."""
    kind, owner = KINDS[kind_name], rule.owner
    try:
        scope = matching(kind, rule.scope)
    except Refused:
        return ids
    if owner and owner.is_active:
        scope &= may_see(owner, kind.asset_id)
    query = sa.select(kind.model.id).where(among(kind.model.id, ids), as_filter(scope))
    return sorted(db.session.scalars(query))


class Announcer:
    def __init__(self, actor: Actor, change_set: Recorder) -> None:
        self._actor = actor
        self._change_set = change_set
        self._waiting: dict[str, dict[int, tuple[str, ...]]] = defaultdict(dict)
        self._per_event = current_settings().findings_per_event
        self.cuts: dict[int, dict[str, Any]] = {}

    @cached_property
    def listeners(self) -> dict[str, list[Rule]]:
        # An undo is no event: the rule that it undoes would only do it all again.
        return {} if self._actor.by == "undo" else listening_rules()

    def add(self, event: str, item_id: int, changed_fields: tuple[str, ...] = ()) -> None:
        if event in self.listeners:
            waiting = self._waiting[event]
            waiting[item_id] = changed_fields
            if len(waiting) >= self._per_event:
                self._announce(event)

    def finish(self) -> None:
        for event in list(self._waiting):
            self._announce(event)

    def _announce(self, event: str) -> None:
        changed_fields = self._waiting.pop(event)
        source = self._actor.run
        chain = (*source.chain, source.rule_id) if source else ()
        depth = source.depth + 1 if source else 0
        for rule in self.listeners[event]:
            if rule.id in self.cuts:
                continue
            ids = ids_in_scope(rule, event.partition(".")[0], list(changed_fields))
            if not ids:
                continue
            if rule.id in chain or depth > MAX_DEPTH:
                reason = "chain" if rule.id in chain else "depth"
                self.cuts[rule.id] = {"rule_id": rule.id, "rule_name": rule.name, "reason": reason}
                continue
            groups = defaultdict(list)
            for item_id in ids:
                groups[changed_fields[item_id]].append(item_id)
            queue_run(
                rule,
                event,
                triggered_by_id=self._actor.user_id,
                woken_by_id=self._change_set.id,
                import_id=self._actor.import_id,
                source_run_id=source and source.id,
                depth=depth,
                chain=chain,
                input={"groups": [{"changed_fields": fields, "ids": ids} for fields, ids in groups.items()]},
            )
