"""Decisions on a problem that only undone imports had reported by then. They wait for another report."""

from typing import NamedTuple

from jobs.runs.undo.history import Author
from jobs.runs.undo.rewinding import Turn
from models.changes.records import standing
from models.changes.steps import Pairs
from models.fields import FINDING, Item


class Waiting(NamedTuple):
    # The one that was decided on, then those that other undone imports have added to its problem.
    sightings: list[int]
    change: Pairs
    then: Item
    author: Author
    sign: bool

    def problem_after(self, turn: Turn) -> int:
        """The id of its real original, or 0 if it had none."""
        return next(filter(None, map(turn.problems_after.get, self.sightings)), 0)

    def follow(self, undone: Turn) -> None:
        """The sighting that was decided on may be removed before its problem is reported again."""
        problem = self.problem_after(undone)
        fellows = {sighting for sighting, each in undone.problems_after.items() if each == problem}
        self.sightings.extend(sorted(fellows - set(self.sightings)))

    def still_holding(self, scan: Turn) -> Pairs:
        """A scan reopens what was marked fixed. In another Engagement, decisions may lapse or stay behind."""
        original = scan.items_after[self.problem_after(scan)]
        if self.change.get("is_mitigated") == (False, True) and not original["is_mitigated"]:
            return {}
        holding: Pairs = {}
        for name, (old, new) in self.change.items():
            decision = FINDING.fields[name].decision if name in FINDING.fields else None
            if name == "tags":
                if (lasting := tuple(tag for tag in new if tag in old or tag in original["tags"])) != old:
                    holding[name] = old, lasting
            elif not decision or standing(original["decided"], decision):
                holding[name] = old, new
        return holding
