"""Brings a Test's Findings in line with a report, through the door. The Asset is locked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa

from jobs.imports import following
from jobs.imports.contract import Reported
from jobs.imports.coverage import Gaps
from jobs.imports.duplicates import Originals
from jobs.imports.following import is_decided
from jobs.imports.matching import Matching
from jobs.imports.report import Report
from jobs.imports.stored import Stored, by_scope, in_tiers, read_stored
from jobs.imports.upload import Upload
from models.changes import Changes, Delta, Door, edits, status
from models.fields import FINDING, Item
from models.findings import Finding
from models.imports import OUTCOMES
from models.items import read_items, select_items
from models.provenance import Action
from models.scans import Test
from models.severity import RANK
from models.sql import among

T = TypeVar("T")
Pair = tuple[Reported, Stored]
BATCH = 5000


class Reimport:
    def __init__(self, door: Door, asset_id: int, test: Test, upload: Upload) -> None:
        self._door, self._asset_id, self._test, self._upload = door, asset_id, test, upload
        self._originals = Originals(asset_id, test)
        self.outcomes: dict[str, list[int]] = {outcome: [] for outcome in OUTCOMES}
        self.duplicates = 0
        # From the original's id to that of the duplicate that took its place.
        self.heirs: dict[int, int] = {}
        # How many Findings stay open in each place that the report did not cover.
        self.kept_open: Counter[str] = Counter()

    def run(self, report: Report, *, close_missing: bool) -> None:
        reported, stored = by_scope(report.findings), by_scope(read_stored(Finding.test_id == self._test.id))
        matchings = [Matching(reported[scope], *in_tiers(stored[scope])) for scope in sorted(report.scopes)]
        pairs = sorted(
            (pair for matching in matchings for pair in matching.pairs), key=lambda pair: pair[1].id
        )
        new = [finding for matching in matchings for finding in matching.new if self._is_wanted(finding)]
        stale = [pair for pair in pairs if self._may_change(*pair)]
        returning = [finding for finding, old in stale if old.is_mitigated or self._is_orphan(old)]
        originals = self._originals.of(
            [finding for finding in new + returning if finding.status != "mitigated"]
        )

        self._door.touch(FINDING, ["last_seen"], [(self._door.now, old.id) for _, old in pairs])
        for batch in _batches(stale):
            self._follow(batch, originals)
        changed = {finding_id for ids in self.outcomes.values() for finding_id in ids}
        self.outcomes["untouched"] = [old.id for _, old in pairs if old.id not in changed]
        for findings in _batches(new):
            self._create(findings, originals)
        if close_missing:
            self._close([old for matching in matchings for old in matching.missing], report)

    def close_in_earlier_tests(self, report: Report) -> None:
        test, reported = self._test, by_scope(report.findings)
        earlier = sa.select(Test.id).where(
            Test.engagement_id == test.engagement_id, Test.scan_type == test.scan_type, Test.id < test.id
        )
        series: dict[Any, list[Stored]] = {}
        for scope, olds in by_scope(read_stored(Finding.test_id.in_(earlier), ~Finding.is_mitigated)).items():
            for old in olds if scope in report.scopes else ():
                series.setdefault((scope, old.test_id), []).append(old)
        self._close(
            [old for (scope, _), olds in series.items() for old in Matching(reported[scope], olds).missing],
            report,
        )

    def _is_wanted(self, finding: Reported) -> bool:
        return RANK[finding.severity] >= RANK[self._upload.minimum_severity]

    def _is_orphan(self, old: Stored) -> bool:
        return old.duplicate_of_id is not None and old.duplicate_of_id not in self._originals

    def _may_change(self, finding: Reported, old: Stored) -> bool:
        handed_back = old.severity != old.scanner_severity and not is_decided(old.decided, "severity")
        return (
            finding.report_digest != old.report_digest
            or old.is_mitigated
            or handed_back
            or self._is_orphan(old)
        )

    def _create(self, findings: Sequence[Reported], originals: dict[int, int]) -> None:
        shared = {"asset_id": self._asset_id, "test_id": self._test.id, "last_seen": self._door.now}
        items = [following.new_values(finding, self._upload) | shared for finding in findings]
        for finding, item in zip(findings, items, strict=True):
            if original_id := originals.get(id(finding)):
                item |= status.mark_duplicate(item, original_id)
                self.duplicates += 1
        self.outcomes["created"] += self._door.create(FINDING, items)

    def _follow(self, pairs: Sequence[Pair], originals: dict[int, int]) -> None:
        orphaned_by = [old.duplicate_of_id or 0 for _, old in pairs if self._is_orphan(old)]
        items = _read([old.id for _, old in pairs] + orphaned_by, following.READS)
        changes = Changes([], [])
        for finding, old in pairs:
            item, reworded = items[old.id], finding.report_digest != old.report_digest
            reactivate = self._is_wanted(finding) and not self._upload.do_not_reactivate
            values = following.followed_values(item, finding)
            values |= following.reported_status(item, finding, reworded=reworded, reactivate=reactivate)
            records: dict[str, Any] = {}
            if not values.get("is_mitigated", item["is_mitigated"]):
                if original_id := originals.get(id(finding)):
                    values |= status.mark_duplicate(item, original_id)
                elif reactivate and self._is_orphan(old) and old.duplicate_of_id:
                    inherited, records = following.inheritance(item | values, items[old.duplicate_of_id])
                    values |= inherited
                    self.heirs.setdefault(old.duplicate_of_id, old.id)
            self._add(changes, item, edits.with_sla(item, values), records)
        self._door.change(FINDING, [changes])
        for names in (following.QUIET_FIELDS, following.QUIET_DETAILS):
            rows = [(*following.values_of(finding, names).values(), old.id) for finding, old in pairs]
            self._door.touch(FINDING, names, rows)

    def _close(self, missing: list[Stored], report: Report) -> None:
        missing = [old for old in missing if not old.is_mitigated]
        keys = {"decided", *status.STATUS_FIELDS}
        gaps_of: dict[int, Gaps] = {}
        if report.not_covered:
            olds = by_scope(missing)
            for scope, not_covered in report.not_covered.items():
                gaps = Gaps(not_covered)
                keys |= gaps.reads
                gaps_of |= {old.id: gaps for old in olds[scope]}
        for ids in _batches(sorted(old.id for old in missing)):
            changes = Changes([], [])
            for finding_id, item in _read(ids, keys).items():
                values = status.stop_reporting(item)
                if values and finding_id in gaps_of and (place := gaps_of[finding_id].around(item)):
                    self.kept_open[place] += 1
                else:
                    self._add(changes, item, values, {})
            self._door.change(FINDING, [changes])

    def _add(self, changes: Changes, item: Item, values: dict[str, Any], records: dict[str, Any]) -> None:
        if differences := edits.differences(item, values):
            changes.ids.append(item["id"])
            kept = following.kept_status_record(item | values)
            changes.deltas.append(Delta(differences, item["decided"], kept | records))
            action = status.action_of(differences)
            outcome = action if action in (Action.CLOSED, Action.REOPENED) else "updated"
            self.outcomes[outcome].append(item["id"])


def _read(ids: Sequence[int], keys: set[str]) -> dict[int, Item]:
    return {
        item["id"]: item for item in read_items(select_items(FINDING, keys).where(among(Finding.id, ids)))
    }


def _batches(things: Sequence[T]) -> Iterator[Sequence[T]]:
    return (things[start : start + BATCH] for start in range(0, len(things), BATCH))
