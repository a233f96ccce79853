"""The plain records that the door takes: what changes, and who changes it."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple, Self

import msgspec

from models.columns import Frozen, to_json
from models.runs import UNDO, Run
from models.users import User

# Entries in `Delta.values` that are not columns.
NOTE = "note"
HANDED_BACK = "handed_back"


class Decision(NamedTuple):
    """Who last set a field. Kept on the item for good, whatever becomes of its history."""

    by: str
    name: str
    # Of the user or rule.
    id: int | None
    at: str

    @property
    def when(self) -> datetime:
        return datetime.fromisoformat(self.at)


def decisions(decided: Frozen) -> dict[str, Decision]:
    return {name: Decision(*record[:4]) for name, record in decided.items()}


def with_extra(record: Sequence[Any], **extra: Any) -> list[Any]:
    """A stored `Decision` with a fifth element, which lasts until the field is next set.

    `change_set` is the id of the change set that made the decision.
    `waiting` is the decision of a person or rule that a scan's closing has put off until the Finding returns.
    `inactive` says that it was to make the Finding inactive, where the flags no longer show that.
    `jobs.imports.problems.decisions` adds two marks of its own.
    """
    return [*record[:4], (record[4] if len(record) > 4 else {}) | extra]


def signed(decision: Decision, change_set_id: int) -> list[Any]:
    return with_extra(decision, change_set=change_set_id)


def extra_of(record: Sequence[Any] | None, name: str) -> Any:
    return record[4].get(name) if record and len(record) > 4 else None


def standing(decided: Mapping[str, Any], name: str) -> Sequence[Any] | None:
    """The record of the person or rule whose decision on the field holds, if there is one."""
    record = decided.get(name)
    return record if record and record[0] in ("user", "rule") else extra_of(record, "waiting")  # type: ignore[no-any-return]


def set_by_person(decided: Frozen, name: str) -> bool:
    record = standing(decided, name)
    return record is not None and record[0] == "user"


@dataclass(eq=False, slots=True)
class Delta:
    """One change, never altered. Items that change alike share one, so it is worked out and encoded once."""

    # Field to (before, after). A NOTE is added as (None, text), and undone as (text, None).
    values: dict[str, tuple[Any, Any]]
    # The item's `decided` before the change.
    decided: Frozen
    # Records to store in place of "decided by this actor, now"; None leaves the field undecided.
    decide: dict[str, Any] = field(default_factory=dict)
    # Shown with the timeline entry.
    detail: dict[str, Any] | None = None
    _pickled: bytes = b""

    def __reduce__(self) -> tuple[Any, ...]:
        # Keeps the sharing across the chunks of a run's spool.
        self._pickled = self._pickled or pickle.dumps(
            (self.values, to_json(self.decided), self.decide, self.detail)
        )
        return _unpickled, (self._pickled,)


@lru_cache(maxsize=4096)
def _unpickled(pickled: bytes) -> Delta:
    values, decided, decide, detail = pickle.loads(pickled)
    return Delta(values, _shared(decided), decide, detail)


@lru_cache(maxsize=1024)
def _shared(decided: str) -> Frozen:
    return Frozen(msgspec.json.decode(decided))


class NodeName(NamedTuple):
    id: str
    name: str


class Changes(NamedTuple):
    """`deltas[n]` happens to the item `ids[n]`."""

    ids: list[int]
    deltas: list[Delta]
    node: NodeName | None = None


@dataclass(frozen=True)
class Actor:
    """Who makes a transaction's changes, and what the runs that they wake inherit."""

    by: str
    # The person who set it all off.
    user_id: int | None = None
    username: str | None = None
    label: str | None = None
    import_id: int | None = None
    run: Run | None = None

    @classmethod
    def person(cls, user: User) -> Self:
        return cls("user", user.id, user.username)

    @classmethod
    def importer(cls, user: User | None, import_id: int | None, label: str) -> Self:
        return cls("import", user.id if user else None, user.username if user else None, label, import_id)

    @classmethod
    def system(cls, label: str) -> Self:
        return cls("system", label=label)

    @classmethod
    def of_run(cls, run: Run) -> Self:
        if run.trigger == UNDO and run.triggered_by:
            return cls("undo", run.triggered_by_id, run.triggered_by.username, run=run)
        return cls("rule", run.triggered_by_id, run=run)

    def decision(self, at: datetime) -> Decision:
        stamp = at.isoformat(timespec="seconds")
        if self.run:
            return Decision(self.by, self.run.rule_name, self.run.rule_id, stamp)
        return Decision(self.by, self.label or self.username or "", self.user_id, stamp)
