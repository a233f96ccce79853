"""One import, from a file to its record. The page, the API and the command all come through here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from jobs.imports.destination import Destination, ensure_asset, ensure_test, find_destination
from jobs.imports.feeds.lookup import enrich
from jobs.imports.formats import all_formats, format_named
from jobs.imports.reimport import Reimport
from jobs.imports.report import Report, read_report
from jobs.imports.statistics import statistics_of
from jobs.imports.triggers import wake_scan_rules
from jobs.imports.upload import Upload
from models.assets import Asset
from models.changes import Actor, open_door
from models.changes.door import lock_assets
from models.database import end_read, write
from models.errors import Refused
from models.fields.types import unique
from models.findings import Finding
from models.imports import Import, ImportStatus
from models.sql import among
from models.tickets import hand_over_tickets
from models.times import utc_now
from models.users import User

# DefectDojo's word for each outcome that its statistics have.
DELTA_NAMES = {"created": "created", "closed": "closed", "reopened": "reactivated", "untouched": "untouched"}
# How many of the places that a report did not cover its record names.
PLACES_NAMED = 10


def import_report(
    user: User | None,
    path: Path,
    upload: Upload,
    *,
    reimport: bool = True,
    file_name: str = "",
    progress: Callable[[str], None] = lambda stage: None,
) -> Import:
    """All or nothing: a refused import raises, and leaves only its record. No user means the command line."""
    file_name = file_name or path.name
    with failure_on_record(user, upload, file_name, reimport=reimport) as started:
        test = find_destination(user, upload, reimport=reimport).test
        if test and upload.scan_type and format_named(upload.scan_type).scan_type != test.scan_type:
            raise Refused(f"That Test holds {test.scan_type} reports, not {upload.scan_type}.", "scan_type")
        scan_type = test.scan_type if test else upload.scan_type
        end_read()
        progress("Reading")
        report = read_report(path, scan_type, upload.service)
        progress(f"Storing {len(report.findings):,} Findings")
        with write() as session:
            record = _record(user, upload, file_name, report.scan_type, started)
            record.status = ImportStatus.COMPLETED
            session.add(record)
            session.flush()
            _store(user, report, upload, record, reimport)
            record.finished = utc_now()
            wake_scan_rules(record)
        return record


@contextmanager
def failure_on_record(
    user: User | None, upload: Upload, file_name: str, *, reimport: bool
) -> Iterator[datetime]:
    started = utc_now()
    try:
        yield started
    except Exception as error:
        cause = str(error) if isinstance(error, Refused) else "Something went wrong. The cause is in the log."
        with write() as session:
            try:
                asset_id, engagement, test = find_destination(user, upload, reimport=reimport)
            except Refused:
                asset_id, engagement, test = Destination()
            lock_assets(Asset.id == asset_id)
            record = _record(user, upload, file_name, test.scan_type if test else upload.scan_type, started)
            record.status, record.error = ImportStatus.FAILED, cause
            record.asset_id, record.engagement, record.test = asset_id, engagement, test
            session.add(record)
            session.flush()
            wake_scan_rules(record)
        raise


def _record(user: User | None, upload: Upload, file_name: str, scan_type: str, started: datetime) -> Import:
    format = next((format for format in all_formats() if format.scan_type.lower() == scan_type.lower()), None)
    return Import(
        started=started,
        user_id=user and user.id,
        file_name=file_name[:500],
        scan_type=format and format.scan_type,
        dynamic=bool(format and format.dynamic),
        service=upload.service or None,
        **upload.build,
    )


def _store(user: User | None, report: Report, upload: Upload, record: Import, reimport: bool) -> None:
    actor = Actor.importer(user, record.id, report.scan_type)
    found = find_destination(user, upload, reimport=reimport)
    asset_id = found.asset_id or ensure_asset(user, upload, actor)
    with open_door(actor, [asset_id]) as door:
        test = ensure_test(asset_id, found, upload, report.scan_type, reimport=reimport)
        for name, value in {**upload.build, "tags": unique((*test.tags, *upload.tags))}.items():
            setattr(test, name, value)
        record.asset_id, record.engagement_id, record.test_id = asset_id, test.engagement_id, test.id
        record.service = ", ".join(sorted({scope.service for scope in report.scopes} - {""}))[:500] or None
        before = statistics_of(Finding.test_id == test.id)

        enrich(report.findings)
        work = Reimport(door, asset_id, test, upload)
        work.run(report, close_missing=reimport and upload.close_old_findings is not False)
        if upload.close_old_findings and not reimport:
            work.close_in_earlier_tests(report)

        hand_over_tickets(work.heirs)

        record.set_outcomes(work.outcomes)
        record.duplicates = work.duplicates
        work.outcomes["untouched"] += work.outcomes["updated"]
        delta = {
            name: statistics_of(among(Finding.id, work.outcomes[own])) for own, name in DELTA_NAMES.items()
        }
        record.statistics = {
            "before": before,
            "delta": delta,
            "after": statistics_of(Finding.test_id == test.id),
        }
        if work.kept_open:
            record.statistics["kept_open"] = {
                "total": work.kept_open.total(),
                "places": dict(work.kept_open.most_common(PLACES_NAMED)),
            }
