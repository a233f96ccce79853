"""What undoing would do, shown before anyone agrees to it."""

import msgspec

from jobs.runs.inquiries import Progress, no_progress
from jobs.runs.outlook import Outlook, Tally, titles_of
from jobs.runs.undo.targets import undoable
from jobs.runs.undo.walk import walk
from models.changes.records import standing
from models.fields import KINDS, Kind
from models.users import User

SAMPLE_SIZE = 25
MOST_LISTED = 200


class Listed(msgspec.Struct):
    id: int
    title: str = ""
    # Where something stays: which decision, and its `Decision` as a list.
    decision: str = ""
    set_by: list[str | int | None] | None = None


class KindOutlook(msgspec.Struct):
    outlook: Outlook = msgspec.field(default_factory=lambda: Outlook(0, [], []))
    not_permitted: int = 0
    # Each count is followed by the first of its items.
    # Items on which something that was decided later stays.
    items_staying: int = 0
    stays: list[Listed] = []
    removed: int = 0
    first_removed: list[Listed] = []
    # Findings that a person has decided on or that have a ticket, which only go if that is confirmed.
    decided: int = 0
    first_decided: list[Listed] = []
    # Findings that stay because a run that changed them is on hold.
    held: int = 0


class UndoOutlook(msgspec.Struct):
    by_kind: dict[str, KindOutlook]

    @property
    def total(self) -> int:
        """The undo's Items Changed."""
        return sum(each.outlook.items_changed + each.removed for each in self.by_kind.values())


def undo_outlook(
    user: User, change_set_ids: list[int], remove_decided: bool = False, *, progress: Progress = no_progress
) -> UndoOutlook:
    kinds = {each: undoable(user, each).kind for each in change_set_ids}
    return UndoOutlook(
        {
            name: of_kind(
                user, KINDS[name], [each for each in kinds if kinds[each] == name], remove_decided, progress
            )
            for name in dict.fromkeys(kinds.values())
        }
    )


def of_kind(user: User, kind: Kind, ids: list[int], remove_decided: bool, progress: Progress) -> KindOutlook:
    tally, result = Tally(kind, SAMPLE_SIZE), KindOutlook()
    for chunk in walk(user, kind, ids, remove_decided=remove_decided):
        tally.add(chunk.changes)
        result.not_permitted += len(chunk.not_permitted)
        for item_id, outcome in chunk.outcomes.items():
            result.items_staying += bool(outcome.stays)
            for decision in outcome.stays[: MOST_LISTED - len(result.stays)]:
                decided = chunk.items[item_id]["decided"]
                record = standing(decided, decision) or decided.get(decision)
                result.stays.append(Listed(item_id, "", decision, record and list(record[:4])))
        result.removed += len(removed := chunk.removed)
        result.first_removed += map(Listed, removed[: SAMPLE_SIZE - len(result.first_removed)])
        result.held += len(chunk.held)
        result.decided += len(chunk.decided)
        result.first_decided += map(Listed, chunk.decided[: MOST_LISTED - len(result.first_decided)])
        progress(chunk.done, chunk.total)
    listed = (*result.stays, *result.first_removed, *result.first_decided)
    titles = titles_of(kind, {each.id for each in listed})
    for each in listed:
        each.title = titles.get(each.id, "")
    result.outlook = tally.outlook()
    return result
