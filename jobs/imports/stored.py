"""The little that matching needs to know of stored Findings."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from functools import cache
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa
from sqlalchemy.orm import aliased

from jobs.imports.contract import GONE, MERGED, Reported, Scope
from jobs.imports.identity import Identity, read_identity, without_release
from jobs.imports.older_findings import identities_from_fields
from models.changes.records import set_by_person, standing
from models.columns import Frozen
from models.database import db
from models.findings import Finding, FindingDetails, Note
from models.scans import Engagement, Test
from models.sql import Clause, among
from models.tickets import Ticket


class Stored(msgspec.Struct, gc=False):
    id: int
    test_id: int
    tool: str | None
    service: str | None
    match_key: str | None
    match_anchor: str | None
    report_digest: str | None
    unique_id_from_tool: str | None
    line: int | None
    severity: str
    scanner_severity: str | None
    scanner_status: str | None
    active: bool
    is_mitigated: bool
    # A false positive or out of scope, which no scan closes.
    is_dismissed: bool
    duplicate_of_id: int | None
    last_seen: datetime | None
    decided: Frozen
    has_duplicates: bool
    has_worse_duplicate: bool
    identity: Identity
    original_decided: Frozen | None
    # These two are not read with it. The second is set where the report is too old to change it.
    has_notes_or_tickets: bool = False
    is_read_only: bool = False

    @property
    def original_id(self) -> int:
        return self.duplicate_of_id or self.id

    @property
    def is_gone(self) -> bool:
        return self.scanner_status == GONE

    @property
    def is_decided(self) -> bool:
        """A wrong match would give another problem someone's decision. A rule's tag does not count."""
        return self.has_notes_or_tickets or any(
            record[0] == "user" or name in ("status", "severity")
            for decided in (self.decided, self.original_decided or Frozen())
            for name in decided
            if (record := standing(decided, name))
        )

    @property
    def is_edited_by_hand(self) -> bool:
        return any(set_by_person(self.decided, name) for name in self.decided)

    @property
    def is_played_down(self) -> bool:
        """Someone has rated it or set it aside, or could do so through another Finding of its problem."""
        if self.duplicate_of_id or self.has_duplicates or self.is_read_only:
            return True
        return bool(
            standing(self.decided, "severity") or (standing(self.decided, "status") and not self.active)
        )


class Original(msgspec.Struct, gc=False):
    """What shows whether a result of another series gives its problem anything new."""

    id: int
    severity: str
    date: date
    active: bool
    verified: bool
    is_mitigated: bool
    # A false positive or an accepted risk, which holds in every Engagement.
    is_set_aside: bool
    scanner_status: str | None
    duplicate_of_id: int | None
    archived: bool
    vulnerability_ids: tuple[str, ...]
    known_exploited: bool
    decided: Frozen
    is_in_default: bool


Scoped = TypeVar("Scoped", Stored, Reported)


@cache
def _stored_query() -> sa.Select[*tuple[Any, ...]]:
    other, original = aliased(Finding), aliased(Finding)
    worked_out = {
        "is_dismissed": Finding.false_p | Finding.out_of_scope,
        "has_duplicates": sa.exists().where(other.duplicate_of_id == Finding.id),
        "has_worse_duplicate": sa.exists().where(
            other.duplicate_of_id == Finding.id,
            other.scanner_severity > Finding.severity,
            other.scanner_status == "active",
        ),
        "original_decided": original.decided,
    }
    columns = (
        worked_out[name]
        if name in worked_out
        else getattr(Finding, name, None) or getattr(FindingDetails, name)
        for name in Stored.__struct_fields__[:-2]
    )
    return (
        sa.select(*columns)
        .select_from(Finding)
        .join(FindingDetails, FindingDetails.id == Finding.id)
        .outerjoin(original, original.id == Finding.duplicate_of_id)
        .where(Finding.scanner_status.is_distinct_from(MERGED))
    )


def read_stored(*conditions: Clause) -> list[Stored]:
    """Lowest id first."""
    stored, unidentified = [], {}
    for row in db.session.connection().execute(_stored_query().where(*conditions)):
        finding = Stored(*row)
        if text := row.identity:
            finding.identity = read_identity(text)
            finding.line = finding.identity.line
        else:
            unidentified[finding.id] = finding
        stored.append(finding)
    if unidentified:
        _identify(unidentified)
    return sorted(stored, key=lambda finding: finding.id)


def _identify(findings: dict[int, Stored]) -> None:
    """For Findings from before identities were stored. The next report that has one gives it its own."""
    for finding_id, identity in identities_from_fields(findings):
        findings[finding_id].identity = identity
    latest: dict[Any, datetime] = {}
    for old in findings.values():
        if old.last_seen:
            series = old.test_id, old.tool, old.service
            latest[series] = max(old.last_seen, latest.get(series, old.last_seen))
    for old in findings.values():
        was_missed = old.last_seen != latest.get((old.test_id, old.tool, old.service))
        if old.scanner_status is None and was_missed and (old.is_mitigated or old.is_dismissed):
            old.scanner_status = GONE


def find_notes_and_tickets(findings: list[Stored]) -> None:
    ids = {old.original_id for old in findings}
    holders = (sa.select(each.finding_id).where(among(each.finding_id, ids)) for each in (Note, Ticket))
    found = set(db.session.scalars(sa.union(*holders)))
    for old in findings:
        old.has_notes_or_tickets = old.original_id in found


def read_originals(ids: Iterable[int]) -> dict[int, Original]:
    worked_out = {
        "is_set_aside": Finding.false_p | Finding.risk_accepted,
        "is_in_default": Engagement.is_default,
    }
    columns = (worked_out[n] if n in worked_out else getattr(Finding, n) for n in Original.__struct_fields__)
    query = sa.select(*columns).select_from(Finding).join(Test).join(Engagement)
    rows = db.session.connection().execute(query.where(among(Finding.id, ids))) if ids else ()
    return {row.id: Original(*row) for row in rows}


def of_tool(tool: str) -> Clause:
    return sa.func.coalesce(Finding.tool, "") == tool


def scope_of(tool: str | None, service: str | None) -> Scope:
    """An image that is saved as "shop-1.2.tar" is the same service as "shop-1.3.tar"."""
    is_archive = service and service.endswith((".tar", ".tgz", ".tar.gz"))
    return Scope(tool or "", without_release(service) if service and is_archive else service or "")


def by_scope(findings: Iterable[Scoped]) -> dict[Scope, list[Scoped]]:
    groups: dict[Any, list[Scoped]] = defaultdict(list)
    for finding in findings:
        groups[finding.tool, finding.service].append(finding)
    scopes: dict[Scope, list[Scoped]] = defaultdict(list)
    for names, group in groups.items():
        scopes[scope_of(*names)] += group
    return scopes
