"""Works out what the Findings of one problem should be, once their sightings are up to date.

It depends only on those sightings and on what people and rules have decided, and not on the order in
which they came. It reads and writes nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from jobs.imports.contract import MERGED
from jobs.imports.identity import names_a_cve
from jobs.imports.problems import decisions, following
from jobs.imports.problems.following import CLOSES_AT, IS_REPORTED, OPEN, is_open, set_record
from models.changes import status
from models.changes.records import set_by_person, standing
from models.changes.status import STATUS_FIELDS
from models.columns import Frozen
from models.fields import Item
from models.fields.types import unique
from models.severity import RANK

# Keys of an item that are no fields: what the import has come to the sighting for, and whether
# it has been a Finding since before originals moved to the default Engagement.
OUTCOME, IS_OLD = "outcome", "is_old"
WHERE = ("engagement.id", "engagement.name", "engagement.is_default", "test.scan_type")
SIGHTING = (
    *following.SCANNER_FIELDS,
    *following.LIST_FIELDS,
    *following.QUIET_FIELDS,
    *("test_id", "identity", "scanner_severity", "scanner_status", "last_seen", "archived", *WHERE),
)


@dataclass(frozen=True)
class Occasion:
    """What a problem is settled for: an import, or a change to an Engagement."""

    # The record of who is changing it.
    by: Sequence[Any]
    now: datetime
    # No scan that closes a Finding took place after this.
    scanned_by: datetime | None = None
    # Only a scan brings a problem to the default Engagement as a new one.
    is_import: bool = True


@dataclass
class Settled:
    original: Item
    # The duplicate with which the original has exchanged sightings.
    left_behind: Item | None = None
    # The problem has reached the default Engagement, and rules are to see it as created.
    has_arrived: bool = False
    # Former originals, of problems that have turned out to be this one.
    merged: list[Item] = field(default_factory=list)


def settle(findings: list[Item], originals: list[Item], occasion: Occasion) -> Settled:
    """Changes `findings` in place. `originals` are those among them that were originals until now."""
    settled = _join(originals, occasion) if len(originals) > 1 else Settled(originals[0])
    original = settled.original
    duplicates = [each for each in findings if each is not original]
    for each in duplicates:
        each |= status.mark_duplicate(each, original["id"])
    has_grown = settled.merged or any(each["id"] is None for each in duplicates)
    if has_grown and not standing(original["decided"], "date"):
        original["date"] = min(each["date"] for each in findings)

    if duplicates and (holder := _holder(settled, duplicates, occasion)) is not original:
        _move(settled, holder, occasion)

    _follow_sighting(original, occasion, is_back=bool(original.get(IS_REPORTED) or settled.left_behind))
    for each in duplicates:
        decisions.drop_outdated_copies(each, original)
        if each["scanner_status"] == MERGED:
            each[CLOSES_AT] = original.get(CLOSES_AT)
        _follow_sighting(each, occasion, is_back=bool(each.get(IS_REPORTED)))
    if duplicates and not (original["is_mitigated"] or standing(original["decided"], "severity")):
        rated = (each["scanner_severity"] for each in _plain_sightings(findings))
        original["severity"] = max([original["severity"], *filter(None, rated)], key=RANK.__getitem__)
    if duplicates:
        _take_exploit_data(original, duplicates)
    return settled


def _take_exploit_data(original: Item, duplicates: list[Item]) -> None:
    """KEV and EPSS go by CVE, which the original's own scanner may not name."""
    if not (names_a_cve(original["vulnerability_ids"]) or standing(original["decided"], "vulnerability_ids")):
        cves = (name for each in duplicates for name in each["vulnerability_ids"] if names_a_cve([name]))
        original["vulnerability_ids"] = unique((*original["vulnerability_ids"], *cves))
    for names in (("known_exploited", "kev_due_date"), ("epss_score", "epss_percentile")):
        knowing = next((each for each in (original, *duplicates) if each[names[0]]), original)
        original |= {name: knowing[name] for name in names}


def _follow_sighting(finding: Item, occasion: Occasion, *, is_back: bool) -> None:
    if closes_at := finding.get(CLOSES_AT):
        following.close(finding, closes_at, occasion.by)
    elif is_open(finding) and (is_back or not finding["is_mitigated"]):
        following.report(finding, occasion.by)
    if (is_back or not finding["is_mitigated"]) and not standing(finding["decided"], "severity"):
        finding["severity"] = finding["scanner_severity"] or finding["severity"]


