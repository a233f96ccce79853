"""Erases the text that quotes deleted items from deliveries, alerts and runs. The records themselves stay."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from models.alerts import Alert
from models.bulk import table_of
from models.database import Base, db
from models.deliveries import REPLAYABLE, Delivery, DeliveryStatus
from models.fields import Kind
from models.provenance import Cause, Provenance
from models.runs import Run, RunStatus, TraceRow
from models.sql import Clause, among

ERASED = "Its text was erased when an item that it was about was deleted."


def erase_messages(kind: Kind, item_ids: Collection[int]) -> None:
    """Call it while the items still have their timelines, which is where their deliveries are named."""
    its_kind = sa.select(Cause.kind).where(Cause.id == Provenance.cause_id).scalar_subquery()
    its_run = sa.select(Cause.run_id).where(Cause.id == Provenance.cause_id).scalar_subquery()
    sends = sa.select(Provenance.delivery_id, its_run.label("run_id")).where(
        among(Provenance.item_id, item_ids), Provenance.delivery_id.is_not(None), its_kind == kind.name
    )
    sent = db.session.execute(sends.distinct()).all()
    if not (ids := [each.delivery_id for each in sent]):
        return
    about_them = among(Delivery.id, ids)
    # With no payload there is nothing to replay.
    status = sa.case((Delivery.status.in_(REPLAYABLE), DeliveryStatus.SKIPPED.value), else_=Delivery.status)
    erased = dict.fromkeys(("payload", "message", "response", "private_error"))
    _update(Delivery, about_them, **erased, title="", log=[], error=ERASED, status=status)
    # Not by its delivery's run: an alert stays when its delivery is deleted or pruned.
    of_runs = among(Alert.run_id, {each.run_id for each in sent if each.run_id})
    title = f"An alert about {kind.plural}, of which some were deleted"
    _update(Alert, of_runs & among(Alert.delivery_id, ids), title=title)


def erase_errors(kind: Kind) -> None:
    """Of the runs that failed on an item which no longer exists."""
    is_gone = Run.error_item_id.is_not(None) & ~sa.exists().where(kind.model.id == Run.error_item_id)
    failed = (Run.status == RunStatus.ERROR) & (Run.kind == kind.name) & is_gone
    _update(TraceRow, TraceRow.run_id.in_(sa.select(Run.id).where(failed)), private_error=None)
    _update(Run, failed, private_error=None, error_item_id=None)


def _update(model: type[Base], where: Clause, **values: Any) -> None:
    db.session.connection().execute(sa.update(table_of(model)).where(where).values(values))
