"""One problem in several Engagements: where its original is, and which decisions go with it."""

from datetime import timedelta
from itertools import permutations

import pytest
import time_machine

from jobs.upkeep.idle_branches import archive_idle
from models.changes import edits
from models.findings import Finding, Note
from models.runs import Run
from models.scans import Engagement
from models.tickets import Ticket
from models.times import utc_now, utc_today
from tests.factories import all_of, entries_of, make_admin, stored
from tests.graphs import make_rule, manual, node, on_finding, run_graph, tag
from tests.support.importing import Api, changes, findings, imported
from tests.support.pages import sign_in, text_of
from tests.support.reports import save
from tests.support.scans import Call, Vulnerable, active, bandit, decide, grype, trivy

pytestmark = pytest.mark.usefixtures("app")
ONE, CLEAN = trivy(Vulnerable(severity="Critical")), trivy()


def scan(engagement, report=ONE, **fields):
    return imported(report, engagement_name=engagement, **fields)


def default():
    (engagement,) = all_of(Engagement, Engagement.is_default)
    return engagement.name


def in_each():
    return {finding.test.engagement.name: finding for finding in findings()}


def events():
    return [(run.trigger, run.input["groups"][0]["ids"]) for run in all_of(Run) if "groups" in run.input]


@pytest.mark.parametrize("order", list(permutations(["pr-1", "pr-2", "main"])), ids=",".join)
def test_the_original_is_in_main_and_every_branchs_gate_sees_the_problem(order):
    gates = [scan(name).statistics["after"]["critical"]["active"] for name in order]
    assert (gates, active("id", "engagement")) == ([1, 1, 1], [(1, "main")])
    assert sorted(in_each()) == ["main", "pr-1", "pr-2"]


def test_a_branch_that_has_fixed_or_dismissed_the_problem_passes_its_gate():
    def gate(name, report=ONE):
        after = scan(name, report).statistics["after"]["critical"]
        return [flag for flag, count in after.items() if count and flag != "total"]

    scan("main")
    assert gate("pr-1") == ["active", "duplicate"]
    assert gate("pr-1", CLEAN) == ["duplicate", "is_mitigated"]
    decide(1, "accept")
    assert gate("pr-1") == ["duplicate", "risk_accepted"]


def test_an_upload_says_how_many_results_are_duplicates_and_of_what(client, triage, tmp_path):
    admin, first = make_admin(), scan("main", grype(Vulnerable()))
    reply = (
        Api(client, admin).upload(trivy(Vulnerable(), Vulnerable(name="other")), engagement_name="pr-1").json
    )
    of_main = {"engagement_id": first.engagement_id, "engagement_name": "main", "test_id": first.test_id}
    assert reply["statistics"]["duplicates"] == {
        "total": 1,
        "of": [of_main | {"test_title": None, "scan_type": "Anchore Grype", "count": 1}],
    }
    sign_in(client, admin)
    assert "1 result is a duplicate: 1 of Anchore Grype in main" in text_of(client.get("/imports/2"))
    assert "Reported by main Anchore Grype High" in text_of(client.get("/findings/1"))
    printed = triage("import", save(ONE, tmp_path), "--asset", "shop", "--engagement", "pr-1").output
    assert "Duplicates: 1 (1 of Anchore Grype in main)." in printed


def test_a_persons_decisions_notes_tickets_and_the_first_date_go_with_the_problem_to_main():
    found_on = utc_today() - timedelta(9)
    scan("pr-1", scan_date=found_on)
    decide(1, severity="Low", assignee="analyst", tags="pci", title="Ours")
    decide(1, edits.together(edits.accept_risk("Fine", None), edits.add_note("Asked the vendor")))
    stored(Ticket(finding_id=1, connection_name="jira", key="SEC-1", current_as_of=utc_now()))
    scan("main", grype(Vulnerable()))
    moved = in_each()["main"]
    assert (moved.id, moved.risk_accepted, moved.severity, moved.assignee) == (1, True, "Low", "analyst")
    assert (moved.tags, moved.title, moved.date) == (("pci",), "Ours", found_on)
    assert [each.finding_id for each in (*all_of(Note), *all_of(Ticket))] == [1, 1]
    assert entries_of(1)[-1].detail == {
        "moved": {"from": "Trivy Scan in pr-1", "to": "Anchore Grype in main"}
    }
    assert changes(scan("pr-1")) == {"untouched": 1}


