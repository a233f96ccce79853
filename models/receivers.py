"""Addresses that other systems post to, and what they posted."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.database import NEVER_REUSE_IDS, Base
from models.runs import Run
from models.sql import Clause
from models.times import utc_now
from models.users import User


class Receiver(Base):
    """Never renamed: triggers refer to the name."""

    __tablename__ = "receivers"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    owner_id: Mapped[int] = mapped_column(sa.ForeignKey("users.id"))
    # Everyone with Rule Edit may listen to it and read its receipts.
    shared: Mapped[bool] = mapped_column(default=False)
    created: Mapped[datetime] = mapped_column(default=utc_now)
    # Of the secret in its address.
    token_hash: Mapped[str] = mapped_column(unique=True)
    # That secret, and the one that signs, if any.
    encrypted_secrets: Mapped[str]
    checks_signature: Mapped[bool] = mapped_column(default=False)
    # The latest request to the right address that was turned away.
    refused: Mapped[datetime | None]
    refusal: Mapped[str | None]
    # JSON text.
    sample: Mapped[str | None] = mapped_column(deferred=True)

    owner: Mapped[User] = relationship()

    def is_managed_by(self, user: User) -> bool:
        return user.is_superuser or user.id == self.owner_id

    def is_usable_by(self, user: User) -> bool:
        return self.shared or self.is_managed_by(user)


receipt_runs = sa.Table(
    "receipt_runs",
    Base.metadata,
    sa.Column("run_id", sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("receipt_id", sa.ForeignKey("receipts.id", ondelete="CASCADE"), nullable=False, index=True),
)


class Receipt(Base):
    __tablename__ = "receipts"
    __table_args__ = (
        sa.Index(None, "receiver_id", "id"),
        sa.Index(None, "receiver_id", "digest"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    receiver_id: Mapped[int] = mapped_column(sa.ForeignKey("receivers.id", ondelete="CASCADE"))
    received: Mapped[datetime] = mapped_column(default=utc_now)
    # The sender's own id for the delivery, if it gave one.
    sender_id: Mapped[str | None]
    # Of that id and the body.
    digest: Mapped[str]
    repeats: Mapped[int] = mapped_column(default=0)
    size: Mapped[int]
    # JSON text.
    body: Mapped[str] = mapped_column(deferred=True)

    receiver: Mapped[Receiver] = relationship()
    runs: Mapped[list[Run]] = relationship(secondary=receipt_runs, order_by=Run.id, viewonly=True)


def may_use_receiver(user: User) -> Clause:
    """A payload may quote anything, so it is private to the receiver's owner unless they share it."""
    return sa.true() if user.is_superuser else Receiver.shared | (Receiver.owner_id == user.id)
