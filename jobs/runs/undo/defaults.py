"""Which Engagement would have been an Asset's default at each moment, but for the imports that are undone."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from jobs.runs.undo.history import Author
from models.change_sets import ChangeSet
from models.database import db
from models.findings import Finding
from models.imports import Import, ImportStatus
from models.sql import among


class _Takeover(NamedTuple):
    """An undone import, whose Engagement became the default."""

    change_set_id: int
    default: int
    former: int | None


class Defaults:
    def __init__(self, undoing: Collection[int]) -> None:
        self._undoing = undoing
        self._takeovers = cache(self._read_takeovers)
        self._first_imports = cache(self._read_first_imports)

    def at(self, author: Author) -> int | None:
        default: int | None = author.details.get("default")
        for takeover in self._takeovers(author.asset_id) if default else ():
            if takeover.default == default and takeover.change_set_id < author.id:
                first = self._first_imports(author.asset_id)
                if first.get(default, author.id + 1) > author.id:
                    default = takeover.former or min(first, key=first.__getitem__, default=default)
        return default

    def duplicates_affected(self, author: Author) -> list[int]:
        """Another default may give any problem another original, also one that the import never reported."""
        if all(each.change_set_id != author.id for each in self._takeovers(author.asset_id)):
            return []
        duplicates = (Finding.asset_id == author.asset_id) & Finding.duplicate_of_id.is_not(None)
        return list(db.session.scalars(sa.select(Finding.id).where(duplicates)))

    def _read_takeovers(self, asset_id: int | None) -> list[_Takeover]:
        """Newest first."""
        if asset_id is None:
            return []
        is_undone = ChangeSet.undone.is_not(None) | among(ChangeSet.id, self._undoing)
        query = sa.select(ChangeSet.id, ChangeSet.details).where(ChangeSet.asset_id == asset_id, is_undone)
        imports = (
            _Takeover(change_set_id, details["default"], details["footprint"]["former_default_id"])
            for change_set_id, details in db.session.execute(query.order_by(ChangeSet.id.desc()))
            if "footprint" in details
        )
        return [each for each in imports if each.default != each.former]

    def _read_first_imports(self, asset_id: int | None) -> dict[int, int]:
        """By Engagement: the change set of its first import that is not undone."""
        query = sa.select(Import.engagement_id, sa.func.min(Import.change_set_id)).where(
            Import.asset_id == asset_id,
            Import.status == ImportStatus.COMPLETED,
            ~among(Import.change_set_id, self._undoing),
        )
        rows = db.session.execute(query.group_by(Import.engagement_id))
        return {engagement_id: first for engagement_id, first in rows if engagement_id and first}
