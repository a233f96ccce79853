"""One import, from its files to its record. The page, the API and the command all come through here."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from jobs.imports.archiving import set_asset_archived
from jobs.imports.destination import (
    Destination,
    ensure_asset,
    ensure_target,
    find_destination,
    lock_destination,
)
from jobs.imports.engagements import set_archived
from jobs.imports.feeds.lookup import enrich
from jobs.imports.footprint import Footprint
from jobs.imports.formats import all_formats, format_named
from jobs.imports.reading.limits import BadReport
from jobs.imports.reimport import Reimport
from jobs.imports.report import Report, as_one_scan, read_report
from jobs.imports.statistics import Statistics, duplicates_among, statistics_of
from jobs.imports.triggers import wake_scan_rules
from jobs.imports.upload import Upload
from models.changes import Actor, Door, open_door
from models.columns import storable
from models.database import end_read, write
from models.errors import Refused
from models.fields.types import unique
from models.findings import Finding
from models.imports import Import, ImportStatus
from models.scans import Test
from models.sql import among
from models.times import utc_now
from models.users import User

# DefectDojo's word for each outcome that its statistics have.
DELTA_NAMES = {"created": "created", "closed": "closed", "reopened": "reactivated", "untouched": "untouched"}
# How many of the places that a report did not cover its record names, and how many warnings it keeps.
PLACES_NAMED = 10
MOST_WARNINGS = 100


class ReportFile(NamedTuple):
    path: Path
    # As its sender named it.
    name: str


@dataclass
class Importer:
    """Imports for one user, or with none for the command line. Each import is all or nothing."""

    user: User | None
    upload: Upload
    reimport: bool = True
    progress: Callable[[str], None] = lambda stage: None
    # The records of those that were refused.
    failures: list[Import] = field(default_factory=list)
    # A file that was uploaded with the others, and could not be read.
    _refused: str | None = None

    def import_scan(self, files: Sequence[ReportFile]) -> Import:
        """The files are one scan. If it is refused this raises, and leaves only its record."""
        with self.failure_on_record(files) as started:
            scan_type = self._scan_type()
            reports = [self._read(file, scan_type, is_alone=len(files) == 1) for file in files]
            if len(types := sorted({report.scan_type for report in reports})) > 1:
                raise BadReport(
                    f"The files are of several scan types ({', '.join(types)}). Upload each type alone."
                )
            return self._store(as_one_scan(reports), files, started)

    def import_each_type(self, files: Sequence[ReportFile]) -> list[Import]:
        """The files of each scan type are one scan. The records of refused files come last."""
        if len(files) == 1:
            return [self.import_scan(files)]
        with self.failure_on_record(files) as started:
            scan_type = self._scan_type()
        scans: dict[str, list[tuple[ReportFile, Report]]] = defaultdict(list)
        for file in files:
            with suppress(Refused), self.failure_on_record([file]):
                report = self._read(file, scan_type, is_alone=True)
                scans[report.scan_type].append((file, report))
        self._refused = self.failures[0].file_name if self.failures else None
        records = []
        for parts in scans.values():
            own, reports = zip(*parts, strict=True)
            with suppress(Refused), self.failure_on_record(own):
                records.append(self._store(as_one_scan(reports), own, started))
        return records + self.failures

    @contextmanager
    def failure_on_record(self, files: Sequence[ReportFile]) -> Iterator[datetime]:
        started = utc_now()
        try:
            yield started
        except Exception as error:
            cause = (
                str(error) if isinstance(error, Refused) else "Something went wrong. The cause is in the log."
            )
            with write() as session:
                try:
                    asset_id, engagement, test = lock_destination(
                        self.user, self.upload, reimport=self.reimport
                    )
                except Refused:
                    asset_id, engagement, test = Destination()
                record = self._record(files, test.scan_type if test else self.upload.scan_type, started)
                record.status, record.error = ImportStatus.FAILED, cause
                record.asset_id, record.engagement, record.test = asset_id, engagement, test
                session.add(record)
                session.flush()
                wake_scan_rules(record)
            self.failures.append(record)
            raise

    def _scan_type(self) -> str:
        """Empty if it is to be recognised. An upload that could not be stored is refused here, unread."""
        test, named = (
            find_destination(self.user, self.upload, reimport=self.reimport).test,
            self.upload.scan_type,
        )
        if test and named and format_named(named).scan_type != test.scan_type:
            raise Refused(f"That Test holds {test.scan_type} reports, not {named}.", "scan_type")
        scan_type = test.scan_type if test else named
        end_read()
        return scan_type

    def _read(self, file: ReportFile, scan_type: str, *, is_alone: bool) -> Report:
        self.progress("Reading")
        try:
            return read_report(file.path, scan_type, self.upload.service)
        except BadReport as refusal:
            raise refusal if is_alone else BadReport(f"{file.name[:200]}: {refusal.message}") from None

    def _record(self, files: Sequence[ReportFile], scan_type: str, started: datetime) -> Import:
        format = next((each for each in all_formats() if each.scan_type.lower() == scan_type.lower()), None)
        return Import(
            started=started,
            user_id=self.user and self.user.id,
            file_name=", ".join(file.name for file in files)[:500],
            scan_type=format and format.scan_type,
            dynamic=bool(format and format.dynamic),
            service=self.upload.service or None,
            **self.upload.build,
        )

    def _store(self, report: Report, files: Sequence[ReportFile], started: datetime) -> Import:
        self.progress(f"Storing {len(report.findings):,} Findings")
        with write() as session:
            record = self._record(files, report.scan_type, started)
            record.status = ImportStatus.COMPLETED
            session.add(record)
            session.flush()
            self._apply(report, record)
            record.finished = utc_now()
            wake_scan_rules(record)
        return record

    def _apply(self, report: Report, record: Import) -> None:
        upload, actor = self.upload, Actor.importer(self.user, record.id, report.scan_type)
        found = lock_destination(self.user, upload, reimport=self.reimport)
        asset_id, created = (found.asset_id, []) if found.asset_id else ensure_asset(self.user, upload, actor)
        with open_door(actor, [asset_id]) as door:
            footprint = Footprint.begin(asset_id, created)
            target = ensure_target(asset_id, found, upload, report.scan_type, reimport=self.reimport)
            test, warnings = target.test, []
            if target.left_alone:
                warnings.append(
                    f"The Test follows the branch {target.left_alone}, so it was left alone."
                    f" This report went to the Engagement “{test.engagement.name}”."
                )
            footprint.note_target(test, target.earlier_test_ids)
            set_asset_archived(door, self.user, asset_id, False, how=" by uploading a report")
            set_archived(door, test.engagement, False)
            record.asset_id, record.engagement_id, record.test_id = asset_id, test.engagement_id, test.id
            record.service = (
                ", ".join(sorted({scope.service for scope in report.scopes} - {""}))[:500] or None
            )
            before = statistics_of(Finding.test_id == test.id)

            enrich(report.findings)
            closes = self.reimport if upload.close_old_findings is None else upload.close_old_findings
            if closes and self._refused:
                closes = False
                warnings.append(
                    f"Nothing was closed: “{self._refused}” was refused, and may belong to this scan."
                )
            work = Reimport(door, test, upload, target.earlier_test_ids, close_missing=closes)
            work.run(report)

            _label_test(door, test, upload.tags, upload.build if work.is_latest else {})
            record.warnings = tuple(map(storable, (*warnings, *work.warnings)))[:MOST_WARNINGS]
            _record_outcomes(record, work, before)
            record.change_set_id = door.change_set.id
            footprint.series = work.series
            door.change_set.details["footprint"] = footprint


def import_report(user: User | None, path: Path, upload: Upload, *, reimport: bool = True) -> Import:
    return Importer(user, upload, reimport).import_scan([ReportFile(path, path.name)])


def _label_test(door: Door, test: Test, tags: Sequence[str], build: dict[str, str]) -> None:
    note = partial(door.change_set.setting, test.engagement.asset_id)
    for tag in map(str.lower, tags):
        note(f"tag {test.id} {tag}", tag in map(str.lower, test.tags), True)
    test.tags = unique((*test.tags, *tags))
    for name, value in build.items():
        note(f"field {test.id} {name}", getattr(test, name), value)
        setattr(test, name, value)


def _record_outcomes(record: Import, work: Reimport, before: Statistics) -> None:
    outcomes = work.outcomes
    record.set_outcomes(outcomes)
    outcomes["untouched"] += outcomes["updated"]
    delta = {name: statistics_of(among(Finding.id, outcomes[own])) for own, name in DELTA_NAMES.items()}
    reported = [each for outcome in ("created", "reopened", "untouched") for each in outcomes[outcome]]
    has_duplicates = any(counts["total"]["duplicate"] for counts in delta.values())
    duplicates: dict[str, Any] = (
        duplicates_among(among(Finding.id, reported)) if has_duplicates else {"total": 0, "of": []}
    )
    record.duplicates = duplicates["total"]
    after = statistics_of(Finding.test_id == record.test_id)
    record.statistics = {"before": before, "delta": delta, "after": after, "duplicates": duplicates}
    if work.kept_open:
        record.statistics["kept_open"] = {
            "total": work.kept_open.total(),
            "places": dict(work.kept_open.most_common(PLACES_NAMED)),
        }
