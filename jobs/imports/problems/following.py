"""How one Finding follows what its own series says of it. Each function changes the item that it is given."""

from collections.abc import Callable, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

from jobs.imports.contract import GONE, MERGED, Reported
from jobs.imports.upload import ScanTime, Upload
from models.changes import status
from models.changes.records import extra_of, standing, with_extra
from models.changes.status import STATUS_FIELDS, Values
from models.changes.steps import Heard
from models.columns import Frozen, to_json
from models.fields import Item
from models.fields.types import unique

# They follow the scanner until a person or rule edits them, where that is possible.
SCANNER_FIELDS = (
    *("title", "description", "mitigation", "impact", "references", "cvssv3", "cvssv3_score", "cwe"),
    *("component_name", "component_version", "dependency_scope", "fix_version", "file_path", "line"),
    *("known_exploited", "kev_due_date", "is_secret", "service"),
)
LIST_FIELDS = ("vulnerability_ids", "locations")
# Kept up to date with no timeline entry and no event.
QUIET_FIELDS = (
    *("hash_code", "unique_id_from_tool", "vuln_id_from_tool", "purl", "epss_score", "epss_percentile"),
    *("match_key", "match_anchor", "report_digest", "markdown_fields", "tool"),
)
_COPIED = (*SCANNER_FIELDS, *QUIET_FIELDS)
_WORDING = {*SCANNER_FIELDS, *LIST_FIELDS}
_copied = attrgetter(*_COPIED)
# What the change at hand says of a sighting. They are keys of the item, but no fields.
IS_REPORTED, CLOSES_AT = "is_reported", "closes_at"
ACCEPTED_IN_REPORT = "Accepted in the report"
# No decision, and no reason to be inactive.
OPEN: Values = status.activate({}) | {"verified": False, "risk_accepted_by_rules": ()}


def scanner_values(result: Reported) -> Values:
    values = dict(zip(_COPIED, [None if value == "" else value for value in _copied(result)], strict=True))
    values["vulnerability_ids"] = tuple(result.vulnerability_ids)
    values["locations"] = tuple(result.locations)
    values["scanner_severity"], values["identity"] = result.severity, to_json(result.identity)
    return values


def new_values(result: Reported, upload: Upload, time: ScanTime) -> Values:
    values = scanner_values(result)
    values["severity"] = result.severity
    values["tags"] = unique((*result.tags, *(upload.tags if upload.apply_tags_to_findings else ())))
    values["date"] = result.date or time.day
    values["verified"] = bool(result.verified if upload.verified is None else upload.verified)
    said = values["scanner_status"] = said_of(result, upload, None)
    if said == "active":
        return values
    if said == "mitigated":
        return values | status.mitigate(OPEN) | {"mitigated": result.mitigated or time.earliest}
    return values | _SUPPRESSIONS[said](OPEN)


def said_of(result: Reported, upload: Upload, last_time: str | None) -> str:
    """`active=false` is for new Findings, and holds for them while the uploads go on saying it."""
    if result.status not in (None, "active"):
        return str(result.status)
    return "inactive" if upload.active is False and last_time in (None, "inactive") else "active"


def news_of(finding: Item, result: Reported) -> Values:
    """The scanner's values that the Finding lacks, or has only because someone has edited it."""
    values = scanner_values(result).items()
    return {name: value for name, value in values if finding[name] != value or _is_edited(finding, name)}


def hear(finding: Item, heard: Heard) -> None:
    """Brings the sighting up to date, and leaves word for `settle`."""
    finding |= {name: value for name, value in heard.values.items() if not _is_edited(finding, name)}
    if heard.new_tags:
        finding["tags"] = unique((*finding["tags"], *heard.new_tags))
    if heard.said == GONE:
        finding[CLOSES_AT] = heard.at
    elif heard.said == "mitigated":
        # It closes when the scanner starts to say so. Someone who has reopened it since knew that.
        if finding["scanner_status"] != heard.said:
            finding[CLOSES_AT] = heard.at
    elif heard.said != MERGED:
        if heard.said is None or (finding["is_mitigated"] and not heard.may_reopen):
            return
        finding[IS_REPORTED] = heard.may_reopen or not finding["duplicate_of_id"]
    finding["scanner_status"] = heard.said


