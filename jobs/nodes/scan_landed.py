"""Triggers that react to one import."""

from collections.abc import Mapping
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import Field

from jobs.engine.context import Context, Source
from jobs.nodes.scans import IMPORT_CONTEXT, ScanTrigger, ScanTypes, import_values, latest_imports
from models.database import db
from models.fields import FINDING, Kind
from models.filters import matching
from models.findings import Finding
from models.imports import OUTCOMES, Import, ImportStatus
from models.sql import among

_BY_HAND = "Has no scan to work on: records a run that changes nothing."
_NO_SCAN = "A run started by hand has no scan to work on. Import a report, or use Preview to try the latest."


class OnImport(ScanTrigger):
    """Runs once for each import into an Asset in scope. The item is the Asset; `ctx` tells of the import."""

    type = "trigger.import"
    label = "When a Scan Has Landed"
    icon = "file-import"
    adds = IMPORT_CONTEXT
    by_hand = _BY_HAND

    on: Literal["completed", "failed", "any"] = Field("completed", title="When an import has")
    """A failed import is one that was refused, such as a truncated report."""
    scan_types: ScanTypes = Field(default_factory=list, title="Scan types")
    """With none, every type."""

    @property
    def _statuses(self) -> list[str]:
        return [
            status for status in (ImportStatus.COMPLETED, ImportStatus.FAILED) if self.on in (status, "any")
        ]

    def events(self) -> tuple[str, ...]:
        return tuple(f"import.{status}" for status in self._statuses)

    def on_import(self, record: Import) -> bool:
        return not self.scan_types or record.scan_type in self.scan_types

    def describe(self) -> str:
        outcome = "" if self.on == "any" else f" {self.on}"
        return f"{' or '.join(self.scan_types) or 'Any scan'}{outcome}: {super().describe()}"

    def source(self, context: Context, given: Mapping[str, Any]) -> Source:
        if "import" in given:
            records = latest_imports(Import.id == given["import"])
            notice = None if records else "The import was deleted while this run waited."
        elif context.run_id is None:
            of_types = Import.scan_type.in_(self.scan_types) if self.scan_types else sa.true()
            records = latest_imports(self.of_assets(context), of_types, Import.status.in_(self._statuses))
            notice = "This tries the latest such import of each Asset in scope."
        else:
            records, notice = [], _NO_SCAN
        return self.slotted(context, {each.asset_id or 0: [import_values(each)] for each in records}, notice)


class OnDastScan(ScanTrigger):
    """Runs when a dynamic scanner's report (ZAP, Nuclei) is imported. The items are its open Findings."""

    type = "trigger.dast_scan"
    label = "On DAST Scan Completed"
    icon = "radar-2"
    adds = IMPORT_CONTEXT
    by_hand = _BY_HAND

    @property
    def kind(self) -> Kind:
        return FINDING

    def events(self) -> tuple[str, ...]:
        return ("dast_scan.completed",)

    def on_import(self, record: Import) -> bool:
        return record.dynamic

    def source(self, context: Context, given: Mapping[str, Any]) -> Source:
        scans = sa.select(Import).where(self.of_assets(context), Import.status == ImportStatus.COMPLETED)
        if "import" in given:
            record = db.session.scalar(scans.where(Import.id == given["import"]))
            notice = None if record else "The Asset left the rule's scope while this run waited."
        elif context.run_id is None:
            if context.only is not None:
                scans = scans.where(Import.test_id.in_(sa.select(Finding.test_id).where(context.only)))
            record = db.session.scalar(scans.where(Import.dynamic).order_by(Import.id.desc()).limit(1))
            notice = (
                "This tries the latest DAST scan in scope." if record else "There is no DAST scan in scope."
            )
        else:
            record, notice = None, _NO_SCAN
        if record is None:
            return Source([], 0, notice=notice)
        reported = among(Finding.id, record.finding_ids(set(OUTCOMES) - {"closed"}))
        still_open = matching(FINDING, {"active": True})
        return context.source(reported & still_open, notice=notice, values=import_values(record))
