"""Compares a replay with the items as they are now: what an undo changes, removes, and leaves."""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain, product
from typing import Any, NamedTuple

from pyroaring import BitMap64

from jobs.imports.problems.following import set_record
from jobs.imports.problems.writing import ALWAYS_QUIET, sighting_of
from jobs.runs.undo.defaults import Defaults
from jobs.runs.undo.history import Entry, HistoryReader, ids_in
from jobs.runs.undo.redoing import by_element, expire
from jobs.runs.undo.replay import Places, Replay
from jobs.runs.undo.rewinding import rewind
from models.assets import Asset
from models.changes import Actor, Delta, checked_fields, status
from models.changes.edits import differences
from models.changes.records import HANDED_BACK, extra_of, set_by_person, standing
from models.changes.sla import current_sla
from models.changes.steps import Edited, Replaced, Undid
from models.errors import Refused
from models.fields import ASSET, FINDING, Item, Kind
from models.items import count_items
from models.times import utc_now
from models.users import User

Entries = Mapping[int, list[Entry]]
QUIET = ALWAYS_QUIET | {"reopened"}


class Outcome(NamedTuple):
    """For one item. Items that are alike share one."""

    delta: Delta | None = None
    # Values to set with no timeline entry.
    quiet: dict[str, Any] = {}  # noqa: RUF012
    is_removed: bool = False
    # The Finding that is its problem's original from now on, if it is removed or stops being that itself.
    heir: int | None = None
    # It is removed, and another Finding takes over its sighting.
    is_succeeded: bool = False
    # The decisions, such as `severity` or `status`, that are not put back.
    stays: tuple[str, ...] = ()
    # By the id of each node that had changed it: whether that is put back.
    nodes: dict[str, bool] = {}  # noqa: RUF012


class Undoing:
    """Of some change sets, on items of one kind, by one user."""

    def __init__(self, user: User, kind: Kind, change_set_ids: Collection[int], places: Places) -> None:
        self.user = user
        self.kind, self.ids, self._places = kind, frozenset(change_set_ids), places
        self.reader = HistoryReader(kind, min(change_set_ids))
        self._defaults, self._now = Defaults(self.ids), utc_now()

    def item_ids(self) -> BitMap64:
        """Those that the undo may change, together with the other Findings of their problems."""
        ids = ids_in(self.kind, self.ids)
        for author in filter(None, map(self.reader.author, self.ids)) if self.kind is FINDING else ():
            ids.update(self._defaults.duplicates_affected(author))
        return ids

    def undone_in(self, entries: Entries) -> frozenset[int]:
        earlier = (step for own in entries.values() for _, _, step in own if isinstance(step, Undid))
        return self.ids | {step.change_set_id for step in earlier}

    def outcomes(self, items: dict[int, Item], entries: Entries) -> dict[int, Outcome]:
        """`items` are those of one history that still exist."""
        undone = self.undone_in(entries)
        start, turns = rewind(items, entries)
        replay = Replay(self.kind, start, self._places, self._defaults, undone)
        for turn in turns:
            if turn.author.id in undone:
                replay.skip(turn)
            elif turn.author.by != "undo":
                replay.play(turn)
        after = self._in_existing_rows(replay, items) if self.kind is FINDING else replay.items
        outcomes = {}
        for item_id, item in items.items():
            heir = _heir(item, items, after) if self.kind is FINDING else None
            if item_id in after:
                own = [each for each in entries[item_id] if each.author.id in self.ids]
                outcomes[item_id] = self._outcome(item, after[item_id], own)._replace(heir=heir)
            else:
                lives_on = sighting_of(item) in map(sighting_of, after.values())
                outcomes[item_id] = Outcome(is_removed=True, heir=heir, is_succeeded=lives_on)
        return outcomes

    def _in_existing_rows(self, replay: Replay, items: dict[int, Item]) -> dict[int, Item]:
        """The replay may leave a sighting on a Finding that has since been deleted in place of another."""
        existing = set(map(sighting_of, items.values()))
        for sighting in sorted(set(map(sighting_of, replay.items.values())) - existing):
            replay.drop(sighting)
        rows = _rows_for(replay.items, items)
        after = {}
        for item_id, item in replay.items.items():
            sighting, original_id = sighting_of(item), item["duplicate_of_id"]
            item["id"], item["duplicate_of_id"] = rows[item_id], rows.get(original_id)
            if original_id and not item["duplicate_of_id"]:
                item |= status.unmark_duplicate(item)
            is_same = sighting == sighting_of(items[item["id"]])
            stored = items[item["id"]].get("sighting_id")
            item["sighting_id"] = stored if is_same else None if sighting == item["id"] else sighting
            after[item["id"]] = item
        return after

    def _outcome(self, item: Item, after: Item, undone: list[Entry]) -> Outcome:
        fields, fixed = self.kind.fields, set(self._cannot_go_back(item, after))
        for name in item.keys() & fields.keys():
            if (fields[name].decision or name) in fixed:
                after[name] = item[name]
        for decision in fixed:
            set_record(after, decision, item["decided"].get(decision))
        if "risk_accepted" in item:
            expire(after, self._now.date(), list(Actor.system("Accepted risk expired").decision(self._now)))
        if "sla_expiration_date" in item:
            after["sla_expiration_date"] = item["sla_expiration_date"]  # see `with_sla`

        changed = {n: (value, after[n]) for n, value in item.items() if n in fields and after[n] != value}
        shown = {name: pair for name, pair in changed.items() if name not in QUIET}
        quiet = {name: new for name, (_, new) in changed.items() if name in QUIET}
        handed_back = (step.values.get(HANDED_BACK) for _, _, step in undone if isinstance(step, Edited))
        if taken_back := tuple(
            name
            for _, names in filter(None, handed_back)
            for name in names
            if set_by_person(after["decided"], name) and not set_by_person(item["decided"], name)
        ):
            shown[HANDED_BACK] = (taken_back, None)
        delta = None
        if shown:
            # Each record is given, or the door would put the undo's own.
            touched = (fields[name].decision for name in shown if name in fields)
            names = [*item["decided"], *after["decided"], *filter(None, touched)]
            delta = Delta(shown, item["decided"], {name: after["decided"].get(name) for name in names})
            quiet.pop("decided", None)

        stays: dict[str, None] = {}
        nodes: dict[str, bool] = {}
        for _, author, step in undone:
            staying = [
                decision
                for name, decision in self._not_put_back(step, after)
                if decision in fixed or name in ("tags", "meta") or _is_later(after, decision, author.id)
            ]
            stays |= dict.fromkeys(staying)
            if isinstance(step, Edited) and step.node:
                nodes[step.node] = not staying
        return Outcome(delta, quiet, stays=tuple(stays), nodes=nodes)

    def _not_put_back(self, step: Any, after: Item) -> Iterator[tuple[str, str]]:
        """Each field that the step changed and that does not have its earlier value, with its decision."""
        for name, value in step.values.items() if isinstance(step, Edited | Replaced) else ():
            field = self.kind.fields.get(name)
            if not (field and field.decision):
                continue
            if isinstance(step, Replaced):
                is_back = name == "tags" or after[name] == value
            elif name in ("tags", "meta"):
                is_back = by_element(after[name], value[1], value[0]) == after[name]
            else:
                is_back = after[name] == value[0]
            if not is_back:
                yield name, field.decision

    def _cannot_go_back(self, item: Item, after: Item) -> Iterator[str]:
        for decision in item["decided"].keys() - {"tags"}:
            # A run that release 0.1.0 had pruned left no steps to do again.
            made_in = extra_of(standing(item["decided"], decision), "change_set")
            if made_in and made_in > min(self.ids) and not self.reader.author(made_in):
                yield decision
        if "active" in item and not status.is_consistent(after):
            yield "status"
        if "test_id" in item and self._places(after["test_id"])["engagement.id"] < 0:
            yield "test_id"
        for name in ("name", "organization_id", "sla_configuration_id") if self.kind is ASSET else ():
            if name in item and after[name] != item[name] and not self._may_set(name, after[name]):
                yield name

    def _may_set(self, name: str, value: Any) -> bool:
        """Whether the user could give an Asset that value by hand."""
        try:
            checked_fields(self.user, ASSET, {name: value})
        except Refused:
            return False
        return not (name == "name" and count_items(ASSET, Asset.name == value))


