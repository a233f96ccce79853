"""Why each item changed: its timeline."""

from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, joinedload, mapped_column, relationship

from models.database import NEVER_REUSE_IDS, Base, db
from models.sql import ENDS, Clause, Column, member_of

_FEW_CAUSES = 8


class Action(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    CLOSED = "closed"
    REOPENED = "reopened"
    DUPLICATE = "duplicate"
    STATUS_CHANGE = "status_change"
    NOTIFIED = "notified"
    DELIVERED = "delivered"


class Cause(Base):
    """What all the entries of one node, import or edit share. Names stay when the ids are unlinked."""

    __tablename__ = "causes"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    # Of the entries' items: `finding` or `asset`.
    kind: Mapped[str]
    # `user`, `rule`, `undo`, `import` or `system`.
    by: Mapped[str]
    # Its entries tell of a message or ticket, not of a change.
    is_send: Mapped[bool]
    created: Mapped[datetime]
    rule_id: Mapped[int | None] = mapped_column(sa.ForeignKey("rules.id", ondelete="SET NULL"), index=True)
    rule_name: Mapped[str | None]
    run_id: Mapped[int | None] = mapped_column(sa.ForeignKey("runs.id", ondelete="SET NULL"), index=True)
    node_id: Mapped[str | None]
    node_name: Mapped[str | None]
    username: Mapped[str | None]
    import_id: Mapped[int | None] = mapped_column(index=True)
    # What an import or the system was doing, such as "Trivy Scan" or "Accepted risk expired".
    label: Mapped[str | None]
    change_set_id: Mapped[int | None] = mapped_column(index=True)


class Provenance(Base):
    """The largest table. It has no foreign keys, which PostgreSQL would check row by row."""

    __tablename__ = "provenance"
    __table_args__ = (sa.Index(None, "item_id", "cause_id"), sa.Index(None, "cause_id", "item_id"))

    id: Mapped[int] = mapped_column(primary_key=True)
    cause_id: Mapped[int]
    item_id: Mapped[int]
    action: Mapped[str]
    # Field to [before, after], with a third element, true, where they are truncated.
    stored_changes: Mapped[dict[str, list[Any]]] = mapped_column("changes", sa.JSON)
    # More to show: `ai` ({model, answer, reason}).
    detail: Mapped[dict[str, Any] | None] = mapped_column(sa.JSON(none_as_null=True))
    delivery_id: Mapped[int | None]

    cause: Mapped[Cause] = relationship(primaryjoin="foreign(Provenance.cause_id) == Cause.id", viewonly=True)

    @property
    def changes(self) -> dict[str, dict[str, Any]]:
        return spelt_out(self.stored_changes)


def spelt_out(stored_changes: dict[str, list[Any]]) -> dict[str, dict[str, Any]]:
    return {
        name: {"before": before, "after": after, "truncated": bool(truncated)}
        for name, (before, after, *truncated) in stored_changes.items()
    }


def timeline(kind_name: str, item_id: int) -> sa.Select[Provenance]:
    """An item's entries, newest first. The caller has checked that the item is visible."""
    return (
        sa.select(Provenance)
        .where(Provenance.item_id == item_id, Provenance.cause.has(Cause.kind == kind_name))
        .options(joinedload(Provenance.cause))
        .order_by(Provenance.id.desc())
    )


def was_changed(item_id: Column, kind_name: str, *of_cause: Clause) -> Clause:
    """Whether one of the matching causes changed the item."""
    causes = (Cause.kind == kind_name, ~Cause.is_send, *of_cause)
    matching = sa.select(Cause.id).where(*causes)
    # One run has few causes, and named outright they make each probe a single look in an index.
    if len(named := db.session.scalars(matching.limit(_FEW_CAUSES + 1)).all()) <= _FEW_CAUSES:
        changed = sa.select(Provenance.item_id).where(Provenance.cause_id.in_(named))
    else:
        changed = sa.select(Provenance.item_id).join(Provenance.cause).where(*causes)
    # Cause by cause, because the index then has each end at hand.
    of_one = (sa.select(end(Provenance.item_id)).where(Provenance.cause_id == Cause.id) for end in ENDS)
    ends = (end(query.scalar_subquery()) for end, query in zip(ENDS, of_one, strict=True))
    return member_of(item_id, changed, sa.select(*ends).select_from(Cause).where(*causes))
