"""Which open Finding in another Test of the Asset a reported one repeats."""

import re
from collections import defaultdict
from functools import cached_property

import sqlalchemy as sa

from jobs.imports.contract import Reported
from jobs.imports.matching import Matching
from jobs.imports.stored import Stored, by_scope, read_stored
from models.database import db
from models.findings import Finding
from models.scans import Engagement, Test
from models.sql import among

_ROOT = re.compile(r"^(?:\.{0,2}(?:/|$))+")


class Originals:
    """A duplicate is inactive, so a wrong one hides a problem: only sure evidence makes one."""

    def __init__(self, asset_id: int, test: Test) -> None:
        others = sa.select(Test.id, Test.scan_type).join(Engagement)
        rows = db.session.execute(others.where(Engagement.asset_id == asset_id, Test.id != test.id)).all()
        self._test_ids = [row.id for row in rows]
        self._of_same_type = {row.id for row in rows if row.scan_type == test.scan_type}

    @cached_property
    def _open(self) -> dict[int, Stored]:
        stored = read_stored(
            among(Finding.test_id, self._test_ids), ~Finding.duplicate, ~Finding.is_mitigated
        )
        return {finding.id: finding for finding in stored}

    def __contains__(self, finding_id: int) -> bool:
        return finding_id in self._open

    def of(self, findings: list[Reported]) -> dict[int, int]:
        """The original's id for each that has one, by the `id()` of the reported Finding."""
        if not (findings and self._test_ids):
            return {}
        originals: dict[int, int] = {}
        same_type = by_scope(old for old in self._open.values() if old.test_id in self._of_same_type)
        for scope, news in by_scope(findings).items():
            for new, old in Matching(news, same_type[scope]).pairs:
                if (new.match_key, new.match_anchor) == (old.match_key, old.match_anchor):
                    originals[id(new)] = old.id
        return self._by_other_scanners([new for new in findings if id(new) not in originals]) | originals

    def _by_other_scanners(self, findings: list[Reported]) -> dict[int, int]:
        """The same advisory against the same version of a package, unless in two different files."""
        by_hash = defaultdict(list)
        for old in self._open.values():
            by_hash[old.hash_code, old.service or ""].append(old)
        originals = {}
        for new in findings:
            for old in by_hash.get((new.hash_code, new.service), ()) if new.component_version else ():
                same_scanner = old.test_id in self._of_same_type and (old.tool or "") == new.tool
                if not same_scanner and _same_file(new.file_path, old.file_path or ""):
                    originals[id(new)] = old.id
                    break
        return originals


def _same_file(one: str, other: str) -> bool:
    """Scanners start paths from different roots, and some give none."""
    shorter, longer = sorted((f"/{_ROOT.sub('', path)}" for path in (one, other)), key=len)
    return shorter == "/" or longer.endswith(shorter)
