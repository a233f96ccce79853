"""Winds items back through their steps, and notes on the way how things stood at each."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any, NamedTuple

from jobs.imports.problems.writing import sighting_of
from jobs.runs.undo.history import Author, Entry
from jobs.runs.undo.redoing import by_element
from models.changes.steps import Created, Edited, Removed, Replaced, Step
from models.columns import Frozen
from models.fields import Item


class Turn(NamedTuple):
    """One change set's steps on the items, as they really happened."""

    author: Author
    # Each with its item just afterwards.
    steps: list[tuple[Step, Item]]
    # For each sighting, the id of its problem's original, before the change set and after it.
    problems_before: dict[int, int]
    problems_after: dict[int, int]
    # All the items, after it.
    items_after: dict[int, Item]


def rewind(
    items: Mapping[int, Item], entries: Mapping[int, list[Entry]]
) -> tuple[dict[int, Item], list[Turn]]:
    """Returns the items as they were before the first entry, and the turns since. It alters no item."""
    state, turns = dict(items), []
    newest_first = sorted(((each, item_id) for item_id, own in entries.items() for each in own), reverse=True)
    after = _problems(state)
    for author, own in groupby(newest_first, key=lambda pair: pair[0].author):
        steps: list[tuple[Step, Item]] = []
        items_after = dict(state)
        for (_, _, step), item_id in own:
            if isinstance(step, Removed) and step.heir in state:
                state[item_id] = state[step.heir] | step.values | {"id": item_id}
            if item := state.get(item_id):
                steps.append((step, item))
                if isinstance(step, Created):
                    del state[item_id]
                elif isinstance(step, Edited | Replaced):
                    state[item_id] = _before(item, step)
        before = _problems(state)
        turns.append(Turn(author, steps[::-1], before, after, items_after))
        after = before
    return state, turns[::-1]


def _problems(state: Mapping[int, Item]) -> dict[int, int]:
    return {sighting_of(item): item.get("duplicate_of_id") or item["id"] for item in state.values()}


def _before(item: Item, step: Edited | Replaced) -> Item:
    values: dict[str, Any] = step.values
    if isinstance(step, Edited):
        values = {name: old for name, (old, _) in step.values.items() if name in item}
        if "tags" in values:  # a run that release 0.1.0 pruned may have added others
            values["tags"] = by_element(item["tags"], step.values["tags"][1], values["tags"])
    decided = Frozen({name: by for name, by in (item["decided"] | step.decided).items() if by})
    return item | values | {"decided": decided}
