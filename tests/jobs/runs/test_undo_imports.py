"""Undoing the latest import of a series."""

import pytest

from jobs.runs.execute import work_on_rule
from jobs.runs.undo.outlook import undo_outlook
from jobs.runs.undo.start import undo_import, undo_runs
from models.assets import Asset
from models.changes import edits
from models.errors import Conflict
from models.findings import Note
from models.imports import Import
from models.runs import NO_RULE, Run
from models.scans import Engagement, Test
from models.tickets import Ticket
from models.times import utc_now
from tests.factories import all_of, entries_of, fresh, make_admin, make_asset, make_user, stored
from tests.graphs import make_rule, manual, node, on_finding, run_graph, tag
from tests.support.importing import Api, changes, findings, generic, imported
from tests.support.scans import Vulnerable, active, decide, grype, osv, trivy
from tests.support.snapshots import items_now, row_counts

pytestmark = pytest.mark.usefixtures("app")
ONE, CLEAN = trivy(Vulnerable(severity="High")), trivy()


@pytest.fixture
def admin(app):
    return make_admin()


@pytest.fixture
def undo(admin, drain):
    def undo_and_wait(record, remove_decided=False):
        total = undo_outlook(admin, [record.change_set_id], remove_decided).total
        undo_id = undo_import(admin, record.id, remove_decided)
        drain("runs")
        done = fresh(Run, undo_id)
        assert (done.status, done.error, done.items_changed) == ("success", None, total)
        return done

    return undo_and_wait


def everything():
    return items_now([each.id for each in findings()]), [each.reopened for each in findings()]


def test_nothing_is_left_of_a_report_sent_to_the_wrong_asset_but_its_record(admin, undo):
    before = row_counts()
    record = imported(generic("A", {"title": "B", "tags": ["x"], "cve": "CVE-2026-1"}), product_name="Shop")
    assert "It removed the Test, Engagement and Asset" in undo(record).notice
    grown = {table for table, count in row_counts().items() if count != before[table]}
    assert grown == {
        "imports",
        "runs",
        "rule_versions",
        "audit_entries",
        "causes",
        "change_sets",
        "change_records",
    }
    assert fresh(Import, record.id).status == "undone"


def test_what_it_closed_reopened_and_changed_is_as_before(undo):
    imported(generic("Closed", "Reopened", "Changed", "Same"), version="1", tags=["a"])
    decide(1, "accept")
    right = generic("Closed", "Changed", "Same")
    imported(right)
    before = everything()
    wrong = generic("Reopened", {"title": "Changed", "severity": "High", "mitigation": "Fix"}, "Same", "New")
    record = imported(wrong, version="2", tags=["b"])
    assert changes(record) == {"created": 1, "closed": 1, "reopened": 1, "updated": 1, "untouched": 1}
    undo(record)
    assert everything() == before
    assert [(test.version, test.tags) for test in all_of(Test)] == [("1", ("a",))]
    assert {entries_of(each.id)[-1].action for each in findings()[:2]} == {"status_change"}
    assert changes(imported(right)) == {"untouched": 3}


def test_only_the_latest_of_a_series_can_be_undone_and_then_the_one_before(admin, undo):
    first, other, second = imported(ONE), imported(generic("A")), imported(CLEAN)
    with pytest.raises(Conflict, match=f"Undo import #{second.id} first"):
        undo_import(admin, first.id)
    undo(second)
    with pytest.raises(Conflict, match="undone already"):
        undo_import(admin, second.id)
    undo(first)
    assert [test.id for test in all_of(Test)] == [other.test_id]
    undo(other)
    assert all_of(Asset) == []


def test_an_import_that_lands_while_the_undo_waits_stops_it(admin, drain):
    undo_id = undo_import(admin, imported(ONE).id)
    imported(ONE)
    drain("runs")
    assert "Only the latest import" in fresh(Run, undo_id).error
    assert len(findings()) == 1


def test_each_service_is_a_series_of_its_own(undo):
    api = imported(generic("A"), service="api")
    web = imported(generic("B"), service="web")
    undo(api)
    assert active("title") == ["B"]
    undo(web)
    assert all_of(Test) == []


def test_a_report_older_than_the_undone_one_is_not_late(undo):
    imported(ONE, scan_date="2026-01-01")
    undo(imported(ONE))
    assert changes(imported(CLEAN, scan_date="2026-02-01")) == {"closed": 1}


