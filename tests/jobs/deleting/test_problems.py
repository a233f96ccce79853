"""What becomes of a problem when one of the series that report it is deleted."""

from itertools import product

import pytest

from jobs.deleting import delete
from jobs.deleting.delete import delete_for_good
from jobs.imports.places import archive_asset, change_engagement
from models.changes import edits
from models.findings import Finding, Note
from models.runs import Run
from models.scans import Engagement
from models.tickets import Ticket
from models.times import utc_now
from tests.factories import all_of, fresh, make_admin, stored
from tests.graphs import make_rule, on_finding, tag
from tests.support.importing import changes, findings, imported
from tests.support.scans import Vulnerable, active, decide, grype, trivy

LOW, CRITICAL = Vulnerable(severity="Low"), Vulnerable(severity="Critical")


@pytest.fixture
def admin(app):
    return make_admin()


def scan(engagement, *found):
    return imported(trivy(*found), engagement_name=engagement)


def set_archived(admin, record, archived):
    change_engagement(admin, fresh(Engagement, record.engagement_id), {"archived": archived})


def test_the_original_stays_with_its_decisions_notes_and_tickets_and_wakes_no_rule(admin):
    first, second = imported(trivy(CRITICAL)), imported(grype(LOW))
    decide(1, "accept"), decide(1, assignee=admin.username), decide(1, edits.add_note("On the original"))
    stored(Note(finding_id=2, author="ada", text="On the duplicate"))
    stored(Ticket(finding_id=1, connection_name="jira", key="SEC-1", current_as_of=utc_now()))
    make_rule(admin, on_finding("any"), tag("seen"), enabled=True)

    delete_for_good(admin, "test", first.test_id)

    [left] = findings()
    assert (left.id, left.test_id, left.duplicate, left.severity) == (1, second.test_id, False, "Low")
    assert (left.risk_accepted, left.assignee) == (True, admin.username)
    assert {note.text for note in left.notes} == {"On the original", "On the duplicate"}
    assert ([ticket.finding_id for ticket in all_of(Ticket)], all_of(Run)) == ([1], [])
    assert changes(imported(grype(LOW))) == {"untouched": 1}


def test_what_deleting_changes_is_nobodys_decision_so_scans_go_on_changing_it(admin):
    first = imported(trivy(CRITICAL))
    imported(grype(LOW))
    delete_for_good(admin, "test", first.test_id)
    imported(grype(Vulnerable(severity="High")))
    assert active("id", "severity") == [(1, "High")]


@pytest.mark.parametrize(("rating", "expected"), [(None, "Low"), ("High", "High")])
def test_a_deleted_duplicate_takes_its_severity_with_it_but_not_a_persons(admin, rating, expected):
    imported(trivy(LOW))
    second = imported(grype(CRITICAL))
    if rating:
        decide(1, severity=rating)
    delete_for_good(admin, "test", second.test_id)
    assert active("id", "severity") == [(1, expected)]


def test_a_problem_that_only_the_deleted_series_found_fixed_is_open_again(admin):
    first = imported(trivy(LOW))
    imported(grype(CRITICAL))
    imported(trivy())
    assert active("id") == []
    delete_for_good(admin, "test", first.test_id)
    assert active("id", "severity") == [(1, "Critical")]


def test_one_that_a_person_closed_stays_closed_until_it_is_reported_again(admin):
    first = imported(trivy(LOW))
    imported(grype(LOW))
    decide(1, "mitigated")
    delete_for_good(admin, "test", first.test_id)
    assert active("id") == []
    imported(grype(LOW))
    assert active("id") == [1]


def test_a_closed_duplicate_inherits_the_acceptance_for_when_it_returns(admin):
    first = imported(trivy(LOW))
    imported(grype(LOW)), imported(grype())
    closed_at = fresh(Finding, 2).mitigated
    decide(1, "accept")
    delete_for_good(admin, "test", first.test_id)
    assert [(each.id, each.mitigated, each.duplicate) for each in findings()] == [(1, closed_at, False)]
    imported(grype(LOW))
    assert [(each.is_mitigated, each.risk_accepted) for each in findings()] == [(False, True)]