def with_sla(outcome: Outcome, finding: Item) -> Outcome:
    """Adds the SLA date that follows. That comes last, so that Findings of any date can share a replay."""
    delta = outcome.delta
    if delta is None or delta.values.keys().isdisjoint(("severity", "date")):
        return outcome
    after = finding | {name: new for name, (_, new) in delta.values.items()}
    values = delta.values | differences(finding, current_sla(after))
    return outcome._replace(delta=Delta(values, delta.decided, delta.decide))


def _is_later(item: Item, decision: str, change_set_id: int) -> bool:
    record = standing(item["decided"], decision)
    return bool(record) and (extra_of(record, "change_set") or 0) > change_set_id


def _rows_for(replayed: dict[int, Item], items: dict[int, Item]) -> dict[int, int]:
    """The existing Finding that each one of the replay becomes.

    An original keeps its id, and with it its notes, tickets and timeline. A duplicate keeps its sighting.
    """
    holders = {sighting_of(each): each for each in items.values()}
    now = {item_id: holders[sighting_of(each)] for item_id, each in replayed.items()}
    originals = [item_id for item_id, each in replayed.items() if not each["duplicate_of_id"]]
    wishes = (
        *((each, each) for each in originals if each in items and not items[each]["duplicate_of_id"]),
        *((each, now[each]["duplicate_of_id"] or now[each]["id"]) for each in originals),
        *((each, each) for each in originals),
        *((each, now[each]["id"]) for each in replayed),
    )
    rows, free = {}, set(items)
    for item_id, row in chain(wishes, product(replayed, items)):
        if item_id not in rows and row in free:
            rows[item_id] = row
            free.remove(row)
        if len(rows) == len(replayed):
            break
    return rows


def _heir(finding: Item, now: dict[int, Item], after: dict[int, Item]) -> int | None:
    own_id, original_id = finding["id"], finding["duplicate_of_id"] or finding["id"]
    if own_id in after:
        return after[own_id]["duplicate_of_id"] if original_id == own_id else None
    fellows = {
        sighting_of(each) for each in now.values() if original_id in (each["id"], each["duplicate_of_id"])
    }
    remaining = (each for each in after.values() if sighting_of(each) in fellows)
    return next((each["duplicate_of_id"] or each["id"] for each in remaining), None)
