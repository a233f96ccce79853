"""Matches a report with its series, and decides what each Finding's sighting becomes. The Asset is locked."""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import chain

from jobs.imports.contract import Reported, Scope
from jobs.imports.coverage import Gaps
from jobs.imports.duplicates import OtherSeries
from jobs.imports.matching import Matching, Moves
from jobs.imports.matching.leftovers import never_seen, resemblances, take_aliases
from jobs.imports.matching.twins import grouped
from jobs.imports.merge import Merge, Sightings
from jobs.imports.report import Report
from jobs.imports.series import SeriesLog
from jobs.imports.stored import Stored, by_scope, find_notes_and_tickets, of_tool, read_stored, scope_of
from jobs.imports.upload import Upload
from models.changes import Door
from models.fields import FINDING
from models.findings import Finding
from models.items import read_items, select_items
from models.scans import Test
from models.sql import among

SEEN_LATER = "what a later scan saw"


class Reimport:
    """The Test continues the series of `earlier_test_ids`, whose Findings move to it when reported."""

    def __init__(
        self,
        door: Door,
        test: Test,
        upload: Upload,
        earlier_test_ids: Collection[int],
        *,
        close_missing: bool,
    ) -> None:
        self._door, self._test, self._close_missing = door, test, close_missing
        self._test_ids = [*earlier_test_ids, test.id]
        self._time = upload.scan_time(door.now)
        self._log = SeriesLog(self._test_ids, self._time)
        self._merge = Merge(door, test, upload)
        # The Findings of earlier Tests that each stands for, by its id.
        self._earlier: dict[int, list[Stored]] = {}
        self.outcomes = self._merge.outcomes
        self.series = self._log.replaced
        # How many Findings stay open in each place that the report did not cover.
        self.kept_open: Counter[str] = Counter()
        self.warnings: list[str] = []
        self.is_latest = True

    def run(self, report: Report) -> None:
        reported = by_scope(report.findings)
        coverage = {scope_of(*scope): statements for scope, statements in report.coverage.items()}
        scopes = sorted({scope_of(*each) for each in report.scopes})
        # Tool by tool, so that two tools in one file meet each other's Findings as two files would.
        for tool, own_scopes in grouped(scopes, lambda scope: scope.tool).items():
            stored = by_scope(read_stored(among(Finding.test_id, self._test_ids), of_tool(tool)))
            found = Sightings()
            missing = {
                scope: self._match(
                    scope, reported[scope], stored[scope], Gaps(coverage.get(scope, ())), found
                )
                for scope in own_scopes
            }
            # A report of other services alone may be of something else too, though it is clean for this one.
            has_only_news = bool(found.new and not found.pairs)
            matched = by_scope(old for _, old in found.pairs if not old.is_gone)
            for scope, olds in missing.items():
                if olds is not None:
                    is_unrelated = not matched[scope] if reported[scope] else has_only_news
                    self._close(scope, olds, found, is_unrelated=is_unrelated)
            self._take_over([old for scope in own_scopes for old in stored[scope]], found)
            self._merge.store(found, OtherSeries(self._test, self._test_ids, tool))

    def _match(
        self, scope: Scope, reported: list[Reported], stored: list[Stored], gaps: Gaps, into: Sightings
    ) -> list[Stored] | None:
        """Returns the Findings that the scan looked for and lacks. None if it is too old to close any."""
        if len(self._test_ids) > 1:
            stored, earlier = _latest_of_each_problem(stored)
            self._earlier |= earlier
        later = self._log.later_scan(scope)
        for old in stored if later else ():
            old.is_read_only = True
        moves = Moves.ANY if self._close_missing else Moves.CHECKOUT
        matching = Matching(reported, stored, moves=moves, other_paths=gaps.paths)
        if matching.new and matching.missing:
            find_notes_and_tickets(matching.missing)
            matching.pair_the_undecided()
        aliases = take_aliases(matching)
        into.resembling |= {id(new): old.original_id for new, old in resemblances(matching)}

        if later:
            self.is_latest = False
            self._warn(
                scope,
                f"The report is older than the latest scan of its series, of {later:%Y-%m-%d %H:%M} UTC."
                " It added the problems that were never seen, and changed no other Finding.",
            )
            self._log.record(scope, spared_findings=None)
            into.late += never_seen(matching)
            into.unchanged_by_late += matching.pairs
            return None
        into.new += matching.new
        into.pairs += matching.pairs
        into.merged += aliases
        into.merged += ((new, each) for new, old in matching.pairs for each in self._earlier.get(old.id, ()))
        if (names := matching.names).same_files:
            into.other_checkout |= {
                old.id for _, old in matching.pairs if names.is_other_checkout(old.identity.path)
            }
        return self._looked_for(matching, gaps) if self._close_missing else []

    def _close(self, scope: Scope, missing: list[Stored], into: Sightings, *, is_unrelated: bool) -> None:
        spared = {old.id for old in self._log.to_spare(scope, missing)} if is_unrelated else set()
        if spared:
            self._warn(
                scope,
                f"The report has none of its series' {len(spared):,} open Findings, so it may be of something"
                " else, and closed none of them. The next report that lacks them will.",
            )
        for old in missing:
            if old.id not in spared:
                into.missing += (old, *self._earlier.get(old.id, ()))
        self._log.record(scope, spared_findings=bool(spared))

    def _take_over(self, stored: list[Stored], found: Sightings) -> None:
        """Moves to this Test what it reports, what stays open, and what has a decision to return to."""
        if earlier := [old for old in stored if old.test_id != self._test.id]:
            reported = {old.id for _, old in (*found.pairs, *found.unchanged_by_late)}
            replaced = {old.id for old in chain(*self._earlier.values())}
            ended = {old.id for old in (*found.missing, *(old for old in earlier if old.is_gone))}
            moving = (
                old
                for old in earlier
                if old.id not in replaced and (old.id in reported or old.id not in ended or old.is_decided)
            )
            self._door.touch(FINDING, ["test_id"], [(self._test.id, old.id) for old in moving])

    def _looked_for(self, matching: Matching, gaps: Gaps) -> list[Stored]:
        """The missing Findings whose absence is news, and is evidence."""
        missing = [
            old for old in matching.missing if not (old.is_gone and (old.is_mitigated or old.is_dismissed))
        ]
        locations: dict[int, tuple[str, ...]] = defaultdict(tuple)
        if gaps.needs_locations:
            query = select_items(FINDING, ["locations"]).where(among(Finding.id, (old.id for old in missing)))
            locations |= {item["id"]: item["locations"] for item in read_items(query)}
        looked_for, names = [], matching.names
        for old in missing:
            own = old.identity
            gap = gaps.around(own, names.path_now(own), names.check_now(own), locations[old.id])
            if not (gap or (old.last_seen and self._time.is_before(old.last_seen))):
                looked_for.append(old)
            elif not (old.is_mitigated or old.is_dismissed):
                self.kept_open[gap or SEEN_LATER] += 1
        return looked_for

    def _warn(self, scope: Scope, text: str) -> None:
        name = " of ".join(filter(None, scope))
        self.warnings.append(f"{name}: {text}" if name else text)


def _latest_of_each_problem(stored: list[Stored]) -> tuple[list[Stored], dict[int, list[Stored]]]:
    """Several Tests may each have a Finding of a problem. Those of the latest stand for the earlier ones."""
    latest, earlier = [], {}
    for findings in grouped(stored, lambda old: old.original_id).values():
        test_id = max(old.test_id for old in findings)
        latest += (own := [old for old in findings if old.test_id == test_id])
        earlier[own[0].id] = [old for old in findings if old.test_id != test_id]
    return latest, earlier