@pytest.mark.parametrize("decision", ["out_of_scope", "inactive"])
@pytest.mark.parametrize("first", ["mian", "main"])
def test_out_of_scope_and_inactive_in_a_branch_stay_there(decision, first):
    scan(first, CLEAN)
    scan("mian")
    decide(1, decision)
    scan("mian", grype(Vulnerable()))
    assert active("engagement") == []
    scan("main")
    assert active("id", "engagement") == [(1, "main")]
    scan("main", CLEAN)
    for report in (ONE, CLEAN, ONE):
        assert scan("mian", report).statistics["after"]["total"]["active"] == 0
    assert active("engagement") == []


@pytest.mark.parametrize("decision", ["out_of_scope", "inactive"])
def test_out_of_scope_and_inactive_in_the_default_hold_everywhere(decision):
    scan("main")
    decide(1, decision)
    for name, report in (("pr-1", ONE), ("main", CLEAN), ("pr-1", ONE), ("main", ONE)):
        scan(name, report)
        assert active("id") == []


def test_what_rules_decided_in_a_branch_lapses_in_main_where_they_see_the_finding_as_created():
    admin = make_admin()
    scan("pr-1")
    decide(1, tags="mine")
    steps = node("finding.set_severity", severity="Info"), node("finding.risk_accept", reason="Only a branch")
    run_graph(admin, manual(), *steps, tag("branch"), node("finding.assign", user=admin.username))
    make_rule(admin, on_finding("any"), tag("seen"), enabled=True)
    scan("main")
    assert active("id", "severity", "tags", "assignee") == [(1, "Critical", ("mine",), None)]
    assert findings()[0].sla_expiration_date == utc_today() + timedelta(7)
    assert events() == [("finding.created", [1])]


def test_they_lapse_only_the_first_time():
    scan("main")
    run_graph(make_admin(), manual(), node("finding.set_severity", severity="Low"))
    for name, report in (("main", CLEAN), ("pr-1", ONE), ("main", ONE)):
        scan(name, report)
    assert active("id", "engagement", "severity") == [(1, "main", "Low")]


@pytest.mark.parametrize("closed_by", ["scan", "hand"])
def test_a_closed_problem_is_active_again_as_soon_as_any_series_reports_it(closed_by):
    scan("main")
    scan("pr-1")
    scan("main", CLEAN) if closed_by == "scan" else decide(1, "mitigated")
    assert active("id") == []
    make_rule(make_admin(), on_finding("any"), tag("seen"), enabled=True)
    scan("pr-1")
    assert (active("id", "engagement"), in_each()["main"].is_mitigated) == ([(1, "pr-1")], True)
    assert events() == [("finding.reopened", [1])]


def test_an_acceptance_waits_through_a_close_for_the_problem_to_return_elsewhere():
    scan("main", CLEAN)
    scan("pr-1")
    decide(1, "accept")
    scan("pr-1", CLEAN)
    scan("pr-2")
    assert (in_each()["pr-2"].id, in_each()["pr-2"].risk_accepted) == (1, True)


def test_a_backdated_scan_does_not_close_a_problem_that_another_series_has_seen_since():
    scan("main", scan_date=utc_today() - timedelta(9))
    scan("main", grype(Vulnerable()))
    scan("main", CLEAN, scan_date=utc_today() - timedelta(5))
    assert [(f.test.scan_type, f.active) for f in findings()] == [
        ("Anchore Grype", True),
        ("Trivy Scan", False),
    ]


def test_a_branch_in_another_checkout_with_a_renamed_file_has_the_same_problems():
    scan("main", bandit(Call(path="/one/app.py"), Call("run(ls)", path="/one/jobs.py")))
    moved = bandit(Call(path="/two/app.py"), Call("run(ls)", 30, "/two/tasks.py"))
    assert scan("pr-1", moved).duplicates == 2


@pytest.mark.parametrize("where", [{"engagement_name": "api"}, {"test_title": "api"}])
def test_the_same_code_in_another_project_is_another_problem(where):
    imported(bandit(Call(path="web/a.py"), Call(path="web/b.py")))
    assert imported(bandit(Call(path="api/a.py"), Call(path="api/b.py")), **where).duplicates == 0


def test_a_branchs_problem_joins_mains_once_main_has_the_same_version():
    upgraded = trivy(Vulnerable(version="1.1"))
    scan("main")
    scan("pr-1", upgraded)
    decide(2, "false_positive")
    assert active("engagement") == ["main"]
    scan("main", upgraded)
    assert [(f.test.engagement.name, f.false_p) for f in findings(~Finding.duplicate)] == [("main", True)]


