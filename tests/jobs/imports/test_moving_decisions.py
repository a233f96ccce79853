"""Decisions while a problem's original moves or joins another, and when they expire or are undone."""

from datetime import timedelta

import pytest
import time_machine

from jobs.runs.undo.start import undo_runs
from jobs.upkeep.risk_expiry import reopen_expired
from models.changes import edits
from models.times import utc_now, utc_today
from tests.factories import make_admin
from tests.graphs import manual, node, run_graph
from tests.support.importing import Api, findings, imported
from tests.support.scans import (
    Call,
    active,
    critical,
    cyclonedx,
    decide,
    gate,
    generic_of_site,
    grype,
    nuclei,
    sarif,
    trivy,
    zap,
)

pytestmark = pytest.mark.usefixtures("app")
ACCEPT = node("finding.risk_accept", reason="Only a branch")
ONE, CLEAN, UPGRADED = trivy(critical()), trivy(), trivy(critical(version="1.1"))


def scan(engagement, report=ONE, **fields):
    return imported(report, engagement_name=engagement, **fields)


@pytest.mark.parametrize(
    "step", [ACCEPT, node("finding.set_severity", severity="Info")], ids=["accept", "info"]
)
def test_a_rules_decision_in_a_branch_does_not_take_over_mains_finding(step):
    scan("main")
    scan("pr-1", UPGRADED)
    run_graph(make_admin(), manual(id=2), step)
    scan("main", UPGRADED)
    assert active("engagement", "severity") == [("main", "Critical")]


def test_an_expired_acceptance_does_not_live_on_in_the_duplicate():
    scan("main")
    scan("pr-1")
    decide(2, "accept")
    decide(1, edits.accept_risk("One week only", utc_today() + timedelta(7)))
    with time_machine.travel(utc_now() + timedelta(8)):
        reopen_expired()
        assert active("id") == [1]
        branch_gate = gate(scan("pr-1"))
        scan("main", CLEAN)
        scan("pr-1")
        assert (branch_gate, active("id")) == (1, [1])


def test_a_severity_that_was_handed_back_does_not_return_from_the_duplicate():
    imported(ONE)
    imported(grype(critical()))
    decide(2, severity="Low")
    decide(1, edits.hand_back())
    imported(ONE)
    assert active("severity") == ["Critical"]
    imported(CLEAN)
    imported(grype(critical()))
    assert active("severity") == ["Critical"]


def test_verifying_a_suppressed_finding_does_not_hide_another_series():
    imported(cyclonedx(critical(), state="not_affected"))
    decide(1, "verified")
    assert gate(imported(ONE)) == 1


def test_verifying_a_finding_that_was_uploaded_inactive_does_not_hide_another_series():
    imported(ONE, active=False)
    decide(1, "verified")
    assert gate(imported(grype(critical()))) == 1


def test_rules_lapse_also_when_main_first_saw_it_in_a_backdated_scan():
    scan("main", CLEAN)
    scan("pr-1")
    run_graph(make_admin(), manual(), ACCEPT)
    scan("main", scan_date=utc_today() - timedelta(2))
    scan("main")
    assert active("engagement") == ["main"]


def test_what_rules_decided_in_main_does_not_lapse_after_a_suppression():
    suppressed = sarif(Call())
    suppressed["runs"][0]["results"][0]["suppressions"] = [{"kind": "inSource"}]
    scan("main", sarif(Call()))
    scan("pr-1", sarif(Call()))
    run_graph(make_admin(), manual(id=1), node("finding.set_severity", severity="Critical"))
    scan("main", suppressed)
    scan("main", sarif(Call()))
    assert active("severity") == ["Critical"]


def test_after_undo_the_original_has_its_duplicates_severity(drain):
    admin, medium = make_admin(), trivy(critical(severity="Medium"))
    imported(medium)
    run = run_graph(admin, manual(), node("finding.set_severity", severity="Info"))
    imported(grype(critical()))
    undo_runs(admin, [run.id])
    drain()
    imported(medium)
    assert active("severity") == ["Critical"]


@pytest.mark.parametrize("make", [zap, nuclei, generic_of_site])
def test_a_new_place_in_a_branch_and_in_main_is_one_problem(make):
    scan("main", make("/s?q=1"))
    decide(1, "false_positive")
    for name in ("pr-1", "main", "pr-1"):
        scan(name, make("/s?q=1", "/login?u=1"))
    assert active("engagement") == ["main"]


def test_a_reopened_finding_still_joins_its_branchs():
    scan("main")
    decide(1, "mitigated")
    decide(1, "reopen")
    scan("pr-1", UPGRADED)
    scan("main", UPGRADED)
    assert active("engagement") == ["main"]


def test_where_main_has_the_problem_its_finding_is_the_original():
    scan("main")
    decide(1, "accept")
    with time_machine.travel(utc_now() + timedelta(1)):
        scan("pr-1", UPGRADED)
        decide(2, "verified")
        scan("main", UPGRADED)
    assert [each.test.engagement.name for each in findings() if not each.duplicate] == ["main"]


def test_a_branch_rule_does_not_hide_a_regression_in_main():
    for name, report in (("main", ONE), ("main", CLEAN), ("pr-1", ONE)):
        scan(name, report)
    run_graph(make_admin(), manual(id=1), ACCEPT)
    assert gate(scan("main")) == 1


def test_a_decision_made_in_the_former_default_lasts(client):
    scan("trunk")
    decide(1, "out_of_scope")
    Api(client, make_admin()).patch(f"engagements/{scan('release', CLEAN).engagement_id}/", is_default=True)
    assert gate(scan("release")) == 0


def test_another_branch_tag_leaves_the_test_alone_also_if_it_is_the_engagements_name():
    scan("develop", branch_tag="main")
    assert scan("develop", CLEAN, branch_tag="develop").closed == 0


def test_a_plain_import_scan_of_another_branch_does_not_take_over_mains_series():
    imported(ONE, branch_tag="main")
    imported(ONE, branch_tag="feature", reimport=False)
    imported(CLEAN, branch_tag="main")
    assert active("id") == []
