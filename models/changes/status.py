"""The transitions that move a Finding's status flags together, whoever asks."""

from collections.abc import Callable, Mapping
from datetime import date
from typing import Any, Literal

from models.fields import FINDING, Item
from models.provenance import Action
from models.times import utc_now, utc_today

Values = dict[str, Any]
Status = Literal[
    "active", "inactive", "verified", "unverified", "false_positive", "out_of_scope", "mitigated", "reopen"
]

STATUS_FIELDS = tuple(name for name, field in FINDING.fields.items() if field.group == "status")

# A Finding is set aside for at most one of these reasons.
_NO_REASON: Values = {
    "false_p": False,
    "out_of_scope": False,
    "is_mitigated": False,
    "mitigated": None,
    "risk_accepted": False,
    "risk_accepted_reason": None,
    "risk_accepted_until": None,
}
_SET_ASIDE = _NO_REASON | {"active": False}


def activate(finding: Item) -> Values:
    return _NO_REASON | {"active": True, "duplicate": False, "duplicate_of_id": None}


def reopen(finding: Item) -> Values:
    """Unlike `activate`, leaves a duplicate a duplicate."""
    return _NO_REASON | {"active": not finding["duplicate"]}


def verify(finding: Item) -> Values:
    return (reopen(finding) if finding["false_p"] else {}) | {"verified": True}


def mitigate(finding: Item) -> Values:
    if finding["is_mitigated"]:
        return {}
    # An acceptance's terms stay, for `report_again`.
    terms = {name: finding[name] for name in ("risk_accepted_reason", "risk_accepted_until")}
    return _SET_ASIDE | terms | {"is_mitigated": True, "mitigated": utc_now()}


def accept_risk(finding: Item, reason: str, until: date | None) -> Values:
    return _SET_ASIDE | {"risk_accepted": True, "risk_accepted_reason": reason, "risk_accepted_until": until}


def mark_duplicate(finding: Item, original_id: int | None) -> Values:
    return {"active": False, "duplicate": True, "duplicate_of_id": original_id}


def unmark_duplicate(finding: Item) -> Values:
    if not finding["duplicate"]:
        return {}
    set_aside = any(finding[flag] for flag in ("false_p", "out_of_scope", "is_mitigated", "risk_accepted"))
    return {"active": not set_aside, "duplicate": False, "duplicate_of_id": None}


def stop_reporting(finding: Item) -> Values:
    """The scanner no longer reports it. A false positive or one out of scope stays as decided."""
    return {} if finding["false_p"] or finding["out_of_scope"] else mitigate(finding)


def report_again(finding: Item) -> Values:
    """The scanner reports it. One that closed while accepted is accepted again, until that expires."""
    if not finding["is_mitigated"]:
        return {}
    reason, until = finding["risk_accepted_reason"], finding["risk_accepted_until"]
    if reason is not None and (until is None or until > utc_today()):
        return accept_risk(finding, reason, until)
    return reopen(finding)


TRANSITIONS: dict[Status, Callable[[Item], Values]] = {
    "active": activate,
    "inactive": lambda _: {"active": False},
    "verified": verify,
    "unverified": lambda _: {"verified": False},
    "false_positive": lambda _: _SET_ASIDE | {"false_p": True, "verified": False},
    "out_of_scope": lambda _: _SET_ASIDE | {"out_of_scope": True},
    "mitigated": mitigate,
    "reopen": reopen,
}
# The flag that each one is about, and the value that it gives it.
MAIN_FLAGS: dict[Status, tuple[str, bool]] = {
    "active": ("active", True),
    "inactive": ("active", False),
    "verified": ("verified", True),
    "unverified": ("verified", False),
    "false_positive": ("false_p", True),
    "out_of_scope": ("out_of_scope", True),
    "mitigated": ("is_mitigated", True),
    "reopen": ("active", True),
}


def is_consistent(finding: Item) -> bool:
    """What the database insists on: at most one reason to be set aside, and none for an active Finding."""
    reasons = sum(finding[flag] for flag in ("false_p", "out_of_scope", "is_mitigated", "risk_accepted"))
    is_hidden = reasons or finding["duplicate"]
    return (
        reasons <= 1
        and not (finding["active"] and is_hidden)
        and not (finding["false_p"] and finding["verified"])
    )


def action_of(values: Mapping[str, tuple[Any, Any]]) -> Action:
    """What a change, given as field to (before, after), is called in the timeline."""

    def became(flag: str, value: bool) -> bool:
        return flag in values and values[flag][1] is value

    if became("is_mitigated", True):
        return Action.CLOSED
    if became("duplicate", True):
        return Action.DUPLICATE
    if became("false_p", True) or became("out_of_scope", True):
        return Action.STATUS_CHANGE
    if became("is_mitigated", False) or became("active", True):
        return Action.REOPENED
    return Action.UPDATED if values.keys().isdisjoint(STATUS_FIELDS) else Action.STATUS_CHANGE
