"""Undo where it meets pruning, holds, feeds, archiving, groups of scans and rights."""

from datetime import date, timedelta
from threading import Thread

import pytest
import sqlalchemy as sa
import time_machine

from jobs.imports import destination
from jobs.imports.feeds.files import FeedFile
from jobs.imports.feeds.load import load_feed
from jobs.imports.places import archive_asset
from jobs.runs.execute import work_on_rule
from jobs.runs.holds import hold_run
from jobs.runs.undo.outlook import undo_outlook
from jobs.runs.undo.start import undo as start_undo
from jobs.upkeep.pruning import prune
from models.assets import Asset
from models.changes import checked_fields, edit_by_hand, edits
from models.cycles import Cycle
from models.database import write
from models.fields import ASSET, FINDING
from models.runs import NO_RULE, Run
from models.scans import Test
from models.tickets import Ticket
from models.times import utc_now
from models.users import Grant, User
from tests.factories import all_of, fresh, make_admin, make_asset, make_organization, make_user, stored
from tests.graphs import graph, make_rule, manual, node, on_finding, run_graph, tag
from tests.support.history import keep_for
from tests.support.importing import findings, generic, imported
from tests.support.pages import sign_in
from tests.support.scans import CVE, OTHER_CVE, Vulnerable, active, decide, grype, trivy

ONE = trivy(Vulnerable())


@pytest.fixture
def admin(app):
    return make_admin()


@pytest.fixture
def undo(admin, drain):
    def undo_and_wait(*made, user=admin, remove_decided=False):
        ids = [each.change_set_id for each in made]
        total = undo_outlook(user, ids, remove_decided).total
        undo_id = start_undo(user, ids, expected=total, remove_decided=remove_decided)
        drain("runs")
        done = fresh(Run, undo_id)
        assert (done.status, done.error) == ("success", None)
        return done

    return undo_and_wait


def by_hand(user, item_id, edit=None, kind=FINDING, **fields):
    return edit_by_hand(user, kind, kind.model.id == item_id, edit or checked_fields(user, kind, fields))


def rate(severity, **more):
    return node("finding.set_severity", severity=severity, **more)


def prune_all():
    keep_for()
    with time_machine.travel(utc_now() + timedelta(days=200)):
        assert prune().runs


def test_undoing_an_edit_keeps_what_an_earlier_pruned_run_decided(admin, undo):
    imported(generic({"severity": "Low"}))
    mistake = run_graph(admin, manual(), rate("Info"))
    run_graph(admin, manual(), rate("Critical"))
    edit = by_hand(admin, 1, edits.add_tags(["x"]))
    undo(mistake)
    prune_all()
    assert active("severity") == ["Critical"]
    undo(edit)
    assert active("severity") == ["Critical"]


def test_undoing_one_services_import_keeps_the_branch_that_another_has_confirmed(undo):
    api = imported(generic("A"), service="api", branch_tag="main")
    imported(generic("B"), service="web", branch_tag="main")
    undo(api)
    imported(generic("C"), service="web", branch_tag="feature")
    assert active("title", "engagement") == [("B", "main"), ("C", "feature")]


def test_a_test_keeps_no_build_of_an_undone_import(undo):
    imported(generic("A"), service="api", version="1")
    api = imported(generic("A"), service="api", version="2")
    web = imported(generic("B"), service="web", version="3")
    undo(api), undo(web)
    assert [each.version for each in all_of(Test)] == ["1"]


def test_kev_follows_the_cve_that_an_undo_gives_back(admin, undo):
    imported(ONE)
    edit = by_hand(admin, 1, vulnerability_ids=[OTHER_CVE])
    load_feed(FeedFile("kev", [(CVE, date(2031, 1, 1))]))
    undo(edit)
    assert active("vulnerability_ids", "known_exploited") == [((CVE,), True)]


def group_rule(admin):
    trigger = node("trigger.import_group", "start", scan_types=["Trivy Scan", "Anchore Grype"])

    return make_rule(
        admin, graph([trigger, node("asset.add_tags", "t", tags="x")], "start.complete>t"), enabled=True
    )


def test_a_group_of_scans_gets_back_the_scan_that_the_undone_one_replaced(admin, undo):
    group_rule(admin)
    right = imported(ONE)
    undo(imported(trivy()))
    assert [each.imports for each in all_of(Cycle)] == [{"Trivy Scan": right.id}]


def test_a_group_of_scans_waits_again_for_the_undone_one(admin, undo):
    group_rule(admin)
    imported(ONE)
    due = all_of(Cycle)[0].due
    undo(imported(grype(Vulnerable())))
    assert [each.due for each in all_of(Cycle)] == [due]


@pytest.mark.parametrize("edit", [{"edit": "out_of_scope"}, {"mitigation": "An hour's analysis"}])
def test_a_duplicate_that_a_person_decided_on_only_goes_if_confirmed(admin, undo, edit):
    imported(ONE)
    record = imported(ONE, engagement_name="release")
    decide(2, **edit)
    undo(record)
    assert len(findings()) == 2
    undo(record, remove_decided=True)
    assert len(findings()) == 1


