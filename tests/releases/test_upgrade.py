"""Data that a released version wrote, opened by this one."""

import json
from collections import Counter, defaultdict
from datetime import timedelta

import pytest
import sqlalchemy as sa

from jobs.app import create_app
from jobs.backup import restore
from jobs.deliveries.connections import get_connection, stored_secrets
from jobs.queues import redis
from jobs.runs.retention.changing import store_windows_at_start
from jobs.runs.undo.start import undo_runs
from models.assets import Asset
from models.changes.records import extra_of, standing
from models.database import db
from models.findings import Finding, FindingDetails
from models.migrations import migrate
from models.runs import Run
from models.scans import Engagement
from models.settings import Settings
from models.users import User
from tests.factories import all_of, entries_of, fresh
from tests.standins.trackers import JiraCloud
from tests.support.apps import create_test_app, opened
from tests.support.importing import Api, changes, generic, imported
from tests.support.pages import sign_in
from tests.support.releases import FIRST, RELEASES, findings_of

on_every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.folder.name)


def stored_columns():
    inspector = sa.inspect(db.session.connection())
    tables = set(inspector.get_table_names()) - {"alembic_version"}
    return {table: [column["name"] for column in inspector.get_columns(table)] for table in tables}


def rows_of(columns):
    queries = {name: sa.select(sa.table(name, *map(sa.column, own))) for name, own in columns.items()}
    return {name: Counter(map(repr, db.session.execute(query))) for name, query in queries.items()}


def stored_decisions():
    query = "SELECT id, decided FROM findings UNION ALL SELECT -id, decided FROM assets"
    rows = db.session.execute(sa.text(query))
    return {finding_id: json.loads(decided) for finding_id, decided in rows}


def as_the_release_had_it(record):
    return (extra_of(record, "waiting") or record)[:4]


def assert_api_says_the_same(api, release):
    """Of the fields that the release had."""
    for path, records in release.said["api"].items():
        if path.endswith("/"):
            now = {str(row["id"]): row for row in api.get(f"{path}?limit=1000").json["results"]}
            assert now.keys() == records.keys(), path
            assert {key: {name: now[key][name] for name in then} for key, then in records.items()} == records


@on_every_release
def test_the_migration_changes_no_stored_value_but_adds_to_who_decided(app):
    columns = stored_columns()
    for table, name in (("findings", "decided"), ("assets", "decided"), ("provenance", "restore")):
        columns[table].remove(name)
    rows, decisions = rows_of(columns), stored_decisions()

    migrate()

    assert rows_of(columns) == rows
    for finding_id, decided in stored_decisions().items():
        assert {name: as_the_release_had_it(each) for name, each in decided.items()} == decisions[finding_id]


@on_every_release
def test_the_api_says_what_the_release_said(client, admin, release):
    api, said = Api(client, admin), release.said["api"]
    assert_api_says_the_same(api, release)
    assert {n: api.get(f"findings/{n}/provenance/").json["count"] for n in said["timelines"]} == said[
        "timelines"
    ]
    assert {n: api.get(f"findings/{n}/notes/").json for n in said["notes"]} == said["notes"]


@on_every_release
def test_every_finding_and_asset_opens(client, admin, release):
    api = Api(sign_in(client, admin), admin)
    ids = release.said["api"]["findings/"]
    pages = ["/", "/findings", "/imports", "/runs", "/deliveries", f"/runs/{release.said['run']}"]
    pages += [f"/assets/{asset.id}" for asset in all_of(Asset)]
    pages += [f"/findings/{n}" for n in ids]
    pages += [f"/findings/{n}/timeline" for n in release.said["api"]["timelines"]]
    assert [page for page in pages if client.get(page).status_code != 200] == []
    assert [n for n in ids if api.get(f"findings/{n}/").status_code != 200] == []


@on_every_release
def test_a_run_from_before_the_upgrade_can_be_undone(admin, release, drain):
    run_id, rated_by_hand = release.said["run"], release.said["person_set"]
    severity = fresh(Finding, rated_by_hand).severity
    changed = [
        (finding.id, entry.stored_changes)
        for finding in all_of(Finding)
        for entry in entries_of(finding.id)
        if entry.cause.run_id == run_id
    ]

    undo_id = undo_runs(admin, [run_id])
    drain("runs")

    undoing = fresh(Run, undo_id)
    assert (undoing.status, undoing.items_left_alone) == ("success", 0)
    assert undoing.items_changed == release.said["changed"] == len(dict(changed))
    for finding_id, values in changed:
        finding = fresh(Finding, finding_id)
        now = {"severity": finding.severity, "tags": list(finding.tags)}
        assert all(now[name] == values[name][0] for name in now.keys() & values.keys())
    assert fresh(Finding, rated_by_hand).severity == severity


