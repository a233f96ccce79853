"""The steps that a change set records for each item, and how they are stored.

Undo winds an item back through its steps, and then does again those that are not being undone. So a step says
what it replaced, what was asked for, or both. Unlike a timeline entry, it holds each value whole.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from functools import lru_cache
from typing import Any

import msgspec
from pyroaring import BitMap64

from models.columns import Frozen
from models.fields import FieldType, Kind

# Field to (before, after).
Pairs = dict[str, tuple[Any, Any]]


class Step(msgspec.Struct, tag=str.lower, omit_defaults=True, eq=False):
    """Items that change alike share one, so it is never altered."""


class Edited(Step):
    """Someone set these fields."""

    values: Pairs = {}
    # The records of who had decided them before. None stands for nobody.
    decided: dict[str, Any] = {}
    # The id of the rule's node.
    node: str | None = None


class Confirmed(Step):
    """A person asked for these values, whether or not the item had them already."""

    values: Pairs = {}
    # The decision became theirs even where the value stayed the same.
    is_signed: bool = False


class Heard(Step):
    """What a scan said of a Finding, if anything, before its problem was settled."""

    # What the scanner wrote, also for the fields that someone had edited.
    values: dict[str, Any] = {}
    new_tags: tuple[str, ...] = ()
    # The new `scanner_status`.
    said: str | None = None
    may_reopen: bool = True
    # When it counts as closed, if it is said to be gone or mitigated.
    at: datetime | None = None


class Replaced(Step):
    """The values that something derived has replaced, such as the outcome of settling or of an undo."""

    values: dict[str, Any] = {}
    decided: dict[str, Any] = {}


class Created(Step):
    # How the item as reported differs from the item as stored.
    values: dict[str, Any] = {}
    # From a report that was older than its series' latest, which changes no other Finding.
    is_late: bool = False


class Removed(Step):
    """A Finding was deleted, and its problem lives on in `heir`."""

    heir: int
    values: dict[str, Any] = {}


class HandedOver(Step):
    """The Finding's notes and tickets went to another one."""

    notes: tuple[int, ...] = ()
    tickets: tuple[int, ...] = ()


class Undid(Step):
    """The item's steps in that change set no longer count."""

    change_set_id: int


_STEP = msgspec.json.Decoder(
    Edited | Confirmed | Heard | Replaced | Created | Removed | HandedOver | Undid,
)
_RECORD = msgspec.json.Decoder(list[tuple[msgspec.Raw, bytes]])
_FROM_JSON: dict[FieldType, Callable[[Any], Any]] = {
    FieldType.LIST: tuple,
    FieldType.MAP: Frozen,
    FieldType.DATE: date.fromisoformat,
    FieldType.MOMENT: datetime.fromisoformat,
}


def encode_record(groups: Iterable[tuple[bytes, BitMap64]]) -> str:
    """A JSON list of [step, ids], in the order of the steps. The ids are a Roaring bitmap, in Base64."""
    return msgspec.json.encode([(msgspec.Raw(step), ids.serialize()) for step, ids in groups]).decode()


def decode_record(text: str) -> Iterator[tuple[bytes, BitMap64]]:
    """The steps stay encoded, since a reader seldom wants them all."""
    return ((bytes(step), BitMap64.deserialize(ids)) for step, ids in _RECORD.decode(text))


@lru_cache(maxsize=4096)
def decode_step(kind: Kind, encoded: bytes) -> Step:
    def read(name: str, value: Any) -> Any:
        convert = _FROM_JSON.get(kind.fields[name].type) if name in kind.fields else None
        return convert(value) if convert and value is not None else value

    step: Step = _STEP.decode(encoded)
    if isinstance(step, Edited | Confirmed):
        step.values = {name: (read(name, old), read(name, new)) for name, (old, new) in step.values.items()}
    elif isinstance(step, Heard | Replaced | Created | Removed):
        step.values = {name: read(name, value) for name, value in step.values.items()}
    return step
