"""A Finding as the API gives and takes it, derived from the declared fields."""

from dataclasses import replace
from datetime import date, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, create_model

from jobs.imports.formats import format_named
from models.changes import Edit, checked_fields, edits, status
from models.changes.status import Values
from models.columns import storable
from models.errors import Refused
from models.fields import FINDING, STATUS_FLAGS, Field, FieldType, Item
from models.severity import RANK, Severity
from models.users import User

TYPES: dict[FieldType, Any] = {
    FieldType.SEVERITY: Severity,
    FieldType.INTEGER: int,
    FieldType.DECIMAL: float,
    FieldType.BOOL: bool,
    FieldType.DATE: date,
    FieldType.MOMENT: datetime,
    FieldType.LIST: list[str],
}
SHOWN = {name: field for name, field in FINDING.fields.items() if not field.hidden}
READS = {*SHOWN, "test_id", "asset_id", "engagement.id", "test.scan_type"}
# The reasons for which a Finding is set aside. Of several in one request, the first counts.
REASONS = ("false_p", "out_of_scope", "risk_accepted", "is_mitigated")
TERMS = ("risk_accepted_reason", "risk_accepted_until")


class VulnerabilityId(BaseModel):
    vulnerability_id: str


def _type(field: Field) -> Any:
    plain = TYPES.get(field.type, str)
    return plain | None if field.column.nullable else plain


def _model(name: str, fields: dict[str, Any]) -> type[BaseModel]:
    return create_model(name, __config__=ConfigDict(allow_inf_nan=False), **fields)


Finding = _model(
    "Finding",
    {name: _type(field) for name, field in SHOWN.items()}
    | {"vulnerability_ids": list[VulnerabilityId], "numerical_severity": str, "duplicate_finding": int | None}
    | {"test": int, "engagement": int, "product": int, "scan_type": str, "found_by": list[int]},
)
FindingChange = _model(
    "FindingChange",
    {name: (_type(field), None) for name, field in SHOWN.items() if field.editable or name in STATUS_FLAGS}
    | {"vulnerability_ids": (list[VulnerabilityId | str], None)}
    | {"risk_accepted_reason": (str | None, None), "risk_accepted_until": (date | None, None)},
)


def present(item: Item) -> dict[str, Any]:
    return item | {
        "vulnerability_ids": [{"vulnerability_id": name} for name in item["vulnerability_ids"]],
        "numerical_severity": f"S{len(RANK) - 1 - RANK[item['severity']]}",
        "duplicate_finding": item["duplicate_of_id"],
        "test": item["test_id"],
        "engagement": item["engagement.id"],
        "product": item["asset_id"],
        "scan_type": item["test.scan_type"],
        "found_by": [format_named(item["test.scan_type"]).id],
    }


def edit_from(user: User, given: dict[str, Any]) -> Edit:
    fields = {name: value for name, value in given.items() if SHOWN[name].editable}
    if "vulnerability_ids" in fields:
        ids = fields["vulnerability_ids"]
        fields["vulnerability_ids"] = [
            each["vulnerability_id"] if isinstance(each, dict) else each for each in ids
        ]
    return edits.together(checked_fields(user, FINDING, fields), _status_edit(given))


def _status_edit(given: dict[str, Any]) -> Edit:
    moves = edits.together(*_transitions(given))

    def checked(finding: Item) -> Values:
        values = moves.values(finding)
        # A client may send back the terms that it read, even while it ends the acceptance.
        new_term = next((term for term in TERMS if given.get(term) and given[term] != finding[term]), None)
        if new_term and not values.get("risk_accepted", finding["risk_accepted"]):
            raise Refused(f"{new_term} is only for a Finding whose risk_accepted is true.", new_term)
        return values

    return replace(edits.transition(checked), asks=moves.asks)


def _transitions(given: dict[str, Any]) -> list[Edit]:
    """Flags are never stored as sent: each stands for the transition that a person would make."""
    for flag, excluded in (("active", (*REASONS, "duplicate")), ("verified", ("false_p",))):
        if given.get(flag) and (other := next(filter(given.get, excluded), None)):
            raise Refused(f"A Finding cannot be both {flag} and {other}.", flag)

    def lift(finding: Item) -> Values:
        lifted = any(given.get(reason) is False and finding[reason] for reason in REASONS)
        return status.reopen(finding) if lifted else {}

    moves = [edits.transition(lift)]
    if given.get("duplicate") is not None:
        moves.append(edits.transition(_mark_duplicate if given["duplicate"] else status.unmark_duplicate))
    if given.get("active") is not None:
        moves.append(edits.set_status("active" if given["active"] else "inactive"))
    if given.get("verified") is not None:
        moves.append(edits.set_status("verified" if given["verified"] else "unverified"))
    if given.keys() & TERMS:
        moves.append(
            edits.transition(lambda finding: _accept(finding, given) if finding["risk_accepted"] else {})
        )
    set_aside = {
        "false_p": edits.set_status("false_positive"),
        "out_of_scope": edits.set_status("out_of_scope"),
        "risk_accepted": edits.transition(lambda finding: _accept(finding, given), "risk_accepted"),
        "is_mitigated": edits.set_status("mitigated"),
    }
    return moves + [set_aside[reason] for reason in REASONS if given.get(reason)][:1]


def _mark_duplicate(finding: Item) -> Values:
    return status.mark_duplicate(finding, finding["duplicate_of_id"])


def _accept(finding: Item, given: dict[str, Any]) -> Values:
    terms = (finding if finding["risk_accepted"] else {}) | given
    reason = storable(terms.get("risk_accepted_reason") or "Accepted through the API")
    return status.accept_risk(finding, reason, terms.get("risk_accepted_until"))
