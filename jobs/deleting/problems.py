"""Keeps each problem that is also reported outside what is being deleted."""

from collections.abc import Collection

from jobs.imports.heirs import choose_heir, take_over
from jobs.imports.problems.reading import read_problems
from jobs.imports.problems.settling import Occasion
from jobs.imports.problems.writing import ProblemWriter, record_occasion, record_sightings, sighting_of
from models.changes import Door, status
from models.fields import FINDING, Item


def rescue_problems(
    door: Door, asset_id: int, finding_ids: Collection[int], test_ids: Collection[int]
) -> list[int]:
    """Takes the Tests' sightings out of these Findings' problems. Returns the ids of the rows to remove.

    An original that has a duplicate elsewhere stays, and that duplicate's row goes in its place.
    """
    occasion = Occasion(door.actor.decision(door.now), door.now, is_import=False)
    record_occasion(door, asset_id, occasion)
    writer = ProblemWriter(door, occasion, wake_rules=False)
    going: list[int] = []
    originals: dict[int, int] = {}
    have_moved: list[Item] = []
    exchanged: list[tuple[int, int]] = []
    for finding_id, problem in read_problems(finding_ids).items():
        original = problem[0]
        if finding_id != original["id"]:
            continue
        if not (kept := [each for each in problem if each["test_id"] not in test_ids]):
            going += (each["id"] for each in problem)
            continue
        have_moved += (each for each in problem[1:] if each["sighting_id"] and each["test_id"] in test_ids)
        if heir := choose_heir(kept) if original["test_id"] in test_ids else None:
            # Undo tells by these ids which sighting was deleted.
            original["sighting_id"], heir["sighting_id"] = sighting_of(heir), sighting_of(original)
            exchanged += ((each["sighting_id"], each["id"]) for each in (original, heir))
            kept = [original, *(each for each in kept if each is not heir)]
        writer.remember(problem)
        if original["duplicate_of_id"]:  # two Findings can be each other's duplicate
            original |= status.unmark_duplicate(original)
        if heir:
            take_over(original, heir, occasion)
        writer.settle(kept, [original])
        lost = {each["id"] for each in problem} - {each["id"] for each in kept}
        originals |= dict.fromkeys(lost, original["id"])
    door.touch(FINDING, ["sighting_id"], exchanged, is_derived=True)
    writer.finish()
    door.hand_over(originals)
    record_sightings(door, have_moved)
    return [*going, *originals]
