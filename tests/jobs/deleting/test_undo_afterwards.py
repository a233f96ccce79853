"""Undoing what came before a deletion, or before an Asset was archived."""

import pytest

from jobs.deleting.delete import delete_for_good
from jobs.imports.places import archive_asset, change_engagement
from jobs.runs.undo.start import undo_import, undo_runs
from models.runs import Run
from models.scans import Engagement
from tests.factories import fresh, make_admin
from tests.graphs import manual, node, run_graph, tag
from tests.support.importing import findings, generic, imported
from tests.support.pages import sign_in
from tests.support.scans import Vulnerable, active, decide, grype, trivy

LOW, CRITICAL = Vulnerable(severity="Low"), Vulnerable(severity="Critical")


@pytest.fixture
def admin(app):
    return make_admin()


@pytest.fixture
def finish(drain):
    def wait(run_id):
        drain("runs")
        assert (fresh(Run, run_id).status, fresh(Run, run_id).error) == ("success", None)

    return wait


def state():
    names = ("id", "test_id", "title", "severity", "active", "is_mitigated", "duplicate_of_id", "assignee")
    return [[getattr(each, name) for name in (*names, "archived", "risk_accepted")] for each in findings()]


@pytest.mark.parametrize("deleted", [1, 2], ids=["the original's", "the duplicate's"])
@pytest.mark.parametrize("is_archived", [False, True])
def test_undoing_a_run_takes_back_its_own_change_and_not_the_deletion(admin, finish, deleted, is_archived):
    imported(trivy(CRITICAL)), imported(grype(LOW))
    run = run_graph(admin, manual(), tag("x"))
    decide(1, assignee=admin.username)
    archive_asset(admin, 1, is_archived)
    delete_for_good(admin, "test", deleted)
    before = state()
    finish(undo_runs(admin, [run.id]))
    assert (state(), [each.tags for each in findings()]) == (before, [()])


def test_undoing_a_rating_gives_the_severity_of_the_series_that_remains(admin, finish):
    imported(trivy(CRITICAL)), imported(grype(LOW))
    run = run_graph(admin, manual(), node("finding.set_severity", severity="Info"))
    delete_for_good(admin, "test", 1)
    finish(undo_runs(admin, [run.id]))
    assert active("id", "test_id", "severity") == [(1, 2, "Low")]


def test_undoing_the_import_that_remains_leaves_nothing(admin, finish):
    imported(trivy(CRITICAL))
    second = imported(grype(LOW))
    delete_for_good(admin, "test", 1)
    finish(undo_import(admin, second.id))
    assert findings() == []


def test_an_undo_in_an_archived_asset_leaves_it_archived_and_right_for_its_restore(admin, finish):
    imported(trivy(LOW))
    run = run_graph(admin, manual(), node("finding.set_severity", severity="Info"))
    imported(trivy(CRITICAL), engagement_name="release")
    change_engagement(admin, fresh(Engagement, 2), {"archived": True})
    archive_asset(admin, 1, True)
    change_engagement(admin, fresh(Engagement, 2), {"archived": False})
    finish(undo_runs(admin, [run.id]))
    assert [each.archived for each in findings()] == [True, True]
    archive_asset(admin, 1, False)
    assert active("id", "severity") == [(1, "Critical")]


@pytest.mark.parametrize("level", ["asset", "test"])
def test_undos_that_were_waiting_end_and_say_why(client, admin, drain, level):
    record = imported(generic("A"))
    imported(generic("B"), product_name="other")
    waiting = [undo_runs(admin, [run_graph(admin, manual(), tag("x")).id]), undo_import(admin, record.id)]
    delete_for_good(admin, level, 1)
    drain("runs")
    ended = [(fresh(Run, each).status, fresh(Run, each).error) for each in waiting]
    assert ended == [("success", None), ("error", "There is no such import.")]
    assert [(each.title, each.tags) for each in findings()] == [("B", ())]
    sign_in(client, admin)
    assert {client.get(path).status_code for path in ("/runs", *(f"/runs/{each}" for each in waiting))} == {
        200
    }


@pytest.mark.parametrize("clean", [trivy, grype], ids=["the deleted series", "the other series"])
def test_an_undo_keeps_the_decisions_on_a_problem_that_one_series_had_found_fixed(admin, finish, clean):
    imported(trivy(CRITICAL)), imported(grype(LOW))
    run = run_graph(admin, manual(), tag("x"))
    decide(1, assignee=admin.username), decide(1, "accept")
    imported(clean())
    delete_for_good(admin, "test", 1)
    before = state(), findings()[0].risk_accepted_reason
    finish(undo_runs(admin, [run.id]))
    assert (state(), findings()[0].risk_accepted_reason) == before


@pytest.mark.parametrize("has_later_import", [False, True])
def test_undoing_the_upload_that_restored_an_asset_archives_it_again(admin, finish, has_later_import):
    imported(generic("A"))
    archive_asset(admin, 1, True)
    record = imported(generic("A", "B"))
    if has_later_import:
        imported(trivy())
    finish(undo_import(admin, record.id))
    [left] = findings()
    assert left.archived == left.asset.archived == (not has_later_import)


def test_an_undo_gives_no_finding_the_wording_of_another_where_a_deleted_one_stood_between(admin, finish):
    imported(trivy())
    first = imported(trivy(LOW), engagement_name="pr-1")
    run = run_graph(admin, manual(), tag("x"))
    imported(trivy(LOW), engagement_name="pr-2")
    imported(trivy(), engagement_name="pr-1")
    imported(trivy(LOW), engagement_name="pr-2")
    reworded = trivy(CRITICAL)
    reworded["Results"][0]["Vulnerabilities"][0]["Description"] = "As main's scanner words it"
    imported(reworded)
    delete_for_good(admin, "test", first.test_id)
    finish(undo_runs(admin, [run.id]))
    assert [each.details.description for each in findings()] == ["As main's scanner words it", None]
