"""Which of the Findings that an undo would remove stay after all, or go only if that is confirmed."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from jobs.runs.undo.history import Entry
from jobs.runs.undo.outcome import QUIET, Entries, Outcome
from models.changes.steps import Confirmed, Edited
from models.database import db
from models.fields import FINDING, Item
from models.provenance import Cause, Provenance
from models.runs import Run
from models.sql import among
from models.tickets import Ticket, is_in_hand


class Keeping:
    """For the outcomes of one chunk."""

    def __init__(self, removed: dict[int, Outcome], items: dict[int, Item]) -> None:
        self._items = items
        concerned = {*removed, *(each.heir for each in removed.values() if each.heir)}
        ticketed = sa.select(Ticket.finding_id).where(among(Ticket.finding_id, concerned), is_in_hand())
        self._ticketed = set(db.session.scalars(ticketed))
        of_held_runs = sa.select(Cause.id).join(Run, Run.id == Cause.run_id)
        of_held_runs = of_held_runs.where(Run.hold_reason.is_not(None), Cause.kind == FINDING.name)
        entries = sa.select(Provenance.item_id).where(among(Provenance.item_id, removed))
        # Removing them would erase entries of a run that is on hold.
        self.held = set(db.session.scalars(entries.where(Provenance.cause_id.in_(of_held_runs))))

    def has_work_on_it(
        self, item_id: int, heir: int | None, entries: Entries, undone: Collection[int]
    ) -> bool:
        """Whether a person's decision or a ticket would go with it."""
        if heir is None:
            return item_id in self._ticketed or any(_by_a_person(own, undone) for own in entries.values())
        if self._items[item_id]["duplicate_of_id"]:
            return item_id in self._ticketed or _by_a_person(entries[item_id], undone)
        # An original hands all of that to its heir, unless the heir has a ticket of its own.
        return {item_id, heir} <= self._ticketed


def _by_a_person(entries: Iterable[Entry], undone: Collection[int]) -> bool:
    return any(
        author.by == "user" and author.id not in undone and not step.values.keys() <= QUIET
        for _, author, step in entries
        if isinstance(step, Edited | Confirmed)
    )
