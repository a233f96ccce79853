"""Replaces the excerpts that stand for long values in all entries but a rule's.

A value is what the next change found, or what the item has now. One that neither tells was overwritten by a
person or an import, which cannot be undone. A replay never ends on it, so any whole value may stand in.
"""

from typing import Any

from models.migrations.old_history.tracks import Change, Item

_LONGEST = 500


def make_whole(item: Item) -> None:
    for track in item.tracks.values():
        for name in {name for change in track for name in change.truncated}:
            changes, value = [each for each in track if name in each.values], item.row[name]
            for change, previous in reversed(list(zip(changes, [None, *changes], strict=False))):
                if change.truncated:
                    change.values[name] = _before(name, change, value, previous), value
                value = change.values[name][0]


def _before(name: str, change: Change, after: Any, previous: Change | None) -> Any:
    removed, added = change.values[name]
    # The tags that differ are listed until they fill the room.
    is_listed = name == "tags" and max(sum(map(len, removed)), sum(map(len, added))) < _LONGEST
    if previous and not previous.truncated and not is_listed:
        return previous.values[name][1]
    if name == "tags":
        kept = [tag for tag in after if tag not in added]
        return kept + [tag for tag in removed if not _is_excerpt(tag) and tag not in kept]
    if name == "meta":
        others = {key: value for key, value in after.items() if key not in added}
        return others | {key: "" if _is_excerpt(value) else value for key, value in removed.items()}
    return after


def _is_excerpt(text: str) -> bool:
    return len(text) == _LONGEST and text.endswith("…")
