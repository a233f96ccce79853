"""SARIF 2.1.0, from any tool."""

import re
from urllib.parse import unquote

from jobs.imports import vocabulary as words
from jobs.imports.contract import Format, Json, NotCovered, Reported, Results, Scope
from jobs.imports.reading.limits import BadReport
from jobs.imports.reading.node import Node, as_text, expand

LEVELS = {"error": "High", "warning": "Medium", "note": "Info", "none": "Info"}
MAX_TITLE = 200
NOTICES = ("toolExecutionNotifications", "toolConfigurationNotifications")
# Fingerprints that follow a result through edits, where a tool gives several kinds.
STABLE_FINGERPRINTS = ("identity", "snyk/asset/finding/v1", "primaryLocationLineHash")
# Gitleaks files the commit under partialFingerprints, and a shallow clone has another one each time.
NOT_FINGERPRINTS = {"commitSha", "author", "email", "date", "commitMessage"}
# Trivy's and Grype's own wording, since SARIF has no place for a package.
PACKAGE = re.compile(r"^Package: (\S+)\n(?:Installed )?Version: (\S+)", re.MULTILINE)
FIX = re.compile(r"^Fix(?:ed)? Version: *(.*)", re.MULTILINE)


def recognises(log: Node) -> bool:
    return "runs" in log and ("version" in log or "tool" in log.first("runs"))


def read(log: Node) -> Results:
    if not (log.text("version") or "2").startswith("2"):
        raise BadReport(f"The report is SARIF {log.text('version')}; only SARIF 2.1.0 can be read.")
    for run in log.each("runs"):
        tool = run.required("tool", "driver", "name")
        failed = any(call.get("executionSuccessful") is False for call in run.each("invocations"))
        if failed and not run.get("results"):
            raise BadReport(f"The report says that {tool} failed to run, so it is not a clean result.")
        if run.get("results") is None:  # a run that only describes rules says nothing about Findings
            continue
        category = run.text("automationDetails", "id").rpartition("/")[0].strip("/")
        image = words.image_name(run.text("properties", "imageName"))
        yield Scope(f"{tool} ({category})" if category else tool, image)
        reader = Run(run, in_image=bool(image))
        yield from [NotCovered()] if failed else reader.skipped_files(run)
        for result in run.each("results"):
            if result.text("kind") in ("", "fail") and result.text("baselineState") != "absent":
                yield from reader.findings(result)