def test_a_duplicate_that_is_out_of_scope_in_its_branch_keeps_that_to_itself(admin):
    main = scan("main", LOW)
    scan("pr-1", LOW)
    decide(2, "out_of_scope")
    delete_for_good(admin, "test", main.test_id)
    assert [(each.id, each.out_of_scope, each.duplicate) for each in findings()] == [(1, True, False)]
    scan("pr-2", LOW)
    assert active("id", "engagement") == [(1, "pr-2")]


def test_out_of_scope_in_a_deleted_branch_hides_nothing_in_another(admin):
    scan("main")
    first, second = scan("pr-1", LOW), scan("pr-2", LOW)
    set_archived(admin, second, True)
    decide(1, "out_of_scope")
    delete_for_good(admin, "engagement", first.engagement_id)
    assert [(each.id, each.archived) for each in findings()] == [(1, True)]
    set_archived(admin, second, False)
    assert active("id", "engagement", "archived") == [(1, "pr-2", False)]


def test_in_an_archived_asset_all_stays_archived_and_is_right_once_restored(admin):
    first = imported(trivy(LOW))
    imported(grype(LOW)), scan("pr-1", CRITICAL)
    archive_asset(admin, 1, True)
    delete_for_good(admin, "test", first.test_id)
    assert [each.archived for each in findings()] == [True, True]
    archive_asset(admin, 1, False)
    assert active("id", "engagement", "severity", "archived") == [(1, "main", "Critical", False)]


@pytest.mark.parametrize(
    ("others", "archived", "expected"),
    [(["pr-1", "master"], [], "master"), (["a", "b"], ["a"], "b"), (["a"], ["a"], "a")],
)
def test_another_engagement_becomes_the_default_and_holds_the_original(admin, others, archived, expected):
    main, records = scan("main", LOW), {name: scan(name, LOW) for name in others}
    for name in archived:
        set_archived(admin, records[name], True)
    delete_for_good(admin, "engagement", main.engagement_id)
    [default] = all_of(Engagement, Engagement.is_default)
    assert (default.name, default.archived, default.default_is_chosen) == (expected, False, False)
    assert active("id", "engagement", "archived") == [(1, expected, False)]
    assert len(findings()) == len(others)


def test_after_the_only_engagement_the_next_one_is_the_default(admin):
    delete_for_good(admin, "engagement", scan("main", LOW).engagement_id)
    scan("trunk", LOW)
    assert [(each.name, each.is_default) for each in all_of(Engagement)] == [("trunk", True)]


@pytest.mark.parametrize("deleted", ["main", "pr-1", "pr-2"])
def test_whatever_each_branch_last_said_all_that_the_others_report_is_active(admin, deleted, monkeypatch):
    monkeypatch.setattr(delete, "BATCH", 4)
    branches = ("main", "pr-1", "pr-2")
    cases = {
        Vulnerable(name=f"lib{number}"): dict(zip(branches, states, strict=True))
        for number, states in enumerate(product(("never", "fixed", "open"), repeat=3))
    }
    records = {}
    for reported in (("fixed", "open"), ("open",)):
        for branch in branches:
            records[branch] = scan(branch, *(each for each in cases if cases[each][branch] in reported))

    delete_for_good(admin, "engagement", records[deleted].engagement_id)

    left = {
        each.name: [states[name] for name in branches if name != deleted] for each, states in cases.items()
    }
    assert active("component_name") == sorted(name for name, states in left.items() if "open" in states)
    assert len(findings()) == sum(state != "never" for states in left.values() for state in states)
    originals = {each.id for each in findings(~Finding.duplicate)}
    assert {each.duplicate_of_id for each in findings(Finding.duplicate)} <= originals