@on_every_release
def test_each_asset_gets_one_default_engagement(upgraded, release):
    defaults = all_of(Engagement, Engagement.is_default)
    assert sorted(each.asset_id for each in defaults) == sorted({e.asset_id for e in all_of(Engagement)})
    assert all(engagement.is_default for engagement in all_of(Engagement, Engagement.name == "main"))


def test_the_default_is_main_or_master_else_the_busiest_else_the_oldest(upgraded):
    names = {asset.id: asset.name for asset in all_of(Asset)}
    defaults = {names[each.asset_id]: each.name for each in all_of(Engagement, Engagement.is_default)}
    expected = {"branches": "main", "inactive": "master", "pipeline": "ci", "audits": "spring"}
    assert {asset: defaults[asset] for asset in expected} == expected


def test_stored_secrets_are_flagged_and_nothing_else(upgraded):
    assert [
        (f.test.scan_type, f.vuln_id_from_tool or f.title) for f in all_of(Finding, Finding.is_secret)
    ] == [
        ("SARIF", "aws"),
        ("Bandit Scan", "B105"),
        ("Semgrep JSON Report", "python.raw-query"),
        ("Checkov Scan", "CKV_SECRET_6"),
        ("Trivy Scan", "github-pat"),
        ("Generic Findings Import", "By its CWE"),
        ("Generic Findings Import", "Exposed-API-Key"),
        ("Generic Findings Import", "By its tag"),
    ]


def test_a_finding_that_a_scan_closed_names_that_import_and_keeps_the_earlier_decision(upgraded):
    findings = {finding.title: finding for finding in findings_of("decisions")}
    moved = {
        title: finding
        for title, finding in findings.items()
        if extra_of(finding.decided.get("status"), "waiting")
    }

    assert {title: standing(finding.decided, "status")[:2] for title, finding in moved.items()} == {
        "Accepted, then fixed": ["user", "analyst"],
        "Verified, then fixed": ["user", "analyst"],
        "Accepted by a rule, then fixed": ["rule", "Accepted by a rule"],
        "Verified by a rule, then fixed": ["rule", "Verified by a rule"],
    }
    # The same import closed this one, and the release itself wrote its record.
    of_the_import = findings["Fixed"].decided["status"]
    assert of_the_import[:2] == ["import", "Generic Findings Import"]
    assert [finding.decided["status"][:4] for finding in moved.values()] == [of_the_import] * 4
    for title in (
        "Fixed, then verified",
        "Verified, fixed and back",
        "Verified, fixed, back and closed by hand",
    ):
        assert findings[title].decided["status"][:2] == ["user", "analyst"]


def test_only_what_a_format_writes_in_markdown_is_marked_so(upgraded):
    marked, details = defaultdict(set), {each.id: each for each in all_of(FindingDetails)}
    for finding in all_of(Finding):
        marked[finding.test.scan_type].add(details[finding.id].markdown_fields)
    assert {scan_type: names for scan_type, names in marked.items() if names != {()}} == {
        "Generic Findings Import": {("description", "mitigation", "impact", "references")},
        "Snyk Scan": {("description", "mitigation")},
        "GitLab SAST Report": {("description", "mitigation")},
        "GitLab Dependency Scanning Report": {("description", "mitigation")},
        "OSV Scan": {("description",)},
        "SARIF": {("mitigation",)},
    }


def test_nothing_is_pruned_until_a_week_after_the_first_start(upgraded, triage, time_machine):
    runs = len(all_of(Run))
    time_machine.shift(timedelta(days=400))
    assert "Nothing is pruned until a server has started" in triage("prune").output
    store_windows_at_start()
    assert triage("prune").output == "Deleted 0 runs and 0 deliveries.\n"
    time_machine.shift(timedelta(days=7))
    triage("prune")
    assert len(all_of(Run)) < runs


def test_new_data_goes_in_beside_the_old(upgraded, release):
    record = imported(generic("New"), product_name="new")
    assert changes(record) == {"created": 1}
    assert [f.id for f in findings_of("new")] == [len(release.said["api"]["findings/"]) + 1]


def test_a_backup_made_by_the_release_restores(database, request, redis_url, tmp_path, time_machine):
    time_machine.move_to(FIRST.now)
    chosen = {"data_dir": tmp_path / "new", "redis_url": redis_url}
    if database == "postgresql":
        cluster = request.getfixturevalue("postgresql")
        chosen["database_url"] = cluster.url(cluster.create_database())
    with opened(create_app(Settings(**chosen))):
        redis().flushall()  # a worker that an earlier test announced would stop the restore
        migrate()
        restore(FIRST.folder / "backup.zip", lambda _stage: None)

    # The settings are read again, for the restored key.
    with opened(create_test_app(Settings(**chosen))) as app:
        admin = all_of(User, User.username == FIRST.admin)[0]
        assert_api_says_the_same(Api(app.test_client(), admin), FIRST)
        assert stored_secrets(get_connection("jira"))["token"] == JiraCloud.token
        assert len(all_of(Engagement, Engagement.is_default)) == len(all_of(Asset))
