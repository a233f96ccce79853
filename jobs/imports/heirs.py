"""Gives an original whose sighting is being deleted that of a duplicate: its heir.

The original keeps its id, and so its decisions, notes, tickets and timeline. This reads and writes nothing.
"""

from collections.abc import Iterable
from typing import Any

from jobs.imports.problems import decisions, following
from jobs.imports.problems.following import CLOSES_AT, IS_REPORTED
from jobs.imports.problems.settling import SIGHTING, Occasion
from models.changes import status
from models.changes.records import standing
from models.changes.status import STATUS_FIELDS
from models.fields import Item


def _is_there(finding: Item) -> bool:
    return following.is_open(finding) and not finding["is_mitigated"]


def choose_heir(duplicates: Iterable[Item]) -> Item:
    """Unlike settling, this chooses one even where all are closed, dismissed or archived."""
    return max(duplicates, key=_rank)


def _rank(duplicate: Item) -> tuple[Any, ...]:
    return (
        _is_there(duplicate),
        not decisions.is_dismissed_duplicate(duplicate),
        not duplicate["archived"],
        duplicate["scanner_status"] == "active",
        duplicate["engagement.is_default"],
        duplicate["last_seen"].timestamp() if duplicate["last_seen"] else 0,
    )


def take_over(original: Item, heir: Item, occasion: Occasion) -> None:
    """Settle it afterwards, without the heir. That the deleted series found it fixed stops counting."""
    record = original["decided"].get("status")
    was_closed_by_decision = original["is_mitigated"] and record and record[0] in ("user", "rule")
    if original["engagement.id"] != heir["engagement.id"]:
        if decisions.stays_behind(original):
            original |= {} if original["is_mitigated"] else status.reopen(original)
            following.set_record(original, "status", occasion.by)
        elif original["engagement.is_default"]:
            decisions.mark_as_from_default(original)
            original["reached_default"] = original["reached_default"] or occasion.now
    decisions.adopt_from_duplicate(original, heir)
    if decisions.is_dismissed_duplicate(heir) and not standing(original["decided"], "status"):
        original |= {name: heir[name] for name in STATUS_FIELDS if not name.startswith("duplicate")}
        following.set_record(original, "status", heir["decided"]["status"])
    original |= {name: heir[name] for name in SIGHTING if not standing(original["decided"], name)}
    if not standing(original["decided"], "severity"):
        original["severity"] = heir["scanner_severity"] or heir["severity"]
    if _is_there(heir):
        original[IS_REPORTED] = not was_closed_by_decision
    else:
        original[CLOSES_AT] = heir["mitigated"] or occasion.now
