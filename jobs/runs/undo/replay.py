"""Does again what happened to some items, without the steps that are undone.

Findings exchange sightings, so the same Finding may hold another one in the replay. What a scan said
therefore follows its sighting, and what someone decided on an original goes to that problem's original.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import sqlalchemy as sa

from jobs.imports.heirs import choose_heir, take_over
from jobs.imports.problems import following
from jobs.imports.problems.decisions import RULE_TAGS
from jobs.imports.problems.following import CLOSES_AT, IS_REPORTED, is_open, set_record
from jobs.imports.problems.reading import tags_from_rules
from jobs.imports.problems.settling import Occasion, settle
from jobs.imports.problems.writing import prepare, sighting_of
from jobs.runs.undo.defaults import Defaults
from jobs.runs.undo.history import Author
from jobs.runs.undo.redoing import decide_again, follow_again
from jobs.runs.undo.rewinding import Turn
from jobs.runs.undo.waiting import Waiting
from models.changes import Actor, status
from models.changes.edits import differences
from models.changes.records import HANDED_BACK, set_by_person, standing
from models.changes.sharing import carried, shared_by
from models.changes.status import STATUS_FIELDS
from models.changes.steps import Confirmed, Created, Edited, Heard, Pairs, Removed, Replaced
from models.database import db
from models.fields import FINDING, Item, Kind
from models.provenance import Action, Cause
from models.scans import Engagement, Test
from models.times import utc_now

# From a Test's id to where it is, in the keys that settling reads.
Places = Callable[[int], Item]


def places_of_tests() -> Places:
    @cache
    def place(test_id: int) -> Item:
        query = sa.select(Engagement.id, Engagement.is_default).join(Test).where(Test.id == test_id)
        engagement_id, is_default = db.session.execute(query).first() or (-test_id, False)
        return {"engagement.id": engagement_id, "engagement.is_default": is_default}

    return place


class Replay:
    def __init__(
        self, kind: Kind, start: dict[int, Item], places: Places, defaults: Defaults, undone: Collection[int]
    ) -> None:
        self._kind, self._places, self._defaults, self._undone = kind, places, defaults, undone
        self.items = {item_id: dict(item) for item_id, item in start.items()}
        self._waiting: list[Waiting] = []
        # For each Finding, the tags that it has been given in the replay, and whether by a rule.
        self._tagged: dict[int, dict[str, bool]] = defaultdict(dict)

    def skip(self, turn: Turn) -> None:
        """Of an undone turn, only archiving holds: that follows the Engagement as it is now."""
        for step, then in turn.steps:
            if isinstance(step, Edited) and "archived" in step.values and (item := self._holder(then)):
                item["archived"] = then["archived"]
        for each in self._waiting:
            each.follow(turn)

    def play(self, turn: Turn) -> None:
        before = {item_id: dict(each) for item_id, each in self.items.items()}
        heard: dict[int, Item] = {}
        new: list[Item] = []
        edited: dict[int, set[str]] = defaultdict(set)
        chosen: set[int] = set()
        if any(isinstance(step, Heard | Created) for step, _ in turn.steps):
            for each in self.items.values():
                prepare(each)
        for step, then in turn.steps:
            if isinstance(step, Edited):
                edited[then["id"]].update(step.values)
                self._edit(step.values, then, turn)
            elif isinstance(step, Confirmed):
                done = () if step.is_signed else edited[then["id"]] - {"tags", HANDED_BACK}
                rest = {name: pair for name, pair in step.values.items() if name not in done}
                if item := self._addressee(then, turn):
                    self._decide(item, rest, then, turn.author, sign=step.is_signed)
                    chosen.update(() if step.is_signed else [item["id"]])
                else:
                    self._wait(rest, then, turn.author, sign=step.is_signed)
            elif isinstance(step, Heard) and (item := self._holder(then)):
                following.hear(item, step)
                heard[sighting_of(item)] = item
            elif isinstance(step, Created) and step.is_late and (original := self._known(then, turn)):
                self.items[then["id"]] = then | status.mark_duplicate(then, original["id"])
            elif isinstance(step, Created):
                new.append(then | step.values)
        # Release 0.1.0 confirmed nothing, and carried nothing over.
        if len(self.items) > 1 and any(isinstance(step, Confirmed) for step, _ in turn.steps):
            self._share(before, chosen, turn.author)
        if heard or new:
            with self._only_with_news(turn, heard):
                self._settle_turn(turn, heard, new)
        for step, then in turn.steps:
            if isinstance(step, Removed):
                self.drop(sighting_of(then))
        for item_id in before.keys() & self.items.keys() if self._kind is FINDING else ():
            _follow_up(before[item_id], self.items[item_id], turn.author)
        if heard or new:
            self._stop_waiting(turn)

    def original_of(self, item: Item) -> Item:
        return self.items.get(item.get("duplicate_of_id") or 0, item)

    def drop(self, sighting: int) -> None:
        """Its problem moves to a sighting that remains."""
        if not (finding := self._with_sighting(sighting)):
            return
        original, *duplicates = self._members(self.original_of(finding))
        now = utc_now()
        occasion = Occasion(Actor.system("A Finding was deleted").decision(now), now, is_import=False)
        if finding is original and duplicates:
            self._locate([original, *duplicates], None)
            finding = choose_heir(duplicates)
            original["sighting_id"] = sighting_of(finding)
            take_over(original, finding, occasion)
        del self.items[finding["id"]]
        if duplicates:
            self._settle(self._members(original), [original], occasion, None)

    def _holder(self, then: Item) -> Item | None:
        return self._with_sighting(sighting_of(then))

    def _with_sighting(self, sighting: int) -> Item | None:
        return next((each for each in self.items.values() if sighting_of(each) == sighting), None)

    def _members(self, original: Item) -> list[Item]:
        others = (each for each in self.items.values() if each["duplicate_of_id"] == original["id"])
        return [original, *(each for each in others if each is not original)]

    def _addressee(self, then: Item, turn: Turn) -> Item | None:
        """The Finding that stands in the replay for the one that someone decided on."""
        item = self._holder(then)
        if turn.problems_before.get(sighting_of(then), then["id"]) != then["id"]:
            return item
        return self.original_of(item) if item else self._original_among(turn.problems_before, then["id"])

    def _original_among(self, problems: dict[int, int], original_id: int) -> Item | None:
        """The replay's original for a real one, if it has any sighting of that problem."""
        fellows = (sighting for sighting, each in problems.items() if each == original_id)
        item = next(filter(None, map(self._with_sighting, fellows)), None)
        return item and self.original_of(item)

    def _known(self, new: Item, turn: Turn) -> Item | None:
        return self._original_among(turn.problems_after, new["duplicate_of_id"] or new["id"])

    def _edit(self, change: Pairs, then: Item, turn: Turn) -> None:
        author = turn.author
        is_decision = any(
            name not in self._kind.fields or self._kind.fields[name].decision for name in change
        )
        if "decided" in change or not (author.decides and is_decision):
            if item := self._holder(then):
                follow_again(self._kind, item, change, author)
                _mark_again(item, change)
        elif item := self._addressee(then, turn):
            self._decide(item, change, then, author)
        else:
            self._wait(change, then, author, sign=True)

    def _wait(self, change: Pairs, then: Item, author: Author, *, sign: bool) -> None:
        if not then["duplicate_of_id"]:
            self._waiting.append(Waiting([sighting_of(then)], change, then, author, sign))

    def _decide(self, item: Item, change: Pairs, then: Item, author: Author, *, sign: bool = True) -> None:
        is_fixed = item.get("is_mitigated") and not is_open(item) and "is_mitigated" not in change
        closed_at, closed_by = item.get("mitigated"), item["decided"].get("status")
        tags = item.get("tags", ())
        decide_again(self._kind, item, change, then, author, sign=sign)
        self._tagged[item["id"]] |= {
            tag: author.by == "rule" for tag in item.get("tags", ()) if tag not in tags
        }
        # Only what is undone had it open. The decision then waits for its return, as if it had come first.
        if is_fixed and closed_at and closed_by and not (item["is_mitigated"] or then["is_mitigated"]):
            following.close(item, closed_at, closed_by)

    def _share(self, before: dict[int, Item], chosen: set[int], author: Author) -> None:
        """What a person's edit changes in the replay is carried over, as it would have been then."""
        changes: dict[int, list[Pairs]] = defaultdict(list)
        for item_id, item in self.items.items():
            if (change := _changed(before[item_id], item)) and "duplicate" not in change:
                changes[self.original_of(item)["id"]].append(change)
        for original_id, own in changes.items():
            original = self.items[original_id]
            for item in (each for each in self._members(original) if each["id"] not in chosen):
                values = carried(item, own)
                self._decide(item, differences(item, values), item | values, author)
            for name in shared_by(own):
                decision = FINDING.fields[name].decision or name
                if not set_by_person(original["decided"], decision):
                    set_record(original, decision, author.signature)

    @contextmanager
    def _only_with_news(self, turn: Turn, heard: dict[int, Item]) -> Iterator[None]:
        """A scan with no news for a problem does not settle it, and so leaves its other duplicates alone."""
        if len(self.items) == 1 or any(isinstance(step, Replaced) for step, _ in turn.steps):
            yield
            return
        before = {item_id: dict(each) for item_id, each in self.items.items()}
        others = {
            k for k, each in before.items() if each["duplicate_of_id"] and sighting_of(each) not in heard
        }
        yield
        if not any(
            _changed(before[k], self.items[k]).keys() & FINDING.fields.keys() for k in before.keys() - others
        ):
            for item_id in others:
                self.items[item_id] |= before[item_id]

    def _settle_turn(self, turn: Turn, heard: dict[int, Item], new: list[Item]) -> None:
        """Problems that the change set joined are joined again, and each new Finding goes to its problem."""
        default = self._defaults.at(turn.author)
        parts: dict[int, dict[int, Item]] = defaultdict(dict)
        for item in (*heard.values(), *sorted(self.items.values(), key=lambda each: bool(each["duplicate"]))):
            if (sighting := sighting_of(item)) in turn.problems_before and sighting in turn.problems_after:
                of_problem = parts[turn.problems_after[sighting]]
                of_problem.setdefault(turn.problems_before[sighting], self.original_of(item))
        arriving: dict[int, list[Item]] = defaultdict(list)
        for item in new:
            item[IS_REPORTED] = is_open(item)
            arriving[turn.problems_after.get(item["id"], item["id"])].append(item)

        unsettled = {self.original_of(item)["id"] for item in heard.values()}
        for problem in sorted(parts.keys() | arriving.keys()):
            originals = list(
                {each["id"]: self.original_of(each) for each in parts[problem].values()}.values()
            )
            if not (arriving[problem] or len(originals) > 1):
                continue
            members = [each for original in originals for each in self._members(original)]
            unsettled -= {each["id"] for each in originals}
            self.items |= {each["id"]: each for each in arriving[problem]}
            if not originals:
                first = arriving[problem].pop(0)
                first |= status.unmark_duplicate(first)
                originals = members = [first]
            self._settle(members + arriving[problem], originals, turn.author, default, arriving[problem])
        for original in (self.items[each] for each in sorted(unsettled)):
            self._settle(self._members(original), [original], turn.author, default)

    def _stop_waiting(self, turn: Turn) -> None:
        """Makes the decisions whose problem another series has now reported."""
        for waiting in list(self._waiting):
            if original := self._original_among(turn.problems_after, waiting.problem_after(turn)):
                self._waiting.remove(waiting)
                before, change = dict(original), waiting.still_holding(turn)
                self._decide(original, change, waiting.then, waiting.author, sign=waiting.sign)
                _follow_up(before, original, waiting.author)

    def _settle(
        self,
        members: list[Item],
        originals: list[Item],
        cause: Author | Occasion,
        default: int | None,
        new: Iterable[Item] = (),
    ) -> None:
        self._locate(members, default)
        if isinstance(cause, Author) and any(each["engagement.is_default"] for each in members):
            self._find_rule_tags(originals, cause)
        # Settling knows a new Finding by its having no id.
        ids = [(each, each["id"]) for each in new]
        for each, _ in ids:
            each["id"] = None
        settled = settle(members, originals, cause.occasion if isinstance(cause, Author) else cause)
        for each, finding_id in ids:
            each["id"] = finding_id
        if (other := settled.left_behind) is not None:
            one = settled.original
            one["sighting_id"], other["sighting_id"] = sighting_of(other), sighting_of(one)
        for each in members:
            for key in (IS_REPORTED, CLOSES_AT, RULE_TAGS):
                each.pop(key, None)

    def _locate(self, members: list[Item], default: int | None) -> None:
        for each in members:
            each |= self._places(each["test_id"]) | {"engagement.name": "", "test.scan_type": ""}
            if default:
                each["engagement.is_default"] = each["engagement.id"] == default

    def _find_rule_tags(self, originals: list[Item], author: Author) -> None:
        so_far = sa.func.coalesce(Cause.change_set_id, 0)
        for each in originals:
            if standing(each["decided"], "tags") and not each["engagement.is_default"]:
                tags = tags_from_rules([each["id"]], so_far < author.id, so_far.not_in(self._undone))
                by_rule = dict.fromkeys(tags[each["id"]], True) | self._tagged[each["id"]]
                each[RULE_TAGS] = {tag for tag, is_so in by_rule.items() if is_so}


def _mark_again(item: Item, change: Pairs) -> None:
    """A change of the default Engagement marks the decisions that it finds."""
    records: dict[str, Any] = change["decided"][1] if "decided" in change else {}
    for name, record in records.items():
        if record and item["decided"].get(name, [])[:4] == record[:4]:
            set_record(item, name, record)


def _changed(before: Item, after: Item) -> Pairs:
    return {name: (value, after[name]) for name, value in before.items() if after.get(name, value) != value}


def _follow_up(before: Item, finding: Item, author: Author) -> None:
    """What the door adds to any change."""
    changed = _changed(before, finding)
    if not changed.keys().isdisjoint(STATUS_FIELDS) and status.action_of(changed) is Action.REOPENED:
        finding["reopened"] = author.created
    for name in changed if not author.decides else ():
        decision = FINDING.fields[name].decision if name in FINDING.fields else None
        is_as_it_was = decision and finding["decided"].get(decision) == before["decided"].get(decision)
        if decision and is_as_it_was and not standing(finding["decided"], decision):
            set_record(finding, decision, author.signature)
