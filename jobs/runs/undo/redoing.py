"""Makes a recorded edit again, on an item that may now stand differently. Each function changes the item."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from jobs.imports.problems.following import ACCEPTED_IN_REPORT, set_record
from jobs.runs.undo.history import Author
from models.changes import status
from models.changes.records import HANDED_BACK, set_by_person, standing, with_extra
from models.changes.status import STATUS_FIELDS, TRANSITIONS
from models.changes.steps import Pairs
from models.columns import Frozen
from models.fields import FieldType, Item, Kind

_REASONS = ("false_p", "out_of_scope", "is_mitigated", "risk_accepted")
_TERMS = ("risk_accepted_reason", "risk_accepted_until")


def decide_again(kind: Kind, item: Item, change: Pairs, then: Item, author: Author, *, sign: bool) -> None:
    """`then` is the item as the edit really left it. Without `sign`, only what differs is the author's."""
    before = dict(item)
    for name, (old, new) in change.items():
        if (field := kind.fields.get(name)) and not field.group:
            is_collection = name == "tags" or field.type is FieldType.MAP
            item[name] = by_element(item[name], old, new) if is_collection else new
    if not change.keys().isdisjoint(STATUS_FIELDS):
        _set_status(item, change, then, author)
    touched = change if sign else [name for name in item if item[name] != before[name]]
    for decision in {kind.fields[name].decision for name in touched if name in kind.fields}:
        if decision:
            set_record(item, decision, author.signature)
    for name in change[HANDED_BACK][1] if HANDED_BACK in change else ():
        if set_by_person(item["decided"], name):
            set_record(item, name, None)


def follow_again(kind: Kind, item: Item, change: Pairs, author: Author) -> None:
    """For what no person or rule decided: the work of upkeep, and of imports that release 0.1.0 stored."""
    for name, (old, new) in change.items():
        field = kind.fields.get(name)
        if name == "tags":
            item[name] = by_element(item[name], old, new)
        elif field and not (field.group or name == "decided" or standing(item["decided"], name)):
            item[name] = new
    if "scanner_severity" in change and not standing(item["decided"], "severity"):
        item["severity"] = item["scanner_severity"]
    if change.keys().isdisjoint(STATUS_FIELDS):
        return
    after = {name: new for name, (_, new) in change.items()}
    if "duplicate_of_id" in after:
        original_id = after["duplicate_of_id"]
        item |= status.mark_duplicate(item, original_id) if original_id else status.unmark_duplicate(item)
    if author.by == "system":
        expire(item, author.created.date(), author.signature)
    else:
        _follow_old_scan(item, after, author)


def _follow_old_scan(finding: Item, after: Item, author: Author) -> None:
    """Release 0.1.0 stored no `scanner_status`, so what the scanner said is read from what it changed."""
    was_closed, decided = finding["is_mitigated"], standing(finding["decided"], "status")
    if after.get("is_mitigated"):
        if values := status.stop_reporting(finding):
            finding |= values | {"mitigated": after["mitigated"]}
    elif "is_mitigated" in after and was_closed:
        finding |= status.report_again(finding)
        is_as_returned = finding["active"] and "duplicate_of_id" not in after
        # It may have come back suppressed, unless it was an acceptance that had kept it from being active.
        if is_as_returned and not after.get("active") and not after.get("risk_accepted"):
            finding["active"] = False
        _suppress_as_scanned(finding, after)
    elif not (was_closed or decided or after.keys() & {"is_mitigated", "duplicate_of_id"}):
        finding |= status.reopen(finding)
        finding["active"] &= after.get("active", True)
        _suppress_as_scanned(finding, after)
    if finding["is_mitigated"] != was_closed:
        record: Sequence[Any] = author.signature
        if decided and (finding["verified"] or finding["risk_accepted_reason"] is not None):
            record = with_extra(record, waiting=decided) if finding["is_mitigated"] else decided
        set_record(finding, "status", record)


def _suppress_as_scanned(finding: Item, after: Item) -> None:
    if after.get("false_p"):
        finding |= TRANSITIONS["false_positive"](finding)
    elif after.get("out_of_scope"):
        finding |= TRANSITIONS["out_of_scope"](finding)
    elif after.get("risk_accepted_reason") == ACCEPTED_IN_REPORT:
        finding |= status.accept_risk(finding, ACCEPTED_IN_REPORT, None)


def expire(finding: Item, day: date, by: list[Any]) -> None:
    if finding["risk_accepted"] and (finding["risk_accepted_until"] or date.max) <= day:
        finding |= status.reopen(finding)
        set_record(finding, "status", by)


def by_element(now: Any, before: Any, after: Any) -> Any:
    """Adds to tags or metadata what a change added, and removes what it removed."""
    if now == before:
        return after
    is_map = isinstance(now, dict)
    current, old, new = (
        dict(each or {}) if is_map else {tag.lower(): tag for tag in each or ()}
        for each in (now, before, after)
    )
    for key in old.keys() - new.keys():
        current.pop(key, None)
    for key, value in new.items():
        if old.get(key) != value and (is_map or key in old or key not in current):
            current[key] = value
    return Frozen(current) if is_map else tuple(current.values())


def _set_status(finding: Item, change: Pairs, then: Item, author: Author) -> None:
    """Works out which choice of status the change was, and makes that choice."""
    after = {name: new for name, (_, new) in change.items()}
    if "duplicate" in after:
        mark = status.mark_duplicate(finding, finding["duplicate_of_id"])
        finding |= mark if after["duplicate"] else status.unmark_duplicate(finding)
    # Verifying a false positive reopens it, which says nothing about any other reason.
    lifted = [
        name
        for name in _REASONS
        if after.get(name) is False and not (name == "false_p" and after.get("verified"))
    ]
    if after.get("false_p"):
        finding |= TRANSITIONS["false_positive"](finding)
    elif after.get("out_of_scope"):
        finding |= TRANSITIONS["out_of_scope"](finding)
    elif after.get("is_mitigated"):
        if values := status.mitigate(finding):
            finding |= values | {"mitigated": after.get("mitigated", author.created)}
    elif then["risk_accepted"] and after.keys() & {"risk_accepted", *_TERMS}:
        finding |= status.accept_risk(finding, *(then[name] for name in _TERMS))
    elif lifted or (after.get("active") and "false_p" not in after):
        finding |= status.reopen(finding)
        finding["active"] &= then["active"] or then["duplicate"]
    elif after.get("active") is False and "duplicate" not in after:
        finding |= TRANSITIONS["inactive"](finding)
    if "verified" in after:
        finding |= TRANSITIONS["verified" if after["verified"] else "unverified"](finding)
    if "risk_accepted_by_rules" in change:
        old, new = change["risk_accepted_by_rules"]
        added = (each for each in new if each not in (*old, *finding["risk_accepted_by_rules"]))
        finding["risk_accepted_by_rules"] += tuple(added)
