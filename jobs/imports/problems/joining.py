"""Gathers what a report says by problem, and decides which problems have turned out to be one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from jobs.imports.contract import Reported
from jobs.imports.matching.twins import Pair
from jobs.imports.problems import following
from jobs.imports.problems.reading import set_apart
from jobs.imports.stored import Stored
from models.fields import Item


@dataclass(slots=True)
class Group:
    """What a report says of some problems that must be settled together, since they may be one."""

    new: list[Reported] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    merged: list[Pair] = field(default_factory=list)
    missing: list[Stored] = field(default_factory=list)
    # Each result with the ids of Findings that are its problem. The first is the one that it belongs to.
    claims: list[tuple[Reported, list[int]]] = field(default_factory=list)

    @property
    def finding_ids(self) -> Iterator[int]:
        yield from (old.id for old in self.missing)
        yield from (finding_id for _, ids in self.claims for finding_id in ids)

    @property
    def only_closes(self) -> Stored | None:
        """The Finding, if it is missing and is the only one of its problem."""
        old = self.missing[0] if len(self.missing) == 1 and not self.claims else None
        return old if old and not (old.duplicate_of_id or old.has_duplicates) else None

    @staticmethod
    def resolve(
        groups: Sequence["Group"], problems: Mapping[int, list[Item]], new: Mapping[int, Item]
    ) -> Iterable[tuple[list[Item], list[Item]]]:
        """Each problem's Findings, and its originals so far. `new` has items by the `id()` of results."""
        joined = {key: (list(each), each[:1]) for key, each in problems.items() if each[0]["id"] == key}
        merged = {old.id for group in groups for _, old in group.merged}
        claims = [claim for group in groups for claim in group.claims]
        meeting = [{problems[each][0]["id"] for each in ids} for _, ids in claims]
        apart = (
            set_apart(joining)
            if (joining := set().union(*(ids for ids in meeting if len(ids) > 1)))
            else set()
        )
        for result, ids in claims:
            members, originals = joined[problems[ids[0]][0]["id"]]
            if id(result) in new:
                members.append(new[id(result)])
            for other in ids[1:]:
                more, their_originals = joined[problems[other][0]["id"]]
                are_free = apart.isdisjoint(each["id"] for each in (*originals, *their_originals))
                if more is not members and (
                    other in merged or (are_free and _may_join(members, more, their_originals))
                ):
                    members += more
                    originals += their_originals
                    joined |= {each["id"]: (members, originals) for each in their_originals}
        return {id(members): (members, originals) for members, originals in joined.values()}.values()


def join_problems(
    new: list[Reported],
    pairs: list[Pair],
    merged: list[Pair],
    missing: list[Stored],
    links: Mapping[int, list[int]],
) -> Iterator[Group]:
    claims = {id(result): (result, [old.id], [old.original_id]) for result, old in pairs}
    claims |= {id(result): (result, [], []) for result in new}
    for result, old in merged:
        claims[id(result)][1].append(old.id)
        claims[id(result)][2].append(old.original_id)

    # Each original points towards the one that names its group.
    towards: dict[int, int] = {}

    def name_of(original_id: int) -> int:
        while (further := towards.setdefault(original_id, original_id)) != original_id:
            towards[original_id] = towards[further]
            original_id = further
        return original_id

    for key, (_, ids, original_ids) in claims.items():
        ids += links.get(key, ())
        original_ids += links.get(key, ())
        for other in original_ids[1:]:
            towards[name_of(other)] = name_of(original_ids[0])

    groups: dict[int, Group] = {}

    def group_of(original_id: int) -> Group:
        name = name_of(original_id)
        return groups.get(name) or groups.setdefault(name, Group())

    for result, ids, original_ids in claims.values():
        group_of(original_ids[0]).claims.append((result, ids))
    for result in new:
        group_of(claims[id(result)][2][0]).new.append(result)
    for pair in pairs:
        group_of(pair[1].original_id).pairs.append(pair)
    for pair in merged:
        group_of(pair[1].original_id).merged.append(pair)
    for old in missing:
        group_of(old.original_id).missing.append(old)
    return (groups[name] for name in sorted(groups))


def _may_join(members: list[Item], more: list[Item], their_originals: list[Item]) -> bool:
    # A closed one's old decisions would hide a problem that has been in plain sight since.
    if all(each["is_mitigated"] for each in their_originals) and not any(
        each.get(following.IS_REPORTED) for each in more
    ):
        return False
    return _series_reporting(members).isdisjoint(_series_reporting(more))


def _series_reporting(findings: list[Item]) -> set[tuple[int, str | None]]:
    """A series that reports both knows them to be two."""
    return {(each["test_id"], each["tool"]) for each in findings if following.is_open(each)}
