"""A Finding's ticket in a tracker. It outlives its deliveries, so pruning never leads to a second one."""

from collections.abc import Container, Mapping, Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from models.database import NEVER_REUSE_IDS, Base, db
from models.deliveries import ACTIVE, Delivery
from models.sql import Clause, among

# Held, with `lock_name`, by whatever gives a ticket an active delivery.
TICKETS_LOCK = "tickets"


class Ticket(Base):
    __tablename__ = "tickets"
    __table_args__ = (sa.UniqueConstraint("finding_id", "connection_name"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    finding_id: Mapped[int] = mapped_column(sa.ForeignKey("findings.id"))
    connection_name: Mapped[str]
    # Empty until the tracker has confirmed it: `SEC-12`, or `owner/name#12`.
    key: Mapped[str | None] = mapped_column(index=True)
    url: Mapped[str | None]
    # A Finding that reopens after this gets a comment.
    current_as_of: Mapped[datetime]
    # Set from just before a request to create it until the outcome is known: {project, marker}, and when.
    unsure_of: Mapped[dict[str, str] | None] = mapped_column(sa.JSON(none_as_null=True))
    unsure_since: Mapped[datetime | None]


def is_in_hand() -> Clause:
    """It exists in the tracker, or a delivery is on its way to create it."""
    on_its_way = sa.exists().where(Delivery.ticket_id == Ticket.id, Delivery.status.in_(ACTIVE))
    return Ticket.key.is_not(None) | on_its_way


def tickets_of(finding_id: int) -> Sequence[Ticket]:
    confirmed = sa.select(Ticket).where(Ticket.finding_id == finding_id, Ticket.key.is_not(None))
    return db.session.scalars(confirmed.order_by(Ticket.id)).all()


def hand_over_tickets(heirs: Mapping[int, int], only: Container[int] | None = None) -> list[tuple[int, int]]:
    """Moves tickets from each Finding to its heir, unless that has its own.

    Returns each one's id with that of the Finding that it has left.
    """
    concerned = sa.select(Ticket).where(among(Ticket.finding_id, [*heirs, *heirs.values()]))
    tickets = db.session.scalars(concerned).all()
    taken = {(ticket.finding_id, ticket.connection_name) for ticket in tickets}
    moved = []
    for ticket in tickets:
        heir = heirs.get(ticket.finding_id) if only is None or ticket.id in only else None
        if heir and (heir, ticket.connection_name) not in taken:
            taken.add((heir, ticket.connection_name))
            moved.append((ticket.id, ticket.finding_id))
            ticket.finding_id = heir
    db.session.flush()
    return moved
