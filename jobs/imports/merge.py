"""Stores what a report says: creates Findings, and settles each problem for which it holds news."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from jobs.batches import batches
from jobs.imports.contract import GONE, MERGED, Reported
from jobs.imports.duplicates import Links, OtherSeries
from jobs.imports.identity import names_a_cve
from jobs.imports.matching.twins import Pair, grouped
from jobs.imports.problems import following
from jobs.imports.problems.decisions import RULE_TAGS
from jobs.imports.problems.following import IS_REPORTED
from jobs.imports.problems.joining import Group, join_problems
from jobs.imports.problems.reading import read_problems, tags_from_rules
from jobs.imports.problems.settling import OUTCOME, Occasion
from jobs.imports.problems.writing import QUIET, RESPELT, ProblemWriter, record_occasion
from jobs.imports.stored import Original, Stored, read_originals
from jobs.imports.upload import Upload
from models.changes import Door, status
from models.changes.records import standing
from models.changes.steps import Created, Heard
from models.columns import Frozen
from models.fields import FINDING, Item
from models.imports import OUTCOMES
from models.scans import Test
from models.severity import RANK

BATCH = 5000
# Where a Finding is from before these were stored or spelt as they are now, their first change is no news.
_NEW_FIELDS = {"dependency_scope", "is_secret"}
_RESPELT_FIELDS = {
    *("title", "description", "mitigation", "impact", "references", "component_name", "component_version"),
    *("fix_version", "cvssv3", "cvssv3_score", "cwe", "vulnerability_ids", "locations", "tags", "file_path"),
}


@dataclass
class Sightings:
    """What matching found for one tool."""

    new: list[Reported] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    missing: list[Stored] = field(default_factory=list)
    # Findings for which a result stands, besides the one that it is paired with.
    merged: list[Pair] = field(default_factory=list)
    # `new` and `pairs` of a report that is older than its series' latest, and so may change nothing.
    late: list[Reported] = field(default_factory=list)
    unchanged_by_late: list[Pair] = field(default_factory=list)
    # The id of the Finding that a new result might be, by the `id()` of the result.
    resembling: dict[int, int] = field(default_factory=dict)
    # Findings whose path differs only in the checkout folder or a release number.
    other_checkout: set[int] = field(default_factory=set)


class Merge:
    def __init__(self, door: Door, test: Test, upload: Upload) -> None:
        self._door, self._test, self._upload = door, test, upload
        self._time = time = upload.scan_time(door.now)
        self._occasion = Occasion(door.change_set.signature, door.now, time.latest)
        record_occasion(door, test.engagement.asset_id, self._occasion)
        self._shared = {"asset_id": test.engagement.asset_id, "test_id": test.id, "last_seen": time.earliest}
        self._where = {
            "engagement.id": test.engagement_id,
            "engagement.name": test.engagement.name,
            "engagement.is_default": test.engagement.is_default,
            "test.scan_type": test.scan_type,
        }
        self.outcomes: dict[str, list[int]] = {outcome: [] for outcome in OUTCOMES}

    def store(self, found: Sightings, others: OtherSeries) -> None:
        merging = {id(result) for result, _ in found.merged}
        found.new = others.split_by_decisions(found.new, except_for=merging)
        new = [result for result in found.new if self._is_wanted(result) or id(result) in merging]
        late = [result for result in found.late if self._is_wanted(result)]
        originals = read_originals({old.duplicate_of_id for _, old in found.pairs if old.duplicate_of_id})
        pairs = [pair for pair in found.pairs if self._has_news(*pair, originals) or id(pair[0]) in merging]

        matched = [*found.pairs, *found.unchanged_by_late]
        own = {id(result): old.original_id for result, old in matched}
        renamed = [result for result, old in pairs if _may_be_known_elsewhere(result, old, found, originals)]
        reported = [*found.new, *found.late, *(result for result, _ in matched)]
        links = others.link([*new, *late, *renamed], reported, own)
        found.resembling = others.resembling | found.resembling

        self._mark_as_seen(matched)
        with_news = {old.id for _, old in pairs}
        self.outcomes["untouched"] += (old.id for _, old in matched if old.id not in with_news)
        self._record_untouched([pair for pair in found.pairs if pair[1].id not in with_news])
        originals = read_originals({links[id(result)][0] for result in new if id(result) in links})
        # What was read of these is about to be out of date.
        changing = {old.original_id for old in (*found.missing, *(old for _, old in (*pairs, *found.merged)))}
        originals = {key: each for key, each in originals.items() if key not in changing}
        joining = [each for each in new if id(each) in merging or self._alters(each, links, originals)]
        for batch in batches(join_problems(joining, pairs, found.merged, found.missing, links), BATCH):
            self._settle(batch, found)
        settled = set(map(id, joining))
        for results in batches((each for each in new if id(each) not in settled), BATCH):
            self._create(results, links, found)
        for results in batches(late, BATCH):
            self._create(results, links, found, [Created(is_late=True)] * len(results))

    def _is_wanted(self, result: Reported) -> bool:
        return RANK[result.severity] >= RANK[self._upload.minimum_severity]

    def _mark_as_seen(self, pairs: list[Pair]) -> None:
        now = self._time.earliest
        seen = [(now, old.id) for _, old in pairs if not old.last_seen or old.last_seen < now]
        self._door.touch(FINDING, ["last_seen"], sorted(seen))

    def _record_untouched(self, pairs: list[Pair]) -> None:
        """Once something earlier has been undone, the same report may be news."""
        alike = grouped(pairs, lambda pair: (pair[1].scanner_status, self._may_reopen(pair[0])))
        for (said, may_reopen), own in alike.items():
            heard = Heard(said=said, may_reopen=may_reopen)
            self._door.change_set.alike(FINDING, (old.id for _, old in own), heard)

    def _may_reopen(self, result: Reported) -> bool:
        return self._is_wanted(result) and not self._upload.do_not_reactivate

    def _has_news(self, result: Reported, old: Stored, originals: dict[int, Original]) -> bool:
        """False only where settling its problem is sure to change nothing, as it is for most of a rescan."""
        said = following.said_of(result, self._upload, old.scanner_status)
        if result.report_digest != old.report_digest or said != old.scanner_status or old.is_mitigated:
            return True
        is_off = old.severity != old.scanner_severity or old.has_worse_duplicate
        if is_off and not standing(old.decided, "severity"):
            return True
        if old.duplicate_of_id:
            original = originals.get(old.duplicate_of_id)
            is_plain = said == "active" and not old.is_dismissed and not old.is_edited_by_hand
            return not (is_plain and original) or self._adds_to(original, result)
        return not (standing(old.decided, "status") or (old.active and said == "active"))

    def _alters(self, result: Reported, links: Links, originals: dict[int, Original]) -> bool:
        """Whether a new result does more to a known problem than add a duplicate."""
        if not (original_ids := links.get(id(result))):
            return False
        if following.said_of(result, self._upload, None) != "active":
            return True  # as in `_has_news`, or the same report again would be the first to settle it
        original = originals.get(original_ids[0])
        is_earlier = original and (result.date or self._time.day) < original.date
        return not original or len(original_ids) > 1 or bool(is_earlier) or self._adds_to(original, result)

    def _adds_to(self, original: Original, result: Reported) -> bool:
        if original.is_mitigated or original.archived or original.duplicate_of_id:
            return True
        if original.scanner_status not in (None, "active"):
            return True  # whatever was decided on it, its own series no longer reports it plainly
        if self._test.engagement.is_default and not original.is_in_default:
            return True
        if RANK[result.severity] > RANK[original.severity] and not standing(original.decided, "severity"):
            return True
        if names_a_cve(result.vulnerability_ids) and not names_a_cve(original.vulnerability_ids):
            return True
        if result.known_exploited and not original.known_exploited:
            return True
        # A verified one may be inactive only by its own scanner's word.
        if standing(original.decided, "status") and not original.verified:
            return not (original.active or original.is_set_aside or original.is_in_default)
        return not original.active

    def _new_values(self, result: Reported, found: Sightings) -> Item:
        values = following.new_values(result, self._upload, self._time) | self._shared
        if resembled := found.resembling.get(id(result)):
            values["resembles_id"] = resembled
        return values

    def _create(
        self, results: Sequence[Reported], links: Links, found: Sightings, steps: list[Created] | None = None
    ) -> None:
        items = [self._new_values(result, found) for result in results]
        for result, item in zip(results, items, strict=True) if links else ():
            if original_ids := links.get(id(result)):
                item |= status.mark_duplicate(item, original_ids[0]) | {"resembles_id": None}
        self.outcomes["created"] += self._door.create(FINDING, items, steps=steps)

    def _settle(self, groups: Sequence[Group], found: Sightings) -> None:
        alone = {old.id for group in groups if (old := group.only_closes)}
        problems = read_problems({each for group in groups for each in group.finding_ids} - alone, alone)
        distinct = [problem for key, problem in problems.items() if problem[0]["id"] == key]
        findings = {finding["id"]: finding for problem in distinct for finding in problem}
        writer = ProblemWriter(self._door, self._occasion)
        writer.remember(findings.values())
        self._find_rule_tags([problem[0] for problem in distinct])

        new: dict[int, Item] = {}
        for group in groups:
            for result, old in group.pairs:
                self._note_outcome(findings[old.id], old, is_moved=old.id in found.other_checkout)
                writer.hear(findings[old.id], self._heard(findings[old.id], result, old))
            for _, old in group.merged:
                writer.hear(findings[old.id], Heard(said=MERGED))
            for old in group.missing:
                findings[old.id][OUTCOME] = "missed"
                writer.hear(findings[old.id], Heard(said=GONE, at=self._time.earliest))
            for result in group.new:
                about = {
                    "id": None,
                    "decided": Frozen(),
                    "archived": False,
                    IS_REPORTED: True,
                    OUTCOME: "created",
                }
                new[id(result)] = following.OPEN | self._where | self._new_values(result, found) | about
                new[id(result)][IS_REPORTED] = following.is_open(new[id(result)])
        for members, originals in Group.resolve(groups, problems, new):
            writer.settle(members, originals)
        for outcome, finding_id in writer.finish():
            self.outcomes[outcome].append(finding_id)

    def _find_rule_tags(self, originals: list[Item]) -> None:
        """They lapse if the problem now reaches the default Engagement."""
        tagged = {
            each["id"]: each
            for each in originals
            if standing(each["decided"], "tags") and not each["engagement.is_default"]
        }
        if tagged and self._test.engagement.is_default:
            for finding_id, tags in tags_from_rules(tagged).items():
                tagged[finding_id][RULE_TAGS] = tags

    def _note_outcome(self, finding: Item, old: Stored, *, is_moved: bool) -> None:
        finding[OUTCOME] = "reported"
        if old.identity.is_partial:
            finding[QUIET] = _NEW_FIELDS
            finding[RESPELT] = (
                _RESPELT_FIELDS if old.active else _RESPELT_FIELDS | {"severity", "sla_expiration_date"}
            )
        if is_moved:
            finding[QUIET] = finding.get(QUIET, set()) | {"file_path"}

    def _heard(self, finding: Item, result: Reported, old: Stored) -> Heard:
        last_time = old.scanner_status or ("active" if old.active or old.duplicate_of_id else None)
        said = following.said_of(result, self._upload, last_time)
        # A tag arrives once, so one that someone has removed stays away.
        new_tags = tuple(tag for tag in result.tags if tag not in old.identity.tags)
        was_reopened = old.scanner_status is None and standing(old.decided, "status")
        closed = (
            (result.mitigated or self._time.earliest) if said == "mitigated" and not was_reopened else None
        )
        return Heard(following.news_of(finding, result), new_tags, said, self._may_reopen(result), closed)


def _may_be_known_elsewhere(
    result: Reported, old: Stored, found: Sightings, originals: dict[int, Original]
) -> bool:
    """It is back, or goes by other names, so another series may have it as a second problem."""
    ours, theirs = result.identity, old.identity
    original = originals.get(old.duplicate_of_id or 0)
    return (
        theirs.is_partial
        or old.is_mitigated
        or bool(original and original.is_mitigated)
        or (ours.check, ours.version, ours.advisories) != (theirs.check, theirs.version, theirs.advisories)
        or (ours.path != theirs.path and old.id not in found.other_checkout)
    )
