"""What the Asset pages tell of each Asset's Findings and scans."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from models.database import db
from models.fields import FINDING
from models.filters import matching
from models.findings import Finding
from models.imports import Import, ImportStatus
from models.items import count_items
from models.scans import Engagement
from models.sql import FEW_ROWS, among
from models.times import utc_today

MOST_URGENT = 8
MOST_SCANS = 20
MOST_ENGAGEMENTS = 20
_ACTIVE = {"active": True}


def are_quick_to_count(asset_ids: Sequence[int]) -> bool:
    return count_items(FINDING, among(Finding.asset_id, asset_ids), FEW_ROWS) < FEW_ROWS


def active_counts(asset_ids: Sequence[int]) -> dict[int, Counter[str]]:
    """Of each Asset's active Findings: by severity, `overdue` and `total`."""
    overdue = sa.func.count().filter(Finding.sla_expiration_date < utc_today())
    query = (
        sa.select(Finding.asset_id, Finding.severity, sa.func.count(), overdue)
        .where(among(Finding.asset_id, asset_ids), matching(FINDING, _ACTIVE))
        .group_by(Finding.asset_id, Finding.severity)
    )
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for asset_id, severity, total, late in db.session.execute(query):
        counts[asset_id].update({severity: total, "total": total, "overdue": late})
    return counts


def most_urgent(asset_id: int) -> Sequence[Finding]:
    query = sa.select(Finding).where(Finding.asset_id == asset_id, matching(FINDING, _ACTIVE))
    order = Finding.severity.desc(), Finding.sla_expiration_date, Finding.id
    return db.session.scalars(query.order_by(*order).limit(MOST_URGENT)).all()


def last_scanned(asset_ids: Sequence[int]) -> dict[int | None, datetime]:
    query = sa.select(Import.asset_id, sa.func.max(Import.finished)).group_by(Import.asset_id)
    completed = query.where(among(Import.asset_id, asset_ids), Import.status == ImportStatus.COMPLETED)
    return dict(db.session.execute(completed).all())


def latest_scans(asset_id: int) -> Sequence[Import]:
    """The latest import of each scan type, for each Engagement and service."""
    series = Import.scan_type, Import.engagement_id, Import.service
    latest = sa.select(sa.func.max(Import.id)).where(Import.asset_id == asset_id).group_by(*series)
    query = sa.select(Import).where(Import.id.in_(latest)).options(selectinload(Import.engagement))
    return db.session.scalars(query.order_by(Import.id.desc()).limit(MOST_SCANS)).all()


def engagements(asset_id: int, most: int | None) -> Sequence[Engagement]:
    """The default, then those in use, the newest first."""
    query = sa.select(Engagement).where(Engagement.asset_id == asset_id)
    order = Engagement.is_default.desc(), Engagement.archived, Engagement.id.desc()
    return db.session.scalars(query.order_by(*order).limit(most)).all()
