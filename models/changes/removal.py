"""Deletes items for good. Each function works in the caller's transaction, which has locked the Asset."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from models.assets import Asset
from models.bulk import delete_columns, table_of, update_columns
from models.cycles import Cycle
from models.database import Base, db
from models.deliveries import REPLAYABLE, Delivery, DeliveryStatus
from models.fields import ASSET, FINDING, Kind
from models.findings import Finding, FindingDetails, Note
from models.imports import Import
from models.lookups import lookup_value
from models.provenance import Cause, Provenance
from models.scans import Engagement, Series, Test
from models.sql import Clause, among, as_filter
from models.tickets import Ticket
from models.users import Grant

_FINDING_IS_GONE = "Its Finding was deleted."


def remove_findings(ids: Collection[int], heirs: Mapping[int, int] | None = None) -> None:
    """Use `Door.remove`, unless the whole Asset goes.

    What people and rules did to a Finding with an heir joins the heir's timeline.
    """
    if not ids:
        return
    if heirs:
        _hand_over_timelines(heirs)
    _remove_tickets(ids)
    _remove_lookups(FINDING, ids)
    _remove_timelines(FINDING, ids)
    _clear(Finding, "resembles_id", among(Finding.resembles_id, ids))
    _delete(Note, among(Note.finding_id, ids))
    _delete(FindingDetails, among(FindingDetails.id, ids))
    _delete(Finding, among(Finding.id, ids))


def remove_test(test_id: int) -> None:
    """It has no Findings left. The records of its imports stay."""
    _clear(Import, "test_id", Import.test_id == test_id)
    _delete(Series, Series.test_id == test_id)
    _delete_row(Test, test_id)


def remove_engagement(engagement_id: int) -> None:
    """It has no Tests left. If it was the default, the caller chooses the next one."""
    _clear(Import, "engagement_id", Import.engagement_id == engagement_id)
    _delete_row(Engagement, engagement_id)


def remove_asset(asset_id: int) -> None:
    """It has no Engagements left."""
    _clear(Import, "asset_id", Import.asset_id == asset_id)
    _remove_lookups(ASSET, [asset_id])
    _remove_timelines(ASSET, [asset_id])
    _delete(Cycle, Cycle.asset_id == asset_id)
    _delete(Grant, Grant.asset_id == asset_id)
    _delete_row(Asset, asset_id)


def _remove_tickets(finding_ids: Collection[int]) -> None:
    """A ticket stays in its tracker. What has not been sent there yet never will be."""
    ids = db.session.scalars(sa.select(Ticket.id).where(among(Ticket.finding_id, finding_ids))).all()
    if not ids:
        return
    of_tickets = among(Delivery.ticket_id, ids)
    unsent = Delivery.status.in_((DeliveryStatus.PENDING, DeliveryStatus.DISPATCHED, *REPLAYABLE))
    locked = sa.select(Delivery).where(of_tickets, as_filter(unsent)).order_by(Delivery.id).with_for_update()
    for delivery in db.session.scalars(locked.execution_options(populate_existing=True)).all():
        if delivery.status == DeliveryStatus.DISPATCHED:
            delivery.called_off = _FINDING_IS_GONE
        else:
            delivery.skip(_FINDING_IS_GONE)
    _clear(Delivery, "ticket_id", of_tickets)
    _delete(Ticket, among(Ticket.id, ids))


def _remove_lookups(kind: Kind, ids: Collection[int]) -> None:
    """A lookup is indexed by its values, so those are read from the items first."""
    for field in kind.fields.values():
        if field.lookup is None:
            continue
        lists = db.session.execute(sa.select(kind.model.id, field.column).where(among(kind.model.id, ids)))
        if keys := sorted({(lookup_value(each), item_id) for item_id, values in lists for each in values}):
            delete_columns(
                field.lookup, dict(zip(("value", "item_id"), zip(*keys, strict=True), strict=True))
            )


def _hand_over_timelines(heirs: Mapping[int, int]) -> None:
    entries = sa.select(Provenance.id, Provenance.item_id).join(Provenance.cause)
    entries = entries.where(Cause.kind == FINDING.name, Cause.by.in_(("user", "rule")))
    if moving := db.session.execute(entries.where(among(Provenance.item_id, heirs))).all():
        moved = {"item_id": [heirs[entry.item_id] for entry in moving]}
        update_columns(table_of(Provenance), [entry.id for entry in moving], moved, bump_version=False)


def _remove_timelines(kind: Kind, ids: Collection[int]) -> None:
    # Findings and Assets share ids, and only an entry's cause says which it is about.
    its_kind = sa.select(Cause.kind).where(Cause.id == Provenance.cause_id).scalar_subquery()
    _delete(Provenance, among(Provenance.item_id, ids) & (its_kind == kind.name))


def _clear(model: type[Base], column: str, where: Clause) -> None:
    db.session.flush()
    db.session.connection().execute(sa.update(table_of(model)).where(where).values({column: None}))


def _delete(model: type[Base], where: Clause) -> None:
    db.session.flush()
    db.session.connection().execute(sa.delete(table_of(model)).where(where))


def _delete_row(model: type[Asset | Engagement | Test], row_id: int) -> None:
    """Also takes it out of the session, and has loaded imports read their references again."""
    _delete(model, model.id == row_id)
    session = db.session()
    if loaded := session.identity_map.get(session.identity_key(model, row_id)):
        session.expunge(loaded)
    for each in list(session.identity_map.values()):
        if isinstance(each, Import):
            session.expire(each)
