"""What each scanner reports of the world. A result's label is in text that identifies nothing."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tests.jobs.imports.laws.world import PAGES, SITES, place_label
from tests.support import scans

SCANNERS = {
    "code": ("semgrep", "bandit", "sarif"),
    "packages": ("trivy", "grype", "osv", "cyclonedx"),
    "site": ("zap", "nuclei"),
}
RATINGS = ("Medium", "High", "Critical")


class Series(NamedTuple):
    engagement: str
    scanner: str


@dataclass(frozen=True)
class Result:
    label: str
    severity: str
    is_suppressed: bool = False
    # Of a call: its code, its file, and the labels of all the identical calls in that.
    code: str = ""
    path: str = ""
    twins: tuple[str, ...] = ()
    # The scanner read every file.
    is_complete: bool = True
    # Of a package.
    version: str = ""
    names: frozenset[str] = frozenset()


@dataclass
class Report:
    content: Any
    results: list[Result]
    # The labels of the problems where the scanner did not look.
    unseen: set[str] = field(default_factory=set)


def report_of(world, scanner, random, earlier):
    """`earlier` has the series' last result for each label."""
    render = _code if scanner in SCANNERS["code"] else _site if scanner in SCANNERS["site"] else _packages
    suppression_rate = 0.4 if random.random() < 0.25 else 0
    report = render(world, scanner, random, lambda: random.random() < suppression_rate)
    if scanner == "cyclonedx" and random.random() < 0.2:
        # A plain SBOM says nothing of the versions that it still lists.
        del report.content["vulnerabilities"]
        listed = {
            each.label for each in report.results if earlier.get(each.label, each).version == each.version
        }
        return Report(report.content, [], listed)
    return report


def labels_of(finding):
    details = finding.details
    text = f"{details.description} {details.references} {details.mitigation}"
    if found := re.findall(r"truth\.example/([\w-]+)", text):
        return frozenset(found)
    places = (re.match(r"(https://[^/]+)(.*)", location) for location in details.locations)
    return frozenset(
        place_label(SITES.index(place[1]), PAGES.index(re.sub(r"\d+", "{}", place[2]))) for place in places
    )


def _mark(label):
    return f"https://truth.example/{label}"


def _code(world, scanner, random, is_suppressed):
    # Under a new name, nothing would say which Findings an unread file has.
    may_skip = [file for file in world.files if not file.was_renamed and scanner != "sarif"]
    skipped = random.choice(may_skip) if may_skip and random.random() < 0.2 else None
    folder = f"{world.rule_folder}." if scanner == "semgrep" else ""
    severity = "High" if scanner == "semgrep" else "Medium"
    results = {}
    for file in (each for each in world.files if each is not skipped):
        calls = list(world.calls_in(file))
        for call, line in calls:
            twins = tuple(each.label for each, _ in calls if each.code == call.code)
            shown = scans.Call(call.code, line, f"{world.checkout}/{file.path}", folder + call.rule)
            suppressed = scanner != "bandit" and is_suppressed()
            results[shown] = Result(
                call.label, severity, suppressed, call.code, file.path, twins, not skipped
            )

    calls = sorted(results, key=lambda call: call.line)
    content = getattr(scans, scanner)(*calls)
    entries = content["runs"][0]["results"] if scanner == "sarif" else content["results"]
    for entry, result in zip(entries, map(results.get, calls), strict=True):
        mark = _mark(result.label)
        if scanner == "semgrep":
            entry["extra"] |= {"metadata": {"references": [mark]}, "is_ignored": result.is_suppressed}
        elif scanner == "bandit":
            entry["more_info"] = mark
        else:
            entry["fixes"] = [{"description": {"text": mark}}]
            entry["suppressions"] = [{"kind": "inSource"}] * result.is_suppressed
    if not skipped:
        return Report(content, list(results.values()))
    content["errors"] = [{"path" if scanner == "semgrep" else "filename": f"{world.checkout}/{skipped.path}"}]
    return Report(content, list(results.values()), {call.label for call in skipped.calls})


def _ids(advisory, scanner):
    """The first is the one that the scanner goes by."""
    ghsa, cves = f"GHSA-2222-3333-444{advisory.number + 1}", [f"CVE-2031-100{advisory.number}"]
    cves *= advisory.has_cve
    return tuple({"trivy": [*cves, ghsa], "cyclonedx": cves}.get(scanner, [ghsa, *cves]))


def _packages(world, scanner, random, is_suppressed):
    found = []
    for label, lock, advisory, version in world.vulnerable():
        ids = _ids(advisory, scanner)
        # An SBOM cannot say which copy of a package it means.
        is_left_out = scanner == "cyclonedx" and label in ("web-1", "web-2", "api-1", "api-2")
        if label in world.absent or not ids or is_left_out:
            continue
        opinion = SCANNERS["packages"].index(scanner) * (1 + world.ratings) + world.ratings
        severity = RATINGS[(advisory.number + opinion) % len(RATINGS)]
        suppressed = scanner in ("trivy", "cyclonedx") and is_suppressed()
        shown = scans.Vulnerable(ids, severity, advisory.package, version, lock)
        found.append((shown, Result(label, severity, suppressed, version=version, names=frozenset(ids))))
    random.shuffle(found)
    results = [result for _, result in found]
    if scanner == "osv":
        # It lists an advisory once for each database that has it.
        found += [(each._replace(ids=each.ids[::-1], severity="Low"), r) for each, r in found if each.ids[1:]]
    options = {"folder": world.checkout} if scanner == "osv" else {}
    content = getattr(scans, scanner)(*(shown for shown, _ in found), **options)

    fix = f"2.{world.ratings}.0"
    for number, (_, result) in enumerate(found):
        mark, state = _mark(result.label), "not_affected" if result.is_suppressed else None
        if scanner == "trivy":
            said = {"Description": mark, "Status": state, "FixedVersion": fix}
            content["Results"][number]["Vulnerabilities"][0] |= said
        elif scanner == "grype":
            content["matches"][number]["vulnerability"] |= {"description": mark, "fix": {"versions": [fix]}}
        elif scanner == "osv":
            content["results"][number]["packages"][0]["vulnerabilities"][0]["details"] = mark
        else:
            content["vulnerabilities"][number] |= {"description": mark, "analysis": {"state": state}}
    return Report(content, results)


def _site(world, scanner, random, is_suppressed):
    skipped = random.randrange(len(SITES)) if scanner == "zap" and random.random() < 0.3 else None
    parts, results, unseen = [], [], set()
    for number, site in enumerate(SITES):
        pages = {place_label(number, index): page for index, page in enumerate(PAGES)}
        if number == skipped:
            unseen = set(pages)
            continue
        urls = {label: page.format(random.randrange(99)) for label, page in pages.items()}
        urls = {label: url for label, url in urls.items() if label not in world.absent}
        parts.append(getattr(scans, scanner)(*urls.values(), site=site))
        results += (Result(label, "High") for label in urls)
    if scanner == "zap":
        return Report(parts[0] | {"site": [part["site"][0] for part in parts]}, results, unseen)
    return Report([entry for part in parts for entry in part], results)
