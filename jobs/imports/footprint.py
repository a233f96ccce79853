"""What an import did besides changing Findings. It is kept in the import's change set, for Undo."""

from datetime import datetime
from typing import Self

import msgspec
import sqlalchemy as sa

from models.change_sets import ChangeSet
from models.database import db
from models.scans import Engagement, Test
from models.times import utc_now


class Footprint(msgspec.Struct):
    asset_id: int
    # The Asset's default Engagement until then.
    former_default_id: int | None
    began: datetime
    organization_id: int = 0
    engagement_id: int = 0
    test_id: int = 0
    # Names the Asset and the Engagement, which an undo may remove.
    place: str = ""
    # Which of `organization`, `asset`, `engagement` and `test` the import created.
    created: list[str] = []
    # The Test, and the earlier ones whose series it continued.
    test_ids: list[int] = []
    # See `SeriesLog.replaced`.
    series: dict[str, tuple[datetime, bool] | None] = {}

    @classmethod
    def begin(cls, asset_id: int, created: list[str]) -> Self:
        """With the Asset locked, before the import finds or creates its Engagement."""
        default = sa.select(Engagement.id).where(Engagement.asset_id == asset_id, Engagement.is_default)
        return cls(asset_id, db.session.scalar(default), utc_now(), created=created)

    @classmethod
    def of(cls, change_set: ChangeSet) -> Self:
        return msgspec.convert(change_set.details["footprint"], cls)

    def note_target(self, test: Test, earlier_test_ids: list[int]) -> None:
        engagement = test.engagement
        self.organization_id = engagement.asset.organization_id
        self.engagement_id, self.test_id = engagement.id, test.id
        self.test_ids = [*earlier_test_ids, test.id]
        self.place = f"{engagement.asset.name}, {engagement.name}"
        self.created += [
            name for name, row in (("engagement", engagement), ("test", test)) if row.created >= self.began
        ]

    def shares_a_series_with(self, other: "Footprint") -> bool:
        return bool(set(self.test_ids) & set(other.test_ids) and self.series.keys() & other.series.keys())
