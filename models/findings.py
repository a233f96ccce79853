"""Findings and their notes. Written only by `models.changes`."""

from datetime import date as Date
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.assets import Asset
from models.columns import Frozen, JsonMap, JsonTuple, SeverityRank, flag
from models.database import NEVER_REUSE_IDS, Base
from models.scans import Test
from models.sql import indexed_start
from models.times import utc_now, utc_today

_CONSISTENT_STATUS = (
    "NOT (active AND (false_p OR out_of_scope OR is_mitigated OR risk_accepted OR duplicate))"
    " AND NOT (false_p AND (verified OR out_of_scope OR is_mitigated OR risk_accepted))"
    " AND NOT (out_of_scope AND (is_mitigated OR risk_accepted))"
    " AND NOT (is_mitigated AND risk_accepted)"
)


def _index_where(name: str, column: str, condition: str, on_sqlite: str | None = None) -> sa.Index:
    """Indexes only the rare rows, so that the common ones cost nothing to write."""
    return sa.Index(
        f"ix_findings_{name}",
        column,
        sqlite_where=sa.text(on_sqlite or condition),
        postgresql_where=sa.text(condition),
    )


class Finding(Base):
    __tablename__ = "findings"
    __table_args__ = (
        sa.CheckConstraint(_CONSISTENT_STATUS, name="consistent_status"),
        # The orders that the list pages by. With `archived` in them, skipping to a page reads no rows.
        *(sa.Index(None, name, "id", "archived") for name in ("severity", "date", "sla_expiration_date")),
        sa.Index("ix_findings_title", indexed_start(sa.column("title")), "id", "archived"),
        *(
            sa.Index(f"ix_findings_{name}", indexed_start(sa.column(name)))
            for name in ("component_name", "service", "purl")
        ),
        *(
            _index_where(column, column, f"{column} IS NOT NULL")
            for column in (
                "assignee",
                "cwe",
                "duplicate_of_id",
                "resembles_id",
                "risk_accepted_until",
                "dependency_scope",
            )
        ),
        *(
            _index_where(flag, "id", flag, f"{flag} = 1")
            for flag in (
                "false_p",
                "out_of_scope",
                "risk_accepted",
                "known_exploited",
                "is_secret",
                "archived",
            )
        ),
        NEVER_REUSE_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(default=1)
    asset_id: Mapped[int] = mapped_column(sa.ForeignKey("assets.id"), index=True)
    test_id: Mapped[int] = mapped_column(sa.ForeignKey("tests.id"), index=True)
    severity: Mapped[str] = mapped_column(SeverityRank)
    scanner_severity: Mapped[str | None] = mapped_column(SeverityRank)

    active: Mapped[bool] = mapped_column(default=True)
    verified: Mapped[bool] = mapped_column(default=False)
    false_p: Mapped[bool] = mapped_column(default=False)
    out_of_scope: Mapped[bool] = mapped_column(default=False)
    duplicate: Mapped[bool] = mapped_column(default=False)
    is_mitigated: Mapped[bool] = mapped_column(default=False)
    risk_accepted: Mapped[bool] = mapped_column(default=False)
    # What this Finding's own series last said: `active`, `gone`, or how the scanner set it aside.
    # Empty until an import has said.
    scanner_status: Mapped[str | None]
    # Its Engagement or its Asset is archived. It is copied here so that lists need no join to leave it out.
    archived: Mapped[bool] = flag()
    is_secret: Mapped[bool] = flag()

    date: Mapped[Date] = mapped_column(default=utc_today)
    sla_expiration_date: Mapped[Date | None]
    tags: Mapped[tuple[str, ...]] = mapped_column(JsonTuple, default=())
    decided: Mapped[Frozen] = mapped_column(JsonMap, default=Frozen())
    assignee: Mapped[str | None] = mapped_column(sa.ForeignKey("users.username"))

    known_exploited: Mapped[bool] = mapped_column(default=False)
    kev_due_date: Mapped[Date | None]
    epss_score: Mapped[float | None]
    epss_percentile: Mapped[float | None]
    cvssv3_score: Mapped[float | None]
    cwe: Mapped[int | None]
    vulnerability_ids: Mapped[tuple[str, ...]] = mapped_column(JsonTuple, default=())

    title: Mapped[str]
    component_name: Mapped[str | None]
    component_version: Mapped[str | None]
    purl: Mapped[str | None]
    dependency_scope: Mapped[str | None]
    fix_version: Mapped[str | None]
    file_path: Mapped[str | None]
    line: Mapped[int | None]
    service: Mapped[str | None]
    # The tool within a format that many tools write, such as SARIF.
    tool: Mapped[str | None]
    hash_code: Mapped[str]
    unique_id_from_tool: Mapped[str | None]
    vuln_id_from_tool: Mapped[str | None]

    duplicate_of_id: Mapped[int | None]
    # A Finding that this one may be, though the reports left too much doubt to give it that one's decisions.
    resembles_id: Mapped[int | None]
    # When it was last new to the default Engagement. Empty unless it has moved to or from there.
    reached_default: Mapped[datetime | None]
    last_seen: Mapped[datetime | None]
    mitigated: Mapped[datetime | None]
    reopened: Mapped[datetime | None]
    # Both outlast a close, so that a Finding that returns in time is accepted again.
    risk_accepted_reason: Mapped[str | None]
    risk_accepted_until: Mapped[Date | None]
    # The rules that have accepted it, none of which does so twice.
    risk_accepted_by_rules: Mapped[tuple[int, ...]] = mapped_column(JsonTuple, default=())

    asset: Mapped[Asset] = relationship()
    test: Mapped[Test] = relationship()
    details: Mapped["FindingDetails"] = relationship(
        primaryjoin="Finding.id == foreign(FindingDetails.id)", viewonly=True
    )
    notes: Mapped[list["Note"]] = relationship(order_by="Note.id.desc()", viewonly=True)


class FindingDetails(Base):
    """A Finding's long text, kept apart so that lists and sweeps read and rewrite narrow rows."""

    __tablename__ = "finding_details"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    # What the importer recognises the Finding by, and a digest of what the scanner last said of it.
    match_key: Mapped[str | None]
    match_anchor: Mapped[str | None]
    report_digest: Mapped[str | None]
    # The scanner's own account of which problem it is, which no edit changes: see `jobs.imports.identity`.
    identity: Mapped[str | None]
    # The id of the Finding that its sighting was first stored as. Empty until it has exchanged sightings.
    sighting_id: Mapped[int | None]
    cvssv3: Mapped[str | None]
    locations: Mapped[tuple[str, ...]] = mapped_column(JsonTuple, default=())
    description: Mapped[str | None]
    mitigation: Mapped[str | None]
    impact: Mapped[str | None]
    references: Mapped[str | None]
    # Which of those four texts the scanner wrote in Markdown.
    markdown_fields: Mapped[tuple[str, ...]] = mapped_column(JsonTuple, default=(), server_default="[]")


class Note(Base):
    """Names its author itself, because it outlives the rule and the run that wrote it."""

    __tablename__ = "notes"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    finding_id: Mapped[int] = mapped_column(sa.ForeignKey("findings.id"), index=True)
    created: Mapped[datetime] = mapped_column(default=utc_now)
    author: Mapped[str]
    rule_id: Mapped[int | None]
    run_id: Mapped[int | None]
    change_set_id: Mapped[int | None]
    text: Mapped[str]
