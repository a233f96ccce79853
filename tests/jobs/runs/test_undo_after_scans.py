"""Undoing a run or an edit, when scans and other decisions have come in between."""

from datetime import timedelta

import pytest
import time_machine

from jobs.rules.delete import delete_rule
from jobs.runs.undo import start
from jobs.runs.undo.outlook import undo_outlook
from jobs.runs.undo.start import undo_edit, undo_runs
from models.changes import edit_by_hand, edits
from models.changes.records import extra_of, standing
from models.errors import Forbidden
from models.fields import FINDING
from models.findings import Finding, Note
from models.runs import Run
from models.times import utc_now
from tests.factories import all_of, fresh, make_admin, make_findings, make_user
from tests.graphs import make_rule, manual, node, run_graph, run_rule, tag
from tests.support.importing import changes, findings, generic, imported
from tests.support.scans import Vulnerable, active, decide, grype, trivy
from tests.support.snapshots import items_now

pytestmark = pytest.mark.usefixtures("app")
ACCEPT = node("finding.risk_accept", reason="Internal", days=30)
ONE, CLEAN = trivy(Vulnerable(severity="High")), trivy()


def rate(severity, **options):
    return node("finding.set_severity", severity=severity, **options)


@pytest.fixture
def admin(app):
    return make_admin()


@pytest.fixture
def undo(admin, drain):
    def undo_and_wait(run):
        total = undo_outlook(admin, [run.change_set_id]).total
        undo_id = undo_runs(admin, [run.id])
        drain("runs")
        done = fresh(Run, undo_id)
        assert (done.status, done.error, done.items_changed) == ("success", None, total)
        return done

    return undo_and_wait


def test_who_last_set_a_field_names_the_change_set(admin):
    imported(ONE)
    run = run_graph(admin, manual(), rate("Low"))
    assert extra_of(findings()[0].decided["severity"], "change_set") == run.change_set_id is not None


def test_an_acceptance_is_undone_after_its_finding_has_been_to_another_engagement(admin, undo):
    imported(generic("A", "B"))
    run = run_graph(admin, manual(), ACCEPT)
    imported(generic("B"))
    imported(generic("A"), engagement_name="release")
    imported(generic("A", "B"))
    assert undo(run).items_changed == 2
    assert active("title", "engagement") == [("A", "main"), ("B", "main")]
    assert [each.risk_accepted_reason for each in findings()] == [None] * 3


def test_no_acceptance_waits_for_a_closed_finding_to_return(admin, undo):
    imported(ONE)
    run = run_graph(admin, manual(), ACCEPT)
    imported(CLEAN)
    closed_at = findings()[0].mitigated
    undo(run)
    assert (findings()[0].is_mitigated, findings()[0].mitigated) == (True, closed_at)
    imported(ONE)
    assert [(each.active, each.risk_accepted_reason) for each in findings()] == [(True, None)]


def test_a_false_positive_that_the_scanner_has_dropped_since_ends_up_closed(admin, undo):
    imported(ONE)
    run = run_graph(admin, manual(), node("finding.set_status", status="false_positive"))
    imported(CLEAN)
    undo(run)
    assert [(each.is_mitigated, each.false_p) for each in findings()] == [(True, False)]


def test_a_rating_is_undone_wherever_the_original_now_is(admin, undo):
    imported(ONE)
    run = run_graph(admin, manual(), rate("Info"))
    imported(CLEAN)
    imported(ONE, engagement_name="release")
    assert active("engagement", "severity") == [("release", "Info")]
    undo(run)
    assert active("engagement", "severity") == [("release", "High")]


def test_a_worse_duplicate_counts_again_at_once(admin, undo):
    imported(ONE)
    run = run_graph(admin, manual(), rate("Info"))
    imported(grype(Vulnerable(severity="Critical")))
    undo(run)
    assert active("id", "severity") == [(1, "Critical")]


def test_a_decision_that_stayed_behind_in_a_branch_is_undone_there(admin, undo):
    imported(CLEAN)
    imported(ONE, engagement_name="pr-1")
    run = run_graph(admin, manual(), node("finding.set_status", status="out_of_scope"))
    imported(ONE)
    assert [each.out_of_scope for each in findings()] == [False, True]
    undo(run)
    assert [each.out_of_scope for each in findings()] == [False, False]