class TestDecidingOnADuplicate:
    @pytest.fixture(autouse=True)
    def two_branches(self, app):
        scan("main")
        scan("pr-1")

    def test_it_is_a_decision_on_the_problem(self):
        decide(2, severity="Low", tags="pci")
        decide(2, edits.together(edits.accept_risk("Fine", None), edits.add_note("Asked the vendor")))
        original = findings()[0]
        assert (original.risk_accepted, original.severity, original.tags) == (True, "Low", ("pci",))
        assert [note.text for note in original.notes] == ["Asked the vendor"]

    @pytest.mark.parametrize("decision", ["out_of_scope", "mitigated", "active"])
    def test_unless_it_is_about_the_branch(self, decision):
        decide(2, decision)
        assert findings()[0].version == 1

    @pytest.mark.parametrize("taken_back_on", [1, 2])
    def test_a_dismissal_is_taken_back_from_both(self, taken_back_on):
        decide(2, "false_positive")
        assert [finding.false_p for finding in findings()] == [True, True]
        decide(taken_back_on, "reopen")
        assert [(f.false_p, f.active) for f in findings()] == [(False, True), (False, False)]

    def test_one_that_was_made_active_stays_a_problem_of_its_own(self):
        decide(2, "active")
        for name in ("main", "pr-1"):
            scan(name, trivy(Vulnerable(version="1.1")))
        assert active("engagement") == ["main", "pr-1"]


class TestTheDefaultEngagement:
    def test_it_is_the_first_until_main_or_master_appears(self):
        assert [scan(name) and default() for name in ("develop", "pr-1", "master", "main")] == [
            *("develop", "develop", "master", "master")
        ]

    def test_after_thirty_days_main_no_longer_takes_over(self):
        scan("develop")
        with time_machine.travel(utc_now() + timedelta(31)):
            scan("main")
        assert (default(), active("engagement")) == ("develop", ["develop"])

    def test_a_person_changes_it_for_good_which_lapses_nothing_and_wakes_no_rule(self, client):
        admin = make_admin()
        scan("trunk")
        release = scan("release").engagement_id
        decide(1, "out_of_scope")
        run_graph(admin, manual(id=1), node("finding.set_severity", severity="Low"))
        make_rule(admin, on_finding("any"), tag("seen"), enabled=True)
        assert Api(client, admin).patch(f"engagements/{release}/", is_default=True).json["is_default"]
        moved = in_each()["release"]
        assert (moved.id, moved.out_of_scope, moved.severity, events()) == (1, True, "Low", [])
        scan("main")
        assert (default(), active("id")) == ("release", [])

    @pytest.mark.parametrize(("change", "status"), [({"is_default": False}, 400), ({"archived": True}, 409)])
    def test_an_asset_is_never_left_without_one(self, client, change, status):
        main = scan("main").engagement_id
        assert Api(client, make_admin()).patch(f"engagements/{main}/", **change).status_code == status


@pytest.mark.parametrize(
    "path", [{}, {"reimport": False, "close_old_findings": True}], ids=["reimport", "import"]
)
class TestAnUploadOfAnotherBranch:
    def test_it_leaves_the_default_branchs_test_alone(self, path):
        imported(ONE, branch_tag="main", **path)
        imported(ONE, **path)
        record = imported(CLEAN, branch_tag="refs/heads/feature", **path)
        assert (active("engagement"), record.engagement.name) == (["main"], "feature")
        assert "follows the branch main" in record.warnings[0]
        assert imported(CLEAN, branch_tag="refs/heads/main", **path).closed == 1

    def test_a_test_that_follows_no_default_branch_takes_any(self, path):
        imported(ONE, branch_tag="v1", **path)
        assert imported(CLEAN, branch_tag="v2", **path).closed == 1

    def test_its_engagement_is_archived_once_idle_and_hides_no_other_branchs_problem(self, path):
        imported(CLEAN, branch_tag="main", **path)
        both = trivy(Vulnerable(), Vulnerable(name="own"))
        imported(both, branch_tag="feature", **path)
        with time_machine.travel(utc_now() + timedelta(29)):
            imported(ONE, branch_tag="other", **path)
            assert archive_idle() == 0
        with time_machine.travel(utc_now() + timedelta(31)):
            assert archive_idle() == 1
            assert active("component_name", "engagement", "archived") == [
                ("own", "feature", True),
                ("widget", "other", False),
            ]
            imported(both, branch_tag="feature", **path)
        assert active("archived") == [False, False]


@pytest.mark.parametrize("change", [{"archived": True}, {"is_default": True}], ids=["archive", "default"])
def test_whoever_changes_an_engagement_decides_nothing_about_its_findings(client, change):
    scan("main", trivy(Vulnerable(severity="Low")))
    scan("release", grype(Vulnerable(severity="High")))
    Api(client, make_admin()).patch("engagements/2/", **change)
    assert "user" not in {record[0] for each in findings() for record in each.decided.values()}
    scan("main")
    assert active("id", "severity") == [(1, "Critical")]
