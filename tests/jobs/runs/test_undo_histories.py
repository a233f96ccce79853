"""Short histories in which an undo easily goes wrong, and which a random walk seldom finds."""

from datetime import timedelta

import pytest

from models.changes import edits
from models.changes.records import set_by_person, standing
from models.times import utc_today
from tests.factories import make_admin
from tests.graphs import manual, node, run_graph, tag
from tests.jobs.imports.laws.undoing.choices import hand_back, severity, status
from tests.support.importing import findings, imported
from tests.support.scans import CVE, OTHER_CVE, Vulnerable, active, cyclonedx, decide, grype, trivy
from tests.support.undoing import undone

pytestmark = pytest.mark.usefixtures("app")
WIDGET, OTHER = Vulnerable(), Vulnerable((OTHER_CVE,), name="gadget")
ONE, CLEAN = trivy(WIDGET), trivy()


@pytest.fixture
def admin(app):
    return make_admin()


def test_a_rating_that_a_duplicate_had_already_reaches_its_original(admin):
    imported(ONE)
    imported(ONE, engagement_name="pr-1")
    edit = severity("Low").by_hand(admin, [1, 2])
    decide(2, severity="Low")
    undone(admin, edit)
    assert active("id", "severity") == [(1, "Low")]


def test_a_duplicate_that_only_lost_an_undone_dismissal_is_nobodys_decision(admin):
    for name in ("main", "pr-1"):
        imported(ONE, engagement_name=name)
    edit = status("false_positive").by_hand(admin, [2])
    decide(1, "accept")
    undone(admin, edit)
    assert [bool(standing(each.decided, "status")) for each in findings()] == [True, False]


def test_reopening_an_open_finding_does_not_keep_it_open_once_a_scan_has_closed_it(admin):
    imported(ONE)
    imported(CLEAN)
    record = imported(ONE)
    decide(1, "reopen")
    undone(admin, record)
    assert [each.is_mitigated for each in findings()] == [True]


def test_handing_back_also_lifts_a_confirmation(admin):
    imported(ONE)
    run = run_graph(admin, manual(), node("finding.set_severity", severity="Low"))
    decide(1, severity="Low")
    decide(1, edits.hand_back())
    undone(admin, run)
    assert [(each.severity, set_by_person(each.decided, "severity")) for each in findings()] == [
        ("Low", False)
    ]


def test_handing_back_an_undone_rating_leaves_the_rules_one_before_it(admin):
    imported(ONE)
    run_graph(admin, manual(), node("finding.set_severity", severity="Low"))
    edit = severity("Info").by_hand(admin, [1])
    hand_back().by_hand(admin, [1])
    undone(admin, edit)
    imported(ONE)
    assert active("severity") == ["Low"]


def test_a_late_report_still_changes_no_other_finding(admin):
    imported(ONE)
    run = run_graph(admin, manual(), tag("hot"))
    imported(CLEAN, engagement_name="pr-1")
    imported(ONE, engagement_name="pr-1", scan_date=utc_today() - timedelta(3))
    undone(admin, run)
    assert active("id", "date") == [(1, utc_today())]


@pytest.mark.parametrize(
    "later", [cyclonedx(), cyclonedx(WIDGET, state="not_affected")], ids=["gone", "suppressed"]
)
def test_undoing_a_tag_does_not_move_an_original_that_is_no_longer_reported_plainly(admin, later):
    imported(cyclonedx(WIDGET))
    run = run_graph(admin, manual(), tag("hot"))
    decide(1, "false_positive")
    imported(later)
    imported(cyclonedx(WIDGET), engagement_name="pr-1")
    before = [each.test_id for each in findings()]
    undone(admin, run)
    assert [each.test_id for each in findings()] == before


def test_undoing_a_tag_changes_no_duplicate_that_a_scan_without_news_had_left_alone(admin):
    imported(ONE)
    imported(ONE, engagement_name="pr-1")
    run = run_graph(admin, manual(id=1), tag("hot"))
    decide(2, severity="Low")
    decide(1, severity="Info")
    imported(ONE)
    assert undone(admin, run).items_changed == 1


def test_a_decision_goes_to_the_problem_that_the_undone_finding_was_joined_with(admin):
    imported(trivy(Vulnerable(("GHSA-2222-3333-4444",))))
    record = imported(grype(WIDGET))
    decide(2, severity="Low")
    imported(trivy(Vulnerable((CVE, "GHSA-2222-3333-4444"))))
    undone(admin, record)
    assert [each.severity for each in findings()] == ["Low"]


def test_a_decision_outlasts_the_undoing_of_two_imports_that_had_its_problem(admin):
    first = imported(ONE)
    decide(1, severity="Low")
    second = imported(ONE, engagement_name="pr-1")
    undone(admin, first)
    imported(ONE, engagement_name="pr-2")
    undone(admin, second)
    assert active("engagement", "severity") == [("pr-2", "Low")]


def test_what_had_lapsed_does_not_return_when_the_branchs_import_is_undone(admin):
    imported(CLEAN)
    record = imported(ONE, engagement_name="pr-1")
    run_graph(admin, manual(), tag("hot"), node("finding.set_status", status="false_positive"))
    imported(ONE)
    undone(admin, record)
    assert active("engagement", "tags") == [("main", ())]


def test_a_rules_tag_stays_lapsed_when_the_first_import_of_its_problem_is_undone(admin):
    imported(CLEAN)
    record = imported(ONE, engagement_name="pr-1")
    imported(ONE, engagement_name="pr-2")
    run_graph(admin, manual(id=1), tag("hot"))
    imported(ONE)
    undone(admin, record)
    assert active("engagement", "tags") == [("main", ())]


def test_the_former_default_gets_the_originals_of_problems_that_the_undone_import_never_had(admin):
    imported(CLEAN, engagement_name="develop")
    record = imported(trivy(OTHER))
    imported(ONE, engagement_name="pr-1")
    imported(ONE, engagement_name="develop")
    undone(admin, record)
    assert active("engagement") == ["develop"]


def test_a_second_undo_finds_the_text_of_a_sighting_that_a_removed_finding_had_held(admin):
    record = imported(grype(WIDGET), engagement_name="pr-1", active=False)
    imported(ONE, engagement_name="pr-1")
    imported(ONE)
    run = run_graph(admin, manual(id=1), tag("hot"))
    imported(trivy(WIDGET._replace(version="1.1.0")))
    undone(admin, record)
    undone(admin, run)
    assert {each.test.engagement.name: each.component_version for each in findings()} == {
        "main": "1.1.0",
        "pr-1": "1.0.0",
    }


def test_a_rules_note_on_a_duplicate_stays_when_that_takes_the_originals_place(admin):
    record = imported(ONE)
    imported(grype(WIDGET))
    run_graph(admin, manual(id=2), node("finding.add_note", note="Seen twice"))
    undone(admin, record)
    assert [[note.text for note in each.notes] for each in findings()] == [["Seen twice"]]