def _is_edited(finding: Item, name: str) -> bool:
    return name in _WORDING and name in finding["decided"] and bool(standing(finding["decided"], name))


def is_open(finding: Item) -> bool:
    """Its series still reports it, with or without a suppression."""
    return finding["scanner_status"] not in (GONE, MERGED, "mitigated")


def set_record(finding: Item, name: str, record: Sequence[Any] | None) -> None:
    others = {each: by for each, by in finding["decided"].items() if each != name}
    finding["decided"] = Frozen(others | {name: list(record)} if record else others)


def is_made_inactive(finding: Item) -> bool:
    """By a person or rule, and for no other reason."""
    record = standing(finding["decided"], "status")
    if not record or finding["active"]:
        return False
    reasons = ("false_p", "out_of_scope", "risk_accepted", "is_mitigated", "duplicate")
    return bool(extra_of(record, "inactive")) or not any(finding[flag] for flag in reasons)


def close(finding: Item, at: datetime, by: Sequence[Any]) -> None:
    """An acceptance, a verification or a choice of inactive waits for the Finding's return."""
    if values := status.stop_reporting(finding):
        waiting = _lasting_decision(finding)
        finding |= values | {"mitigated": at}
        set_record(finding, "status", with_extra(by, waiting=waiting) if waiting else by)


def report(finding: Item, by: Sequence[Any]) -> None:
    """Its series reports it. The scanner's word holds unless a person or rule has decided."""
    before = [finding[name] for name in STATUS_FIELDS]
    if finding["is_mitigated"]:
        finding |= status.report_again(finding)
        record = standing(finding["decided"], "status")
        if extra_of(record, "inactive"):
            finding["active"] = False
        elif not (finding["verified"] or finding["risk_accepted"]):
            record = None  # all that was decided was to close it
        set_record(finding, "status", record)
    if not standing(finding["decided"], "status"):
        finding |= status.reopen(finding)
        if suppress := _SUPPRESSIONS.get(finding["scanner_status"]):
            finding |= suppress(finding)
        if before != [finding[name] for name in STATUS_FIELDS]:
            set_record(finding, "status", by)


def tell_scanner_from_people(finding: Item) -> None:
    """Makes sure that what only its scanner has set aside does not pass for someone's decision."""
    reasons = {
        "false_positive": finding["false_p"],
        "out_of_scope": finding["out_of_scope"],
        "risk_accepted": finding["risk_accepted"],
        "inactive": not (finding["active"] or finding["duplicate"] or finding["is_mitigated"]),
    }
    shown = next((reason for reason, applies in reasons.items() if applies), "active")
    if finding["scanner_status"] is None:
        finding["scanner_status"] = "active" if standing(finding["decided"], "status") else shown
    # Whoever verified it did not thereby decide to set it aside.
    is_own_acceptance = finding["risk_accepted_reason"] not in (None, ACCEPTED_IN_REPORT)
    if finding["verified"] and finding["scanner_status"] == shown != "active" and not is_own_acceptance:
        set_record(finding, "status", None)


def _lasting_decision(finding: Item) -> Sequence[Any] | None:
    record = standing(finding["decided"], "status")
    if record and is_made_inactive(finding):
        return with_extra(record, inactive=True)
    return record if finding["verified"] or finding["risk_accepted"] else None


_SUPPRESSIONS: dict[str, Callable[[Item], Values]] = {
    "inactive": status.TRANSITIONS["inactive"],
    "false_positive": status.TRANSITIONS["false_positive"],
    "out_of_scope": status.TRANSITIONS["out_of_scope"],
    "risk_accepted": lambda finding: status.accept_risk(finding, ACCEPTED_IN_REPORT, None),
}