def test_a_ticket_is_not_dropped_unasked_where_the_heir_has_one_too(admin, undo):
    record = imported(ONE)
    imported(ONE, engagement_name="release")
    for n in (1, 2):
        stored(Ticket(finding_id=n, connection_name="jira", key=f"SEC-{n}", current_as_of=utc_now()))
    undo(record)
    assert len(all_of(Ticket)) == 2


def test_a_hold_keeps_what_its_run_changed(admin, client, undo):
    asset = make_asset("shop")
    record = imported(ONE)
    run = run_graph(admin, manual(), rate("Info"))
    hold_run(admin, run.id, "Audit")
    sign_in(client, admin)
    before = client.get(f"/runs/{run.id}/changes.csv").text
    undo(record, user=make_user(writes=[asset]), remove_decided=True)
    assert client.get(f"/runs/{run.id}/changes.csv").text == before


def test_undo_moves_no_asset_into_an_organization_that_the_user_cannot_write_to(admin, undo):
    old, new = make_organization("Old"), make_organization("New")
    asset = make_asset("shop", old)
    user = make_user(writes=[old, new])
    edit = by_hand(user, asset.id, kind=ASSET, organization_id=new.id)

    with write() as session:
        session.execute(sa.delete(Grant).where(Grant.organization_id == old.id))
    undo(edit, user=fresh(User, user.id))
    assert fresh(Asset, asset.id).organization_id == new.id


def test_the_summary_counts_a_hand_back_that_is_undone(admin, client, undo):
    imported(ONE)
    by_hand(admin, 1, severity="Low")
    edit = by_hand(admin, 1, edits.hand_back())
    sign_in(client, admin)
    assert "Puts back 1 Finding" in client.get(f"/undo?change_set={edit.change_set_id}").text
    undo(edit)
    assert findings()[0].decided["severity"][0] == "user"
    assert "Rules may no longer set its severity." in client.get("/findings/1").text


def test_undo_does_not_archive_what_a_person_has_restored_since(admin, undo):
    imported(generic("A"))
    archive_asset(admin, 1, True)
    record = imported(generic("A"))
    archive_asset(admin, 1, True)
    archive_asset(admin, 1, False)
    undo(record)
    assert not fresh(Asset, 1).archived


def test_an_asset_is_archived_again_once_both_uploads_are_undone(admin, undo):
    imported(generic("A"))
    archive_asset(admin, 1, True)
    first, second = imported(ONE), imported(grype(Vulnerable()))
    undo(first), undo(second)
    assert fresh(Asset, 1).archived


def test_a_skipped_run_loses_no_problem_that_stays(admin, undo, drain):

    make_rule(admin, on_finding("created", active=True), tag("triaged"), enabled=True)
    record = imported(ONE)
    imported(grype(Vulnerable()))
    start_undo(admin, [record.change_set_id])
    work_on_rule(NO_RULE)
    drain("runs")
    assert active("tags") == [("triaged",)]


def test_a_false_positive_that_a_pruned_run_lifted_does_not_come_back(admin, undo):
    imported(ONE)
    edit = by_hand(admin, 1, edits.add_tags(["x"]))
    decide(1, "false_positive")
    run_graph(admin, manual(), node("finding.set_status", status="reopen", override_people=True))
    imported(trivy()), imported(ONE)
    prune_all()
    assert active("id") == [1]
    undo(edit)
    assert [(each.active, each.false_p) for each in findings()] == [(True, False)]


def test_an_heir_takes_over_what_a_pruned_run_decided(admin, undo):
    record = imported(trivy(Vulnerable(severity="Low")))
    imported(grype(Vulnerable(severity="Low")))
    run_graph(admin, manual(duplicate=False), rate("Critical"), tag("hot"))
    prune_all()
    undo(record)
    assert active("severity", "tags") == [("Critical", ("hot",))]


def test_undoing_an_acceptance_keeps_a_pruned_runs_verification_but_not_the_acceptance(admin, undo):
    imported(ONE)
    edit = by_hand(admin, 1, edits.accept_risk("By mistake", None))
    run_graph(admin, manual(), node("finding.set_status", status="verified", override_people=True))
    prune_all()
    undo(edit)
    assert active("verified") == [True]


@pytest.mark.databases("postgresql")
def test_an_upload_outlives_an_undo_that_removes_its_organization(app, admin, drain, monkeypatch):

    start_undo(admin, [imported(ONE, product_name="Shop").change_set_id])
    create_asset = destination.create_asset

    def work():
        with app.app_context():
            work_on_rule(NO_RULE)

    def after_the_undo(*arguments):
        worker.start()
        worker.join(3)
        return create_asset(*arguments)

    worker = Thread(target=work)
    monkeypatch.setattr(destination, "create_asset", after_the_undo)
    try:
        assert imported(ONE, product_name="shop").status == "completed"
    finally:
        worker.join()