class Run:
    """A run's rules and artifacts, which its results refer to by id or position."""

    def __init__(self, run: Node, in_image: bool) -> None:
        self.driver = run.child("tool", "driver")
        self.in_image = in_image
        components = [self.driver, *run.each("tool", "extensions")]
        rules = [list(component.each("rules")) for component in components]
        self.by_position = {(c - 1, r): rule for c, own in enumerate(rules) for r, rule in enumerate(own)}
        self.by_id = {rule.text("id"): rule for rule in reversed(self.by_position.values())}
        self.artifacts = dict(enumerate(entry.text("location", "uri") for entry in run.each("artifacts")))

    def findings(self, result: Node) -> Results:
        rule_id, rule = self.rule_of(result)
        message = self.message(result.child("message"), rule)
        summary = rule.text("shortDescription", "text")
        help_text = rule.text("help", "markdown") or rule.text("help", "text")
        tags = [*rule.texts("properties", "tags"), *result.texts("properties", "tags")]
        ids = words.advisory_ids(rule_id)
        if not ids and rule_id and PACKAGE.match(message):  # a distribution's own advisory
            ids = [rule_id]
        about_package = f"{message}\n{rule.text('help', 'text')}" if ids else ""
        package, fix = PACKAGE.search(about_package), FIX.search(about_package)
        title = f"{ids[0]} in {package[1]} {package[2]}" if package else _title(message, summary or rule_id)
        score = _score(result, rule)
        level = result.text("level") or rule.text("defaultConfiguration", "level")
        fixes = words.lines(entry.text("description", "text") for entry in result.each("fixes"))
        for location in list(result.each("locations")) or [Node()]:
            place, region = self.place(location), location.child("physicalLocation", "region")
            is_url = place.startswith(("http://", "https://"))
            yield Reported(
                key=(
                    rule_id or title,
                    "" if package and self.in_image else place,
                    package[1] if package else "",
                ),
                anchor=message,
                # A package's partial fingerprint changes with each build of the image.
                unique_id_from_tool="" if ids else _fingerprint(result, rule_id),
                vuln_id_from_tool=rule_id,
                title=title,
                severity=words.severity_of_score(score, LEVELS.get(level, "Medium")),
                description=words.paragraphs(message, summary, rule.text("fullDescription", "text")),
                # Part of a server's response is often a session cookie, and new with each scan.
                snippet="" if "webRequest" in result else region.text("snippet", "text"),
                mitigation=words.paragraphs(fixes, help_text),
                references=rule.text("helpUri"),
                cvssv3_score=score,
                cwe=_cwe(result, rule, tags),
                vulnerability_ids=[*ids, *words.advisory_ids(*tags)],
                component_name=package[1] if package else "",
                component_version=package[2] if package else "",
                fix_version=fix[1] if fix else "",
                file_path="" if is_url else _file_path(place),
                line=region.integer("startLine"),
                locations=[place] if is_url else [],
                tags=[tag.removeprefix("external/cwe/") for tag in tags],
                status="false_positive" if _suppressed(result) else None,
            )

    def skipped_files(self, run: Node) -> Results:
        """Only errors count: at lower levels, tools also list the files that they did read."""
        notices = (
            notice for call in run.each("invocations") for name in NOTICES for notice in call.each(name)
        )
        for notice in notices:
            if notice.text("level") == "error":
                for location in notice.each("locations"):
                    yield NotCovered("file_path", _file_path(self.place(location)))

    def rule_of(self, result: Node) -> tuple[str, Node]:
        rule_id = result.text("ruleId") or result.text("rule", "id")
        component = result.integer("rule", "toolComponent", "index")
        index = result.integer("ruleIndex") if "ruleIndex" in result else result.integer("rule", "index")
        rule = self.by_position.get((-1 if component is None else component, -1 if index is None else index))
        if rule is None or not rule_id.startswith(rule.text("id")[: len(rule_id)]):
            rule = self.by_id.get(rule_id) or Node()
        return rule_id or rule.text("id"), rule

    def message(self, message: Node, rule: Node) -> str:
        name = message.text("id")
        text = (
            message.text("text")
            or rule.text("messageStrings", name, "text")
            or self.driver.text("globalMessageStrings", name, "text")
            or message.text("markdown")
        )
        if type(given := message.get("arguments")) is list:
            arguments = {f"{{{n}}}": as_text(expand(argument)) for n, argument in enumerate(given)}
            text = re.sub(r"\{\d+\}", lambda found: arguments.get(found[0], found[0]), text)
        return re.sub(r"\[([^\[\]]*)\]\(\d+\)", r"\1", text)  # links to related locations lead nowhere here

    def place(self, location: Node) -> str:
        artifact = location.child("physicalLocation", "artifactLocation")
        index = artifact.integer("index")
        logical = location.first("logicalLocations")
        return (
            artifact.text("uri")
            or self.artifacts.get(-1 if index is None else index)
            or logical.text("fullyQualifiedName")
            or logical.text("name")
        )


def _file_path(uri: str) -> str:
    return unquote(uri.removeprefix("file://")).replace("\0", "")


def _title(message: str, rule_name: str) -> str:
    title = rule_name if message.startswith(("Artifact: ", "Package: ")) else message.partition("\n")[0]
    if len(title) > MAX_TITLE:
        title = title[:MAX_TITLE].rpartition(" ")[0] + "…"
    if not (title or rule_name):
        raise BadReport("A result of the report has neither a message nor a rule.")
    return title or rule_name


def _score(result: Node, rule: Node) -> float | None:
    """GitHub's convention: above 0 and up to 10 is a score, and anything else leaves it to the level."""
    score = result.number("properties", "security-severity") or rule.number("properties", "security-severity")
    return score if score and 0 < score <= 10 else None


def _cwe(result: Node, rule: Node, tags: list[str]) -> int | None:
    taxa = [*result.each("taxa"), *(link.child("target") for link in rule.each("relationships"))]
    return words.first_cwe(
        *result.texts("properties", "cwe"),
        *rule.texts("properties", "cwe"),
        *(f"{taxon.text('toolComponent', 'name')}-{taxon.text('id')}" for taxon in taxa),
        *(tag for tag in tags if not tag.isdecimal()),
    )


def _fingerprint(result: Node, rule_id: str) -> str:
    whole, partial = result.child("fingerprints"), result.child("partialFingerprints")
    prints = whole or partial
    names = [name for name in STABLE_FINGERPRINTS if name in prints][:1]
    names = names or sorted(prints.fields.keys() - NOT_FINGERPRINTS)
    # Semgrep writes this in place of a fingerprint for users who are not signed in.
    values = [value for name in names if (value := prints.text(name)) not in ("", "requires login")]
    if not values:
        return ""
    return values[-1] if whole else "|".join([rule_id, *values])


def _suppressed(result: Node) -> bool:
    return any(entry.text("status") in ("", "accepted") for entry in result.each("suppressions"))


FORMAT = Format(1, "SARIF", json=Json(recognises, read))
