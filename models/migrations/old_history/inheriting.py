"""A duplicate that took a closed original's place got copies of its decisions, in the import's entry.

An undo has to reach those copies. So the heir's history is retold as if it had been decided on itself.
"""

from dataclasses import replace
from typing import Any

from models.migrations.old_history.tracks import Change, Entry, Item, Record, standing

# All of a status that was inherited.
_LASTING = ("verified", "risk_accepted_reason", "risk_accepted_until")


def inherit(entry: Entry, own_records: dict[str, Record | None], original: Item) -> None:
    """`own_records` are the heir's before the entry."""
    heir = entry.item
    if "tags" in entry.changes:
        _inherit_tags(entry, original)
    for decision, record in original.records.items():
        own = own_records.get(decision)
        if not (decided := standing(record)) or standing(own):
            continue
        if decision != "tags":
            chain = (
                _decisions_in_force(original.tracks[decision], entry.id)
                if decision in original.tracks
                else []
            )
            retell = _status_of_heir if decision == "status" else _field_of_heir
            if (retold := retell(entry, original, decision, chain)) is None:
                continue
            if retold and not standing(retold[0].record_before):
                retold[0].record_before = own
            later = [each for each in heir.tracks.get(decision, ()) if each.entry_id > entry.id]
            heir.tracks[decision] = retold + later
        heir.records[decision] = decided
        heir.past_records.append(decided)


def _decisions_in_force(track: list[Change], entry_id: int) -> list[Change]:
    """The changes before that entry, since the field was last left to the scanner."""
    earlier = [each for each in track if each.entry_id < entry_id]
    starts = (place for place, each in enumerate(earlier) if not standing(each.record_before))
    return [each for each in earlier[max(starts, default=0) :] if each.author.by != "import"]


def _field_of_heir(entry: Entry, original: Item, name: str, chain: list[Change]) -> list[Change] | None:
    """None if it was not inherited."""
    heir = entry.item
    if heir.value_after(entry.id, name, name) != original.value_after(entry.id, name, name):
        return None
    retold = [replace(each, values=dict(each.values)) for each in chain if name in each.values]
    if retold and not standing(retold[0].record_before):
        own = heir.value_after(entry.id - 1, name, name)
        if name == "severity":
            own = heir.value_after(entry.id, name, "scanner_severity") or own
        retold[0].values[name] = own, retold[0].values[name][1]
    return retold


def _status_of_heir(entry: Entry, original: Item, _: str, chain: list[Change]) -> list[Change] | None:
    def lasting(item: Item, entry_id: int) -> dict[str, Any]:
        verified, reason, until = (item.value_after(entry_id, "status", name) for name in _LASTING)
        has_expired = until and until <= entry.author.created.date().isoformat()
        return _open_status(verified, *((None, None) if has_expired else (reason, until)))

    heir = entry.item
    inherited = lasting(original, entry.id)
    is_as_inherited = all(heir.value_after(entry.id, "status", n) == v for n, v in inherited.items())
    if not is_as_inherited or inherited == _open_status(False, None, None):
        return None
    state = _open_status(heir.value_after(entry.id - 1, "status", "verified"), None, None)
    if chain and standing(chain[0].record_before):
        state = lasting(original, chain[0].entry_id - 1)
    retold, record = [], chain[0].record_before if chain else None
    for change in chain:
        after = lasting(original, change.entry_id)
        if values := {name: (state[name], value) for name, value in after.items() if state[name] != value}:
            retold.append(Change(change.entry_id, change.author, values, record_before=standing(record)))
            state, record = after, change.author.signature
    return retold


def _open_status(verified: bool, reason: str | None, until: str | None) -> dict[str, Any]:
    terms = dict(zip(_LASTING, (verified, reason, until), strict=True))
    return terms | {"active": reason is None, "risk_accepted": reason is not None}


def _inherit_tags(entry: Entry, original: Item) -> None:
    """Each tag that the heir gained comes from the change that last gave it to the original."""
    track = entry.item.tracks["tags"]
    gained = _added(entry.changes["tags"])
    for source in reversed(original.tracks.get("tags", [])):
        if source.entry_id > entry.id:
            continue
        tags = [tag for tag in _added(source) if tag in gained]
        gained = [tag for tag in gained if tag not in tags]
        if not tags or source.author.by not in ("user", "rule"):
            continue
        since = [each for each in track if source.entry_id < each.entry_id <= entry.id]
        before = since[0].values["tags"][0]
        values = {"tags": (before, _with(before, tags))}
        copy = Change(source.entry_id, source.author, values, record_before=since[0].record_before)
        for each in since:
            old, new = each.values["tags"]
            each.values["tags"] = _with(old, tags), _with(new, tags)
            each.record_before = standing(each.record_before) or source.author.signature
        track.insert(next(place for place, each in enumerate(track) if each is since[0]), copy)


def _added(change: Change) -> list[str]:
    before, after = change.values.get("tags", ((), ()))
    return [tag for tag in after if tag not in before]


def _with(tags: list[str], more: list[str]) -> list[str]:
    return [*tags, *(tag for tag in more if tag not in tags)]