def _join(originals: list[Item], occasion: Occasion) -> Settled:
    """Of several originals that are one problem, the one with the weightiest decisions stays the original."""
    if in_default := next((each for each in originals if each["engagement.is_default"]), None):
        for each in originals:
            if each["engagement.is_default"]:
                continue
            if not each.get(IS_OLD):
                decisions.lapse(each, in_default)
            each["reached_default"] = occasion.now

    def claim(finding: Item) -> tuple[Any, ...]:
        decided = finding["decided"]
        return (
            decisions.weight(None if decisions.stays_behind(finding) else standing(decided, "status")),
            any(set_by_person(decided, name) for name in decided),
            bool(standing(decided, "severity")),
            finding["engagement.is_default"],
            -finding["id"],
        )

    original = max(originals, key=claim)
    merged = [each for each in originals if each is not original]
    for former in merged:
        if former["engagement.is_default"] and not original["engagement.is_default"]:
            decisions.mark_as_from_default(former)
        decisions.adopt_from_original(original, former)
    return Settled(original, merged=merged)


def _is_present(finding: Item) -> bool:
    """As far as anyone knows, the problem is there."""
    is_closed = finding["is_mitigated"] and not finding.get(IS_REPORTED)
    return is_open(finding) and not is_closed and not finding["archived"]


def _plain_sightings(findings: list[Item]) -> list[Item]:
    """Those that neither their scanner nor a decision about their place sets aside."""
    set_aside_in = {each["engagement.id"] for each in findings if decisions.stays_behind(each)}
    return [
        each
        for each in findings
        if each["scanner_status"] == "active"
        and _is_present(each)
        and each["engagement.id"] not in set_aside_in
        and not decisions.is_dismissed_duplicate(each)
    ]


def _holder(settled: Settled, duplicates: list[Item], occasion: Occasion) -> Item:
    """The Finding whose sighting the original should have."""
    original = settled.original
    is_plain = set(map(id, _plain_sightings([original, *duplicates])))

    def keeps_it_open(duplicate: Item) -> bool:
        """A problem that its original's series finds fixed is closed, until a series sees it later."""
        if duplicate.get(IS_REPORTED) or any(duplicate is former for former in settled.merged):
            return True
        if original["is_mitigated"] and not original.get(IS_REPORTED):
            return False
        if is_open(original) or original["scanner_status"] == "mitigated" or original["archived"]:
            return True
        seen, scanned_by = duplicate["last_seen"], occasion.scanned_by
        reaches_default = duplicate["engagement.is_default"] and not original["engagement.is_default"]
        return bool(reaches_default or (seen and scanned_by and seen > scanned_by))

    def rank(finding: Item) -> tuple[Any, ...]:
        is_present = _is_present(finding)
        return (
            not finding["archived"],
            id(finding) in is_plain,
            is_present and finding["engagement.is_default"],
            is_present and finding["engagement.id"] == original["engagement.id"],
            finding is original,
            bool(finding.get(IS_REPORTED)),
            finding["last_seen"] or occasion.now,
        )

    candidates = [
        each for each in duplicates if _is_present(each) and not decisions.is_dismissed_duplicate(each)
    ]
    # Once one of them keeps it open, all count again, as they will whenever it is next settled.
    if max((original, *filter(keeps_it_open, candidates)), key=rank) is original:
        return original
    return max(candidates, key=rank)


def _move(settled: Settled, duplicate: Item, occasion: Occasion) -> None:
    """The original takes the duplicate's sighting, and the duplicate the one that the original leaves."""
    original, settled.left_behind = settled.original, duplicate
    leaves = original["engagement.id"] != duplicate["engagement.id"]
    left, left_record = OPEN | {name: original[name] for name in ("is_mitigated", "mitigated")}, occasion.by
    if leaves and decisions.stays_behind(original):
        decisions.keep_inactive(original)
        left, left_record = {name: original[name] for name in STATUS_FIELDS}, original["decided"]["status"]
        original |= status.reopen(original)
        set_record(original, "status", occasion.by)
    if leaves and original["engagement.is_default"]:
        decisions.mark_as_from_default(original)
        original["reached_default"] = original["reached_default"] or occasion.now
    elif leaves and duplicate["engagement.is_default"] and occasion.is_import and not duplicate.get(IS_OLD):
        settled.has_arrived = decisions.lapse(original, duplicate) or not original["reached_default"]
        if settled.has_arrived:
            original["reached_default"] = occasion.now
    decisions.adopt_from_duplicate(original, duplicate)

    for name in (*SIGHTING, IS_REPORTED, CLOSES_AT, OUTCOME):
        kept, taken = original.get(name), duplicate.get(name)
        original[name], duplicate[name] = kept if standing(original["decided"], name) else taken, kept
    if duplicate["id"] is None:
        original["tags"] = unique((*original["tags"], *duplicate["tags"]))
        duplicate["date"] = original["date"]
        if duplicate.get("resembles_id") not in (None, original["id"]):
            original["resembles_id"] = duplicate["resembles_id"]
        duplicate["resembles_id"] = None
    duplicate |= left | status.mark_duplicate(duplicate, original["id"])
    duplicate["severity"] = duplicate["scanner_severity"] or duplicate["severity"]
    duplicate["decided"] = Frozen({"status": left_record})
    if not (is_open(duplicate) or duplicate["scanner_status"] == MERGED or duplicate.get(CLOSES_AT)):
        duplicate[CLOSES_AT] = occasion.now
