"""How a change is written into the timeline."""

from itertools import zip_longest
from typing import Any

from models.changes.records import Delta
from models.changes.status import action_of
from models.columns import to_json
from models.fields import Kind
from models.provenance import Action

LONGEST_VALUE = 500
_CONTEXT = 80


def entry_for(kind: Kind, delta: Delta, *, is_undo: bool = False) -> tuple[str, str, str | None]:
    """The `action`, `changes` and `detail` of a provenance row."""
    shown: dict[str, Any] = {}
    for name, pair in delta.values.items():
        field = kind.fields.get(name)
        if field and field.hidden:
            continue
        is_long = _is_long(pair[0]) or _is_long(pair[1])
        shown[name] = (*_around_difference(*pair), True) if is_long else pair
    action = action_of(delta.values)
    if is_undo and action in (Action.CLOSED, Action.REOPENED):
        action = Action.STATUS_CHANGE  # nothing was fixed, and nothing came back
    return action.value, to_json(shown), to_json(delta.detail) if delta.detail else None


def _is_long(value: Any) -> bool:
    if isinstance(value, tuple | dict):
        value = to_json(value)
    return isinstance(value, str) and len(value) > LONGEST_VALUE


def _around_difference(before: Any, after: Any) -> tuple[Any, Any]:
    if isinstance(before, tuple):
        return _elements_not_in(before, after), _elements_not_in(after, before)
    if isinstance(before, dict):
        return dict(_pairs_not_in(before, after)), dict(_pairs_not_in(after, before))
    differing = (at for at, (old, new) in enumerate(zip_longest(before or "", after or "")) if old != new)
    start = max(0, next(differing, 0) - _CONTEXT)
    return _excerpt(before, start), _excerpt(after, start)


def _excerpt(text: str | None, start: int = 0) -> str | None:
    if text is None or len(text) <= LONGEST_VALUE:
        return text
    shown = f"…{text[start:]}" if start else text
    return shown if len(shown) <= LONGEST_VALUE else f"{shown[: LONGEST_VALUE - 1]}…"


def _elements_not_in(elements: tuple[str, ...], others: tuple[str, ...]) -> list[str | None]:
    known, room, fitting = set(others), LONGEST_VALUE, []
    for element in elements:
        if element not in known and room > 0:
            fitting.append(_excerpt(element))
            room -= len(element)
    return fitting


def _pairs_not_in(pairs: dict[str, str], others: dict[str, str]) -> list[tuple[str, str | None]]:
    return [(name, _excerpt(value)) for name, value in pairs.items() if others.get(name) != value]
