"""Which decisions of people and rules go with a problem when its Findings move or join, and which do not.

A decision's record can carry two marks. `everywhere`: it was made in the default Engagement, so it neither
lapses nor stays behind. `own`: a person made it on a duplicate before such decisions went to the original.
"""

from collections.abc import Sequence
from typing import Any

from jobs.imports.problems.following import OPEN, is_made_inactive, set_record
from models.changes.records import extra_of, set_by_person, standing, with_extra
from models.fields import FINDING, Item
from models.fields.types import unique

# A key of the item, but no field: the tags that only rules have given the Finding.
RULE_TAGS = "rule_tags"
_EDITABLE = [name for name, each in FINDING.fields.items() if each.editable]
# What a person's decision on a duplicate sets on its original as well.
_SHARED = {
    "status": ("false_p", "risk_accepted_reason", "risk_accepted_until"),
    "severity": ("severity",),
    "assignee": ("assignee",),
}


def has_mark(finding: Item, name: str, mark: str) -> bool:
    return bool(extra_of(standing(finding["decided"], name), mark))


def _mark(finding: Item, name: str, **marks: bool) -> None:
    stored = finding["decided"][name]
    waiting = extra_of(stored, "waiting")
    set_record(
        finding, name, with_extra(stored, **{"waiting": with_extra(waiting, **marks)} if waiting else marks)
    )


def _by_rules(finding: Item) -> list[str]:
    return [name for name in finding["decided"] if (standing(finding["decided"], name) or [""])[0] == "rule"]


def mark_as_from_default(finding: Item, *, is_so: bool = True) -> None:
    for name in {*_by_rules(finding), *(["status"] if is_about_the_place(finding) else [])}:
        _mark(finding, name, everywhere=is_so)


def mark_as_own(duplicate: Item) -> None:
    for name in _SHARED:
        if set_by_person(duplicate["decided"], name):
            _mark(duplicate, name, own=True)


def keep_inactive(finding: Item) -> None:
    """Every duplicate is inactive, so the flags are about to stop showing that someone chose that."""
    if is_made_inactive(finding):
        _mark(finding, "status", inactive=True)


def is_about_the_place(finding: Item) -> bool:
    """Someone has set it out of scope or inactive."""
    is_out_of_scope = finding["out_of_scope"] and standing(finding["decided"], "status")
    return bool(is_out_of_scope) or is_made_inactive(finding)


def stays_behind(finding: Item) -> bool:
    if finding["engagement.is_default"] or has_mark(finding, "status", "everywhere"):
        return False
    return is_about_the_place(finding)


def is_dismissed_duplicate(finding: Item) -> bool:
    """It has a dismissal of its own, which holds for its series alone."""
    if not finding["duplicate_of_id"] or not standing(finding["decided"], "status"):
        return False
    is_dismissed = finding["false_p"] or finding["risk_accepted"]
    return is_about_the_place(finding) or (is_dismissed and not _is_copy(finding, "status"))


def _is_copy(duplicate: Item, name: str) -> bool:
    is_shared = name in _SHARED and set_by_person(duplicate["decided"], name)
    return is_shared and not has_mark(duplicate, name, "own")


def drop_outdated_copies(duplicate: Item, original: Item) -> None:
    """A duplicate shows what a person decided on it only for as long as the original has that too."""
    for name, fields in _SHARED.items():
        if _is_copy(duplicate, name) and not (name == "status" and is_about_the_place(duplicate)):
            is_current = set_by_person(original["decided"], name) and all(
                duplicate[f] == original[f] for f in fields
            )
            if not is_current:
                set_record(duplicate, name, None)


def weight(record: Sequence[Any] | None) -> tuple[bool, str, int]:
    """A person's decision outweighs a rule's, and a later one an earlier one."""
    return (record[0] == "user", record[3], extra_of(record, "change_set") or 0) if record else (False, "", 0)


def adopt_from_original(original: Item, former: Item) -> None:
    """From another original, of what has turned out to be the same problem."""
    _adopt(original, former, _EDITABLE)
    keep_inactive(former)
    if "status" in _by_rules(former) and not stays_behind(former):
        set_record(former, "status", None)


def adopt_from_duplicate(original: Item, duplicate: Item) -> None:
    names = [n for n in _EDITABLE if set_by_person(duplicate["decided"], n) and not _is_copy(duplicate, n)]
    _adopt(original, duplicate, names)


def _adopt(original: Item, other: Item, names: list[str]) -> None:
    for name in names:
        record = standing(other["decided"], name)
        if record and name == "tags":
            original["tags"] = unique((*original["tags"], *other["tags"]))
        if weight(record) > weight(standing(original["decided"], name)):
            original[name] = original[name] if name == "tags" else other[name]
            set_record(original, name, record)


def lapse(finding: Item, in_default: Item) -> bool:
    """Ends what rules decided outside the default Engagement. Returns whether that was more than tags."""
    if not (finding["reached_default"] or has_mark(finding, "tags", "everywhere")):
        finding["tags"] = tuple(tag for tag in finding["tags"] if tag not in finding.get(RULE_TAGS, ()))
    names = [
        name for name in _by_rules(finding) if name != "tags" and not has_mark(finding, name, "everywhere")
    ]
    for name in names:
        set_record(finding, name, None)
    if "status" in names:
        finding |= OPEN | {"verified": in_default["verified"]}
    if "assignee" in names:
        finding["assignee"] = None
    if "date" in names:
        finding["date"] = in_default["date"]
    return bool(names)
