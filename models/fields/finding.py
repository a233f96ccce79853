"""The fields of a Finding, and of what it belongs to."""

from datetime import date
from functools import partial

from models import lookups
from models.assets import Asset
from models.fields.asset import ASSET
from models.fields.declaration import Field, Kind, by_name
from models.fields.types import FieldType
from models.findings import Finding, FindingDetails
from models.scans import Engagement, Test

_status = partial(Field, type=FieldType.BOOL, group="status")

STATUS_FLAGS = by_name(
    [
        _status(Finding.active, "Active"),
        _status(Finding.verified, "Verified"),
        _status(Finding.false_p, "False positive"),
        _status(Finding.out_of_scope, "Out of scope"),
        _status(Finding.duplicate, "Duplicate"),
        _status(Finding.is_mitigated, "Mitigated"),
        _status(Finding.risk_accepted, "Risk accepted"),
    ]
)

_OWN = [
    Field(Finding.id, "Id", FieldType.INTEGER),
    Field(Finding.title, "Title", editable=True),
    Field(FindingDetails.description, "Description", FieldType.LONG_TEXT, editable=True),
    Field(FindingDetails.mitigation, "Mitigation", FieldType.LONG_TEXT, editable=True),
    Field(FindingDetails.impact, "Impact", FieldType.LONG_TEXT, editable=True),
    Field(FindingDetails.references, "References", FieldType.LONG_TEXT, editable=True),
    Field(Finding.severity, "Severity", FieldType.SEVERITY, editable=True),
    Field(Finding.scanner_severity, "Scanner's severity", FieldType.SEVERITY),
    Field(FindingDetails.cvssv3, "CVSS v3 vector", editable=True),
    Field(Finding.cvssv3_score, "CVSS v3 score", FieldType.DECIMAL, editable=True, bounds=(0, 10)),
    Field(Finding.cwe, "CWE", FieldType.INTEGER, editable=True, bounds=(0, 1_000_000)),
    Field(
        Finding.vulnerability_ids,
        "Vulnerability ids",
        FieldType.LIST,
        editable=True,
        lookup=lookups.finding_vulnerability_ids,
    ),
    Field(Finding.epss_score, "EPSS score", FieldType.DECIMAL),
    Field(Finding.epss_percentile, "EPSS percentile", FieldType.DECIMAL),
    Field(Finding.known_exploited, "Known exploited", FieldType.BOOL),
    Field(Finding.kev_due_date, "KEV due date", FieldType.DATE),
    Field(Finding.component_name, "Component", editable=True),
    Field(Finding.component_version, "Component version", FieldType.VERSION, editable=True),
    Field(Finding.purl, "Package URL"),
    Field(Finding.dependency_scope, "Dependency scope", FieldType.CHOICE, choices=("runtime", "development")),
    Field(Finding.fix_version, "Fixed in", FieldType.VERSION, editable=True),
    Field(Finding.file_path, "File", editable=True),
    Field(Finding.line, "Line", FieldType.INTEGER, editable=True, bounds=(0, 2**31)),
    # Not editable: a reimport matches within the service.
    Field(Finding.service, "Service"),
    Field(Finding.tool, "Tool"),
    Field(FindingDetails.locations, "Locations", FieldType.LIST),
    Field(Finding.is_secret, "Leaked secret", FieldType.BOOL),
    Field(Finding.archived, "Archived", FieldType.BOOL),
    *STATUS_FLAGS.values(),
    Field(Finding.mitigated, "Mitigated at", FieldType.MOMENT, group="status"),
    Field(Finding.risk_accepted_reason, "Reason for accepting", group="status"),
    Field(Finding.risk_accepted_until, "Accepted until", FieldType.DATE, group="status"),
    Field(Finding.risk_accepted_by_rules, "Accepted by rules", FieldType.LIST, group="status", hidden=True),
    Field(Finding.duplicate_of_id, "Duplicate of", FieldType.INTEGER, group="status"),
    Field(Finding.resembles_id, "Resembles", FieldType.INTEGER),
    # The upper bound leaves room to add an SLA's days.
    Field(
        Finding.date, "Found on", FieldType.DATE, editable=True, bounds=(date(1970, 1, 1), date(2999, 12, 31))
    ),
    Field(Finding.last_seen, "Last seen", FieldType.MOMENT),
    Field(Finding.reopened, "Last reopened", FieldType.MOMENT),
    Field(Finding.sla_expiration_date, "SLA date", FieldType.DATE),
    Field(Finding.hash_code, "Hash"),
    Field(Finding.unique_id_from_tool, "Tool's id"),
    Field(Finding.vuln_id_from_tool, "Tool's rule"),
    Field(Finding.tags, "Tags", FieldType.LIST, editable=True, lookup=lookups.finding_tags),
    Field(Finding.assignee, "Assignee", editable=True),
    Field(Finding.asset_id, "Asset", FieldType.INTEGER, hidden=True),
    Field(Finding.test_id, "Test", FieldType.INTEGER, hidden=True),
    Field(Finding.version, "Version", FieldType.INTEGER, hidden=True),
    Field(Finding.decided, "Decided by", FieldType.MAP, hidden=True),
    Field(FindingDetails.match_key, "Match key", hidden=True),
    Field(FindingDetails.match_anchor, "Match anchor", hidden=True),
    Field(FindingDetails.report_digest, "Report digest", hidden=True),
    Field(FindingDetails.identity, "Identity", hidden=True),
    Field(FindingDetails.sighting_id, "Sighting", FieldType.INTEGER, hidden=True),
    Field(FindingDetails.markdown_fields, "Markdown fields", FieldType.LIST, hidden=True),
    Field(Finding.scanner_status, "Scanner's status", hidden=True),
    Field(Finding.reached_default, "Reached the default Engagement", FieldType.MOMENT, hidden=True),
]


def _build_fields(model: type[Test] | type[Engagement]) -> list[Field]:
    return [
        Field(model.id, "Id", FieldType.INTEGER),
        Field(model.version, "Version"),
        Field(model.build_id, "Build id"),
        Field(model.commit_hash, "Commit"),
        Field(model.branch_tag, "Branch"),
        Field(model.tags, "Tags", FieldType.LIST),
    ]


FINDING = Kind(
    name="finding",
    label="Finding",
    root="finding",
    model=Finding,
    asset_id=Finding.asset_id,
    fields=by_name(_OWN),
    parents={
        "test": by_name(
            [Field(Test.title, "Title"), Field(Test.scan_type, "Scan type"), *_build_fields(Test)]
        ),
        "engagement": by_name(
            [
                Field(Engagement.name, "Name"),
                Field(Engagement.is_default, "Is the default", FieldType.BOOL),
                *_build_fields(Engagement),
            ]
        ),
        "product": ASSET.fields,
        **ASSET.parents,
    },
    joins=(
        (FindingDetails, FindingDetails.id == Finding.id, Finding),
        (Test, Test.id == Finding.test_id, Finding),
        (Engagement, Engagement.id == Test.engagement_id, Test),
        (Asset, Asset.id == Finding.asset_id, Finding),
        *ASSET.joins,
    ),
)
