"""Semgrep's JSON: code and supply-chain results from the command, and the platform's supply-chain export."""

from jobs.imports import vocabulary as words
from jobs.imports.contract import Format, Json, NotCovered, Reported, Results
from jobs.imports.reading.limits import BadReport
from jobs.imports.reading.node import Node

LEVELS = {"ERROR": "High", "WARNING": "Medium", "INFO": "Low", "INVENTORY": "Info", "EXPERIMENT": "Info"}
# Stands in for the fingerprint and the source lines when Semgrep is not signed in.
WITHHELD = "requires login"
# Its other reasons to skip a file are the project's own choice, and what is excluded should close.
UNWILLING_SKIPS = {"exceeded_size_limit", "analysis_failed_parser_or_internal_error"}


def recognises(report: Node) -> bool:
    if "vulns" in report:
        return "name" not in report and (not report.get("vulns") or "advisory" in report.first("vulns"))
    clean = report.get("results") == [] and "metrics" not in report and "generated_at" not in report
    return "check_id" in report.first("results") or (
        clean and ("errors" in report or len(report.fields) == 1)
    )


def read(report: Node) -> Results:
    errors = [error for error in report.each("errors") if error.text("level") == "error"]
    if errors and not report.get("results") and not report.get("paths", "scanned"):
        raise BadReport(f"The report says that Semgrep failed: {errors[0].text('message')[:300]}")
    yield from _not_covered(report)
    yield from map(_result, report.each("results"))
    yield from map(_exported, report.each("vulns"))


def _not_covered(report: Node) -> Results:
    for error in report.each("errors"):
        # The whole file even if a rule is named, since a few timeouts make Semgrep give up on the rest.
        if path := error.text("path"):
            yield NotCovered("file_path", path)
        elif rule := error.text("rule_id"):
            yield NotCovered("vuln_id_from_tool", rule)
        elif error.text("level") == "error":
            yield NotCovered()
    for skipped in report.each("paths", "skipped"):
        if skipped.text("reason") in UNWILLING_SKIPS:
            yield NotCovered("file_path", skipped.text("path"))


def _result(result: Node) -> Reported:
    rule, path, extra = result.required("check_id"), result.text("path"), result.child("extra")
    about, level = extra.child("metadata"), extra.text("severity")
    package = extra.child("sca_info", "dependency_match", "found_dependency")
    name, version = package.text("package"), package.text("version")
    ids = words.advisory_ids(
        *about.texts("sca-vuln-database-identifier"), *about.texts("cve"), *about.texts("ghsa")
    )
    severity = LEVELS.get(level.upper()) or words.severity_named(level)
    return Reported(
        key=(rule, path, name),
        anchor=version,
        merges=True,
        unique_id_from_tool=extra.text("fingerprint").replace(WITHHELD, ""),
        vuln_id_from_tool=rule,
        title=f"{ids[0] if ids else rule} in {name} {version}" if package else rule,
        severity=words.severity_named(about.text("sca-severity"), severity),
        description=extra.text("message"),
        snippet="" if package else extra.text("lines").replace(WITHHELD, ""),
        secret=about.text("product") == "secrets",
        mitigation=words.code_block(extra.text("fix")),
        references=words.lines([*about.texts("references"), about.text("source")]),
        cwe=words.first_cwe(*about.texts("cwe")),
        vulnerability_ids=ids,
        component_name=name,
        component_version=version,
        fix_version=", ".join(about.collect("sca-fix-versions", name)) if package else "",
        file_path=path,
        line=result.integer("start", "line"),
        status="false_positive" if extra.get("is_ignored") is True else None,
    )


def _exported(entry: Node) -> Reported:
    advisory, place = entry.child("advisory"), entry.child("dependencyFileLocation")
    ids = [*advisory.texts("references", "cveIds"), advisory.text("ruleId")]
    return words.vulnerable_package(
        ids[0] or entry.required("title"),
        entry.text("matchedDependency", "name"),
        entry.text("matchedDependency", "versionSpecifier"),
        place=f"{entry.text('repositoryName')} {place.text('path')}",
        aliases=ids[1:-1],
        merges=True,
        severity=words.severity_named(advisory.text("severity")),
        description=words.paragraphs(
            entry.text("title"),
            advisory.text("description"),
            words.labelled("Reachable if", advisory.text("reachableIf")),
            words.labelled("Repository", entry.text("repositoryName")),
        ),
        references=words.lines(advisory.texts("references", "urls")),
        cwe=words.first_cwe(*advisory.texts("references", "cweIds")),
        fix_version=entry.text("closestSafeDependency", "versionSpecifier"),
        file_path=place.text("path"),
        line=place.integer("startLine"),
    )


FORMAT = Format(8, "Semgrep JSON Report", json=Json(recognises, read))
