"""ZAP's traditional report, in XML or JSON. One Finding per alert and site, with each URL as a location."""

import html
import re

from jobs.imports import vocabulary as words
from jobs.imports.contract import Format, Json, Reported, Results, Xml
from jobs.imports.reading.node import Node
from jobs.imports.reading.xml import XmlDocument


def read_xml(document: XmlDocument) -> Results:
    for _, alert, ancestors in document.each("alertitem", lists={"instances"}):
        yield _finding(alert, next((each.text("name") for each in ancestors if "name" in each), ""))


def recognises(report: Node) -> bool:
    return "site" in report and "@version" in report


def read_json(report: Node) -> Results:
    for site in report.each("site"):
        for alert in site.each("alerts"):
            yield _finding(alert, site.text("@name"))


def _finding(alert: Node, site: str) -> Reported:
    """The evidence is left out: it is often a session cookie or a token."""
    title = alert.text("alert") or alert.required("name")
    instances = list(alert.each("instances")) or [alert]
    parameters = ", ".join(sorted({instance.text("param") for instance in instances} - {""}))
    return Reported(
        key=(alert.text("pluginid"), alert.text("name") or title, site),
        anchor=alert.text("riskcode"),  # ZAP lists an alert once for each risk that it was raised at
        vuln_id_from_tool=alert.text("pluginid"),
        title=title,
        severity=words.SEVERITY_BY_NUMBER.get(alert.text("riskcode"), "Info"),
        description=words.paragraphs(_plain(alert.text("desc")), words.labelled("Parameters", parameters)),
        mitigation=_plain(alert.text("solution")),
        references=_plain(alert.text("reference")),
        cwe=words.first_cwe(alert.text("cweid")),
        vulnerability_ids=words.advisory_ids(title, alert.text("otherinfo")),
        locations=sorted({uri for instance in instances for uri in instance.texts("uri") or [site]}),
        status="false_positive" if alert.text("confidence") == "0" else None,
    )


def _plain(text: str) -> str:
    """ZAP wraps each line in a paragraph tag."""
    return words.paragraphs(*(html.unescape(part).strip() for part in re.split(r"</?p>", text)))


FORMAT = Format(
    14, "ZAP Scan", xml=Xml("OWASPZAPReport", read_xml), json=Json(recognises, read_json), dynamic=True
)
