"""What keeps something from being deleted: a run on hold, or a delivery that is still to be sent."""

from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from jobs.deleting.target import Target
from models.database import db
from models.deliveries import REPLAYABLE, UNFINISHED, Delivery
from models.fields import ASSET, FINDING
from models.findings import Finding
from models.provenance import Cause, Provenance
from models.runs import Run
from models.sql import Clause, Column, count_up_to
from models.tickets import Ticket

MOST_NAMED = 10


class Blockers(NamedTuple):
    """The ids of the first few of each."""

    held_runs: list[int]
    deliveries: list[int]

    def __str__(self) -> str:
        """Empty if there are none."""
        sentences = []
        if self.held_runs:
            sentences.append(f"Release the hold on {_named('run', 'runs', self.held_runs)} first.")
        if self.deliveries:
            waiting = _named("delivery", "deliveries", self.deliveries)
            sentences.append(f"Wait for {waiting} to be sent, or delete what is pending.")
        return " ".join(sentences)


def find_blockers(target: Target) -> Blockers:
    def first_ids(model: type[Run | Delivery], blocks: Clause, concerns_target: Clause) -> list[int]:
        blocking = sa.select(model.id).where(blocks)
        # Usually there is none at all, which spares reading the timelines.
        if not count_up_to(blocking, 1):
            return []
        ids = blocking.where(concerns_target).order_by(model.id).limit(MOST_NAMED)
        return list(db.session.scalars(ids))

    return Blockers(
        first_ids(Run, Run.hold_reason.is_not(None), Run.id.in_(_of_entries(target, Cause.run_id))),
        first_ids(Delivery, Delivery.status.in_(UNFINISHED), _is_sent_about(target)),
    )


def keep_blockers_away(target: Target) -> None:
    """Until the transaction ends, none of the runs concerned is put on hold, and no delivery is replayed."""
    runs = sa.select(Run.id).where(Run.id.in_(_of_entries(target, Cause.run_id))).order_by(Run.id)
    count_up_to(runs.with_for_update(read=True, key_share=True), None)
    failed = sa.select(Delivery.id).where(Delivery.status.in_(REPLAYABLE), _is_sent_about(target))
    count_up_to(failed.order_by(Delivery.id.desc()).with_for_update(), None)


def _finding_ids(target: Target) -> sa.CompoundSelect[int] | sa.Select[int]:
    """With the duplicates of its Findings, since one of those goes wherever an original stays."""
    own = sa.select(Finding.id).where(target.findings).correlate(None)
    if target.level == "asset":
        return own
    duplicate = aliased(Finding)
    return sa.union_all(own, sa.select(duplicate.id).where(duplicate.duplicate_of_id.in_(own)))


def _of_entries(target: Target, column: Column) -> sa.CompoundSelect[Any] | sa.Select[Any]:
    """The column, for each entry in the timelines of its items."""
    entries: sa.Select[Any] = sa.select(column).select_from(Provenance).join(Provenance.cause)
    entries = entries.where(column.is_not(None))
    of_findings = entries.where(Cause.kind == FINDING.name, Provenance.item_id.in_(_finding_ids(target)))
    if target.level != "asset":
        return of_findings
    return sa.union_all(of_findings, entries.where(Cause.kind == ASSET.name, Provenance.item_id == target.id))


def _is_sent_about(target: Target) -> Clause:
    # A ticket may have been handed over from the Finding whose timeline has the delivery.
    tickets = sa.select(Ticket.id).where(Ticket.finding_id.in_(_finding_ids(target)))
    return Delivery.id.in_(_of_entries(target, Provenance.delivery_id)) | Delivery.ticket_id.in_(tickets)


def _named(one: str, several: str, ids: list[int]) -> str:
    more = " and any later ones" if len(ids) == MOST_NAMED else ""
    return f"{one if len(ids) == 1 else several} {', '.join(map(str, ids))}{more}"
