"""An item's history, as one track of changes for each thing that can be decided, such as its severity.

Values are as JSON has them. A record says who decided: [by, name, id, at], and then a map of extras.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

Record = list[Any]
Pairs = dict[str, tuple[Any, Any]]

# They share the decision `status`.
STATUS_FIELDS = (
    *("active", "verified", "false_p", "out_of_scope", "duplicate", "is_mitigated", "risk_accepted"),
    *("mitigated", "risk_accepted_reason", "risk_accepted_until", "risk_accepted_by_rules"),
    "duplicate_of_id",
)
# They are changed element by element.
COLLECTIONS = ("tags", "meta")
# Parts of an entry that are no fields.
NOTE, HANDED_BACK = "note", "handed_back"


class Author(NamedTuple):
    """A cause, with what is known of its change set."""

    change_set_id: int
    by: str
    node: str | None
    created: datetime
    signature: Record
    # The change set that it undid.
    undoes: int | None
    # The change set of its own undo, and whether that left out items.
    undone_in: int | None
    is_partly_undone: bool


@dataclass(slots=True)
class Change:
    """What one entry did to one decision."""

    entry_id: int
    author: Author
    values: Pairs
    # The fields of which `values` has only excerpts.
    truncated: tuple[str, ...] = ()
    record_before: Record | None = None
    # A run that has since been pruned came just before it.
    follows_gap: bool = False
    # Where it reopened the Finding: the value that this replaced.
    replaced: dict[str, Any] | None = None


@dataclass(slots=True)
class Item:
    id: int
    # As it is now.
    row: dict[str, Any] = field(default_factory=dict)
    tracks: dict[str, list[Change]] = field(default_factory=dict)
    # Its `decided` as far as its entries have been followed, and all the records that it has had.
    records: dict[str, Record | None] = field(default_factory=dict)
    past_records: list[Record] = field(default_factory=list)
    reopened: datetime | None = None

    def value_after(self, entry_id: int, decision: str, name: str) -> Any:
        later = (each for each in self.tracks.get(decision, ()) if each.entry_id > entry_id)
        return next((each.values[name][0] for each in later if name in each.values), self.row[name])


class Entry(NamedTuple):
    id: int
    item: Item
    author: Author
    action: str
    # By decision.
    changes: dict[str, Change]
    # The records that it replaced. Only a rule's entry kept them.
    earlier: dict[str, Record]
    # The original whose place the Finding took.
    succeeds: int | None


def extra_of(record: Record | None, name: str) -> Any:
    return record[4].get(name) if record and len(record) > 4 else None


def with_extra(record: Record, **extra: Any) -> Record:
    return [*record[:4], (record[4] if len(record) > 4 else {}) | extra]


def standing(record: Record | None) -> Record | None:
    """That of the person or rule whose decision holds, or is waiting for a closed Finding's return."""
    waiting: Record | None = extra_of(record, "waiting")
    return record if record and record[0] in ("user", "rule") else waiting