def test_the_scanners_latest_values_return(admin, undo):
    def report(severity, version):
        return generic({"severity": severity, "component_name": "lib", "fix_version": version})

    imported(report("Low", "1.1"))
    pin = node("finding.set_field", field="fix_version", value="9")
    run = run_graph(admin, manual(), rate("Critical"), pin)
    imported(report("High", "1.2"))
    undo(run)
    (finding,) = findings()
    assert (finding.severity, finding.fix_version) == ("High", "1.2")
    assert finding.sla_expiration_date - finding.date == timedelta(days=30)
    assert changes(imported(report("High", "1.2"))) == {"untouched": 1}


def test_two_runs_of_a_rule_in_one_instant_are_told_apart(admin, undo):
    (item_id,) = make_findings(1)
    rule = make_rule(admin, manual(), rate("Critical", override_people=True))
    with time_machine.travel(utc_now(), tick=False):
        first = run_rule(admin, rule)
        decide(item_id, severity="Low")
        second = run_rule(admin, rule)
    assert undo(first).items_changed == 0
    assert fresh(Finding, item_id).severity == "Critical"
    undo(second)
    assert fresh(Finding, item_id).severity == "Low"


def test_an_undone_run_does_not_come_back_when_a_later_one_is_undone(admin, undo):
    ids = make_findings(1)
    before = items_now(ids)
    first = run_graph(admin, manual(), rate("Info"), ACCEPT)
    second = run_graph(admin, manual(), rate("Low"), node("finding.set_status", status="false_positive"))
    undo(first)
    undo(second)
    assert items_now(ids) == before


@pytest.mark.parametrize(
    ("step", "same", "check"),
    [
        (rate("Low"), edits.set_fields(FINDING, {"severity": "Low"}), lambda each: each.severity == "Low"),
        (tag("hot"), edits.add_tags(["hot"]), lambda each: each.tags == ("hot",)),
        (
            node("finding.set_status", status="false_positive"),
            edits.set_status("false_positive"),
            lambda each: each.false_p,
        ),
    ],
    ids=["severity", "tag", "status"],
)
def test_a_person_who_sets_what_is_there_protects_it_from_undo(admin, undo, step, same, check):
    confirmed, _ = make_findings(2)
    run = run_graph(admin, manual(), step)
    decide(confirmed, same)
    assert [stay.id for stay in undo_outlook(admin, [run.change_set_id]).by_kind["finding"].stays] == [
        confirmed
    ]
    undo(run)
    assert [bool(check(each)) for each in findings()] == [True, False]


def test_setting_what_is_there_protects_from_nothing_else(admin):
    imported(generic({"severity": "Low"}))
    decide(1, severity="Low")
    assert not standing(findings()[0].decided, "severity")
    imported(generic({"severity": "High"}))
    assert findings()[0].severity == "High"


def test_a_bulk_edit_is_undone_by_its_author_with_its_notes(admin, drain):
    imported(generic("A", "B"))
    imported(generic("A"), engagement_name="release")
    ids = [each.id for each in findings()]
    before, writer = items_now(ids), make_user(writes=[findings()[0].asset])
    edit = edits.together(edits.set_status("false_positive"), edits.add_note("Noise"))
    made = edit_by_hand(writer, FINDING, Finding.id > 1, edit).change_set_id
    assert (active("id"), len(all_of(Note))) == ([], 3)
    with pytest.raises(Forbidden):
        undo_edit(make_user(writes=[findings()[0].asset]), made)
    undo_edit(writer, made)
    drain("runs")
    assert items_now(ids) == before


def test_a_number_that_has_moved_stops_the_undo(admin, drain):
    first, _ = make_findings(2)
    run = run_graph(admin, manual(), rate("Low"))
    undo_id = start.undo(admin, [run.change_set_id], expected=2)
    decide(first, severity="Info")
    drain("runs")
    assert "moved from 2 to 1" in fresh(Run, undo_id).error
    assert [each.severity for each in findings()] == ["Info", "Low"]


@pytest.mark.parametrize("when", ["before", "while it waits"])
def test_deleting_a_rule_does_not_end_undo(app, drain, when):
    ids = make_findings(2)
    before, owner = items_now(ids), make_user(rule_edit=True, writes=[findings()[0].asset])
    run = run_graph(owner, manual(), rate("Low"))
    if when == "before":
        delete_rule(owner, run.rule_id)
        with pytest.raises(Forbidden):
            undo_runs(make_user(rule_edit=True), [run.id])
    undo_runs(owner, [run.id])
    if when != "before":
        delete_rule(owner, run.rule_id)
    drain("runs")
    assert items_now(ids) == before
