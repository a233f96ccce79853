"""The edits that people, imports and rules share. Each is a pure function from an item to new values."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from models.changes import status
from models.changes.records import HANDED_BACK, NOTE, set_by_person
from models.changes.sla import SLA_READS, current_sla
from models.changes.status import STATUS_FIELDS, TRANSITIONS, Status, Values
from models.changes.steps import Pairs
from models.columns import storable
from models.errors import Refused, suggestion
from models.fields import FINDING, Item, Kind
from models.fields.types import unique


@dataclass(frozen=True)
class Edit:
    # Every key that the function reads or sets.
    reads: tuple[str, ...]
    function: Callable[[Item, Any], Values]
    # Hashable. A rule's template can give each item another.
    argument: Any = None
    # What it asks for, as a change: field to (before, after). Undo respects that even where nothing changed.
    asks: Pairs = field(default_factory=dict, compare=False)

    def values(self, item: Item) -> Values:
        return self.function(item, self.argument)


def differences(item: Item, values: Values) -> dict[str, tuple[Any, Any]]:
    return {name: (item.get(name), after) for name, after in values.items() if item.get(name) != after}


def with_sla(finding: Item, values: Values) -> Values:
    """Adds the SLA date that follows, where the values change the severity or the day it was found."""
    if any(name in values and values[name] != finding[name] for name in ("severity", "date")):
        return values | current_sla({**finding, **values})
    return values


def set_fields(kind: Kind, given: Mapping[str, Any]) -> Edit:
    """Sets editable fields from values as a user gave them."""
    editable = [name for name, each in kind.fields.items() if each.editable]
    for name in given:
        if name not in editable:
            raise Refused(f'"{name}" is not a field that can be edited.{suggestion(name, editable)}', name)
    values = {name: kind.fields[name].parse(raw) for name, raw in given.items()}
    asks = {name: (None, value) for name, value in values.items()}
    if kind is FINDING and not values.keys().isdisjoint(("severity", "date")):
        return Edit((*values, *SLA_READS), lambda finding, _: with_sla(finding, values), asks=asks)
    return Edit(tuple(values), lambda *_: values, asks=asks)


def set_status(to: Status, note: str = "") -> Edit:
    """The note is added only where the status changes."""
    if to not in TRANSITIONS:
        raise Refused(f'status must be one of {", ".join(TRANSITIONS)}, not "{to}".', "status")

    def move(finding: Item, text: str) -> Values:
        values = TRANSITIONS[to](finding)
        return values | _note(finding, text) if differences(finding, values) else {}

    return Edit(STATUS_FIELDS, move, note, _asking(*status.MAIN_FLAGS[to]))


def transition(move: Callable[[Item], Values], sets: str | None = None) -> Edit:
    """Any function of `models.changes.status` as an edit. `sets` names the flag that it always turns on."""
    return Edit(STATUS_FIELDS, lambda finding, _: move(finding), asks=_asking(sets, True) if sets else {})


def _asking(flag: str, value: bool) -> Pairs:
    return {flag: (not value, value)}


def accept_risk(reason: str, until: date | None) -> Edit:
    reason = storable(reason).strip()
    return transition(lambda finding: status.accept_risk(finding, reason, until), "risk_accepted")


def add_tags(tags: Iterable[str]) -> Edit:
    def with_them(item: Item, added: tuple[str, ...]) -> Values:
        return {"tags": unique((*item["tags"], *added))}

    tags = tuple(tags)
    return Edit(("tags",), with_them, tags, {"tags": ((), tags)})


def remove_tags(tags: Iterable[str]) -> Edit:
    def without(item: Item, removed: tuple[str, ...]) -> Values:
        unwanted = {tag.lower() for tag in removed}
        return {"tags": tuple(tag for tag in item["tags"] if tag.lower() not in unwanted)}

    tags = tuple(tags)
    return Edit(("tags",), without, tags, {"tags": (tags, ())})


def _note(_: Item, text: str) -> Values:
    return {NOTE: storable(text).strip() or None}


def add_note(text: str) -> Edit:
    return Edit((), _note, text)


def hand_back(names: Iterable[str] = ("severity", "status", "assignee")) -> Edit:
    """Lets rules and reimports change these fields again, where a person had set them."""

    def lift(item: Item, wanted: tuple[str, ...]) -> Values:
        return {HANDED_BACK: tuple(name for name in wanted if set_by_person(item["decided"], name)) or None}

    names = tuple(names)
    return Edit((), lift, names, {HANDED_BACK: (None, names)})


def follow_sla() -> Edit:
    return Edit(SLA_READS, lambda finding, _: current_sla(finding))


def together(*edits: Edit) -> Edit:
    """Several edits as one change, each seeing those before it."""

    def in_turn(item: Item, _: None) -> Values:
        values: Values = {}
        for edit in edits:
            values |= edit.values({**item, **values})
        return values

    asks: Pairs = {}
    for name, (before, after) in (each for edit in edits for each in edit.asks.items()):
        if name == "tags" and name in asks:
            before, after = (*(asks[name][0] or ()), *(before or ())), (*asks[name][1], *after)
            after = tuple(tag for tag in after if tag.lower() not in map(str.lower, before))
        asks[name] = before, after
    return Edit(tuple({key for edit in edits for key in edit.reads}), in_turn, asks=asks)
