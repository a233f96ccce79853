"""Writes one chunk of an undo through the door."""

from collections import defaultdict
from typing import Any

from jobs.imports.problems.writing import record_sightings
from jobs.runs.undo.walk import Chunk
from models.changes import Door
from models.changes.rows import move_notes
from models.changes.steps import Undid
from models.fields import Kind
from models.findings import Note


def store(door: Door, kind: Kind, chunk: Chunk, change_set_id: int) -> None:
    door.change(kind, chunk.changes, is_derived=True)
    quiet: dict[str, list[tuple[Any, int]]] = defaultdict(list)
    for item_id, outcome in chunk.outcomes.items():
        for name, value in outcome.quiet.items():
            quiet[name].append((value, item_id))
    for name, rows in quiet.items():
        door.touch(kind, [name], rows, is_derived=True)

    heirs = {item_id: outcome.heir for item_id, outcome in chunk.outcomes.items() if outcome.heir}
    removed = chunk.removed
    door.hand_over({each: heirs[each] for each in heirs.keys() - set(removed)})
    for former, moved in chunk.handed_over.items():
        delta = chunk.outcomes[former].delta if former in chunk.outcomes else None
        if delta and delta.values.get("duplicate") == (True, False):
            door.hand_back(former, moved)
    door.change_set.alike(kind, chunk.undone, Undid(change_set_id))
    if removed:
        _keep_what_others_need(door, chunk)
        door.remove(removed, {each: heirs[each] for each in removed if each in heirs})


def _keep_what_others_need(door: Door, chunk: Chunk) -> None:
    """Of the Findings that go, those that have held a sighting which stays."""
    heirs = {each: heir for each in chunk.removed if (heir := chunk.outcomes[each].heir)}
    succeeded = {each: heir for each, heir in heirs.items() if chunk.outcomes[each].is_succeeded}
    items = (chunk.items[each] for each in heirs)
    record_sightings(door, (each for each in items if each["sighting_id"] or each["id"] in succeeded))
    # A person's note on a duplicate is on its original already. A rule's is not.
    move_notes(succeeded, Note.rule_id.is_not(None))