@pytest.mark.parametrize("reason", ["decision", "note", "ticket"])
def test_a_finding_that_someone_has_worked_on_only_goes_if_confirmed(admin, undo, reason):
    record = imported(generic("Kept", "Gone"))
    if reason == "ticket":
        stored(Ticket(finding_id=1, connection_name="jira", key="SEC-1", current_as_of=utc_now()))
    else:
        decide(1, "verified" if reason == "decision" else edits.add_note("Looking"))
    shown = undo_outlook(admin, [record.change_set_id]).by_kind["finding"]
    assert ([each.title for each in shown.first_decided], shown.removed) == (["Kept"], 1)
    assert undo(record).items_left_alone == 1
    assert [each.title for each in findings()] == ["Kept"]
    undo(record, remove_decided=True)
    assert (findings(), all_of(Asset)) == ([], [])


def test_the_problem_of_a_removed_original_moves_to_a_duplicate_with_all_that_was_decided(admin, undo):
    record = imported(ONE)
    run = run_graph(admin, manual(), tag("hot"))
    decide(1, edits.add_note("Looking"))
    decide(1, severity="Low")
    stored(Ticket(finding_id=1, connection_name="jira", key="SEC-1", current_as_of=utc_now()))
    imported(ONE, engagement_name="release")
    undo(record)
    assert active("id", "engagement", "severity", "tags") == [(1, "release", "Low", ("hot",))]
    assert [each.finding_id for each in (*all_of(Note), *all_of(Ticket))] == [1, 1]
    assert [(each.name, each.is_default) for each in all_of(Engagement)] == [("release", True)]
    assert run.id in [entry.cause.run_id for entry in entries_of(1)]


def test_a_run_is_still_undone_after_its_finding_has_given_way_to_a_duplicate(admin, undo, drain):
    record = imported(ONE)
    run = run_graph(admin, manual(), node("finding.set_severity", severity="Info"))
    imported(grype(Vulnerable(severity="Medium")))
    undo(record)
    undo_runs(admin, [run.id])
    drain("runs")
    assert active("id", "severity") == [(1, "Medium")]


def test_a_problem_goes_back_to_its_branch_with_the_decision_that_had_lapsed(admin, undo):
    imported(CLEAN)
    imported(ONE, engagement_name="pr-1")
    run_graph(admin, manual(), node("finding.set_status", status="false_positive"), tag("noise"))
    before = everything()
    record = imported(ONE)
    assert active("id", "engagement", "tags") == [(1, "main", ())]
    undo(record)
    assert everything() == before


def test_problems_that_it_joined_are_apart_again_with_their_own_notes(undo):
    imported(trivy(Vulnerable(ids=("CVE-2026-1",))))
    imported(grype(Vulnerable(ids=("GHSA-aaaa-bbbb-cccc",))))
    decide(2, edits.add_note("About the second"))
    decide(1, "accept")
    before = everything()
    record = imported(osv(Vulnerable(ids=("GHSA-aaaa-bbbb-cccc", "CVE-2026-1"))))
    assert active("id") == []
    undo(record)
    assert everything() == before


def test_a_writer_undoes_it_through_the_api_and_follows_the_run(client, drain):
    asset = make_asset("shop")
    make_rule(make_admin(), on_finding("created"), tag("new"), enabled=True)
    writer, reader = Api(client, make_user(writes=[asset])), Api(client, make_user(reads=[asset]))
    first, second = (writer.upload(generic(title)).json["import_id"] for title in "AB")
    drain("runs")
    assert reader.call("POST", f"imports/{second}/undo/").status_code == 403
    assert writer.call("POST", f"imports/{first}/undo/").status_code == 409
    started = writer.call("POST", f"imports/{second}/undo/")
    assert (started.status_code, started.json["status"]) == (202, "queued")
    drain("runs")
    run = f"rules_engine_v2/runs/{started.json['run_id']}/"
    assert (writer.get(run).json["status"], reader.get(run).status_code) == ("success", 403)
    assert writer.get(f"imports/{second}/").json["status"] == "undone"
    assert active("title", "tags") == [("A", ("new",))]

    decide(1, "verified")
    writer.call("POST", f"imports/{first}/undo/?remove_decided=true")
    drain("runs")
    assert (findings(), all_of(Engagement), len(all_of(Asset))) == ([], [], 1)


def test_a_run_that_it_woke_and_that_still_waits_is_skipped(admin, drain):
    imported(ONE)
    make_rule(admin, on_finding("closed"), tag("fixed"), enabled=True)
    undo_import(admin, imported(CLEAN).id)
    work_on_rule(NO_RULE)
    drain("runs")
    assert [run.status for run in all_of(Run)] == ["skipped", "success"]
    assert active("id", "tags") == [(1, ())]
