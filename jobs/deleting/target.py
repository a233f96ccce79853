"""What is to be deleted, and how much goes with it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import sqlalchemy as sa

from jobs.imports.engagements import MAIN_BRANCHES
from models.assets import Asset
from models.database import db
from models.errors import Forbidden, NotFound
from models.findings import Finding
from models.imports import Import
from models.scans import Engagement, Test
from models.sql import Clause, count_up_to
from models.users import User

Level = Literal["asset", "engagement", "test"]


class Counts(NamedTuple):
    engagements: int
    tests: int
    imports: int
    findings: int

    def __str__(self) -> str:
        nouns = ("Engagement", "Test", "import", "Finding")
        *first, last = (f"{n:,} {noun}{'s' * (n != 1)}" for n, noun in zip(self, nouns, strict=True))
        return f"{', '.join(first[not self.engagements :])} and {last}"


@dataclass(frozen=True)
class Target:
    level: Level
    id: int
    name: str
    asset_id: int
    asset_name: str

    @property
    def label(self) -> str:
        return self.level.capitalize()

    def __str__(self) -> str:
        own = f'the {self.label} "{self.name}"'
        return own if self.level == "asset" else f'{own} of "{self.asset_name}"'

    @property
    def engagement_ids(self) -> sa.Select[int]:
        which = {"asset": Engagement.asset_id == self.id, "engagement": Engagement.id == self.id}
        return sa.select(Engagement.id).where(which.get(self.level, sa.false()))

    @property
    def test_ids(self) -> sa.Select[int]:
        which = Test.id == self.id if self.level == "test" else Test.engagement_id.in_(self.engagement_ids)
        return sa.select(Test.id).where(which).correlate(None)

    @property
    def imports(self) -> Clause:
        columns = {"asset": Import.asset_id, "engagement": Import.engagement_id, "test": Import.test_id}
        return columns[self.level] == self.id

    @property
    def findings(self) -> Clause:
        return Finding.asset_id == self.id if self.level == "asset" else Finding.test_id.in_(self.test_ids)

    def counts(self) -> Counts:
        queries = (
            self.engagement_ids,
            self.test_ids,
            sa.select(Import.id).where(self.imports),
            sa.select(Finding.id).where(self.findings),
        )
        return Counts(*(count_up_to(query, None) for query in queries))

    def next_default(self) -> Engagement | None:
        """Where it is its Asset's default Engagement: the one that takes its place, if there is any."""
        is_default = self.engagement_ids.where(Engagement.is_default)
        if self.level != "engagement" or db.session.scalar(is_default) is None:
            return None
        others = sa.select(Engagement).where(Engagement.asset_id == self.asset_id, Engagement.id != self.id)
        is_main = sa.func.lower(Engagement.name).in_(MAIN_BRANCHES)
        order = Engagement.archived, Engagement.is_temporary, is_main.desc(), Engagement.id
        return db.session.scalar(others.order_by(*order).limit(1))


def find_target(user: User, level: Level, row_id: int) -> Target:
    if not user.is_superuser:
        raise Forbidden("Only a superuser may delete an Asset, an Engagement or a Test.")
    of_asset = Asset.id, Asset.name
    queries = {
        "asset": sa.select(Asset.name, *of_asset).where(Asset.id == row_id),
        "engagement": sa.select(Engagement.name, *of_asset).join(Asset).where(Engagement.id == row_id),
        "test": sa.select(sa.func.coalesce(Test.title, Test.scan_type), *of_asset)
        .select_from(Test)
        .join(Engagement)
        .join(Asset)
        .where(Test.id == row_id),
    }
    if not (row := db.session.execute(queries[level]).first()):
        raise NotFound(f"There is no such {level.capitalize()}.")
    return Target(level, row_id, *row)
