"""Change sets: all that one run, edit or import changed, recorded so that it can be undone."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from models.columns import flag
from models.database import NEVER_REUSE_IDS, Base


class ChangeSet(Base):
    """Its id is taken under the Assets' locks, so an item's change sets are in the order of their ids.

    It outlives a pruned run, because undoing anything earlier has to do that run's steps again.
    """

    __tablename__ = "change_sets"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    # `user`, `rule`, `undo`, `import` or `system`, with the name and id of that user or rule.
    by: Mapped[str]
    name: Mapped[str]
    by_id: Mapped[int | None]
    created: Mapped[datetime]
    # Set on an import's, so that Undo can pass over those of other Assets unread.
    asset_id: Mapped[int | None] = mapped_column(index=True)
    # What Undo needs besides the items' steps, such as which Engagement was the default.
    details: Mapped[dict[str, Any]] = mapped_column(sa.JSON, default=dict)

    undone: Mapped[datetime | None]
    undone_by: Mapped[str | None]
    undo_run_id: Mapped[int | None]
    # The undo left out items that its user could not edit, or did not agree to remove.
    is_partly_undone: Mapped[bool] = flag()

    @property
    def is_edit(self) -> bool:
        """A person's edit that changed something. `details` then has the `kind` and number of its `items`."""
        return self.by == "user" and "items" in self.details

    @property
    def is_undone(self) -> bool:
        """With nothing left to undo."""
        return self.undone is not None and not self.is_partly_undone


class ChangeRecord(Base):
    """The steps of about a thousand items. `models.changes.steps` has their format."""

    __tablename__ = "change_records"
    __table_args__ = (sa.Index(None, "change_set_id", "kind", "first_id", "last_id"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    change_set_id: Mapped[int]
    # Of the items: `finding` or `asset`.
    kind: Mapped[str]
    # The lowest and the highest of their ids.
    first_id: Mapped[int]
    last_id: Mapped[int]
    steps: Mapped[str]
