import pytest
import sqlalchemy as sa

from jobs.runs.holds import delete_run
from jobs.runs.start import retry
from jobs.runs.undo import apply
from jobs.runs.undo.outlook import undo_outlook
from jobs.runs.undo.start import undo, undo_runs
from models.assets import Asset, Organization, SlaConfiguration
from models.changes import edit_one, edits
from models.columns import Frozen
from models.database import write
from models.deliveries import Delivery
from models.errors import Conflict, Forbidden
from models.fields import ASSET, FINDING
from models.filters import in_scope
from models.findings import Finding
from models.rules import Rule
from models.runs import Run
from models.users import Grant
from tests.factories import (
    all_of,
    entries_of,
    fresh,
    make_asset,
    make_findings,
    make_organization,
    make_user,
    stored,
)
from tests.graphs import make_rule, manual, node, on_finding, run_graph, run_rule, tag, trace_of
from tests.sending import dispatch
from tests.support.snapshots import items_now

pytest_plugins = ["tests.standins.fixtures"]

RAISE = node("finding.set_severity", severity="Critical")


@pytest.fixture
def undone(drain):
    def undo_and_wait(user, *runs, **options):
        undo_id = undo(user, [run.change_set_id for run in runs], **options)
        drain("runs")
        return fresh(Run, undo_id)

    return undo_and_wait


def test_an_undo_is_a_run_that_shows_in_the_timeline_and_counts_on_each_node(owner, undone):
    ids = make_findings(3)
    before = items_now(ids)
    run = run_graph(owner, manual(), RAISE, tag("hot"), node("finding.add_note", note="Look"))
    undoing = undone(owner, run)

    assert items_now(ids) == before
    assert (undoing.trigger, undoing.undoes_run_id, undoing.triggered_by_id) == ("undo", run.id, owner.id)
    assert (undoing.items_changed, undoing.items_left_alone) == (3, 0)
    assert trace_of(undoing)["set_severity"].summary == {"put_back": 3}
    last = entries_of(ids[0])[-1]
    assert (last.cause.by, last.cause.username, last.cause.run_id) == ("undo", "owner", undoing.id)
    assert (last.changes["severity"]["before"], last.changes["severity"]["after"]) == ("Critical", "Medium")


def test_what_the_timeline_truncated_comes_back_in_full(owner, undone):
    ids = make_findings(1, description="  é" * 2000, tags=[f"tag-{number}" for number in range(200)])
    before = items_now(ids)
    rewrite = node("finding.set_field", field="description", value="Short")
    run = run_graph(
        owner,
        manual(),
        rewrite,
        node("finding.remove_tags", tags="tag-7"),
        node("finding.add_note", note="n" * 900),
    )
    assert all(change["truncated"] for entry in entries_of(ids[0])[1:] for change in entry.changes.values())
    undone(owner, run)
    assert items_now(ids) == before


def test_a_field_changed_again_is_left_alone_and_listed_even_if_it_has_the_same_value(owner, undone):
    plain, changed, changed_and_back = make_findings(3)
    run = run_graph(owner, manual(), RAISE)
    for item_id, severity in [(changed, "Low"), (changed_and_back, "Low"), (changed_and_back, "Critical")]:
        edit_one(owner, FINDING, item_id, edits.set_fields(FINDING, {"severity": severity}))

    shown = undo_outlook(owner, [run.change_set_id]).by_kind["finding"]
    assert [(stay.id, stay.decision, stay.set_by[1]) for stay in shown.stays] == [
        (changed, "severity", "owner"),
        (changed_and_back, "severity", "owner"),
    ]
    assert [item.id for item in shown.outlook.sample] == [plain]
    undoing = undone(owner, run)
    assert [finding.severity for finding in all_of(Finding)] == ["Medium", "Low", "Critical"]
    assert undoing.notice == "On 2 Findings, what was decided since was left as it is."
    left_alone = all_of(Finding, in_scope(FINDING, {"left_alone_by_run": undoing.id}, owner))
    assert [finding.id for finding in left_alone] == [changed, changed_and_back]


def test_tags_go_back_one_by_one_and_those_that_others_set_since_stay(owner, undone):
    added_to, taken_over = make_findings(2, tags=["old"])
    run = run_graph(owner, manual(), tag("hot"), node("finding.remove_tags", tags="old"))
    edit_one(owner, FINDING, added_to, edits.add_tags(["mine"]))
    edit_one(owner, FINDING, taken_over, edits.remove_tags(["hot"]))
    edit_one(owner, FINDING, taken_over, edits.add_tags(["HOT"]))
    undone(owner, run)
    assert [finding.tags for finding in all_of(Finding)] == [("old", "mine"), ("old", "HOT")]


def test_verifying_an_accepted_finding_does_not_keep_the_acceptance(owner, undone):
    first, second = make_findings(2)
    before = items_now([first])
    run = run_graph(owner, manual(), node("finding.risk_accept", reason="Internal", days=30), tag("accepted"))
    edit_one(owner, FINDING, second, edits.set_status("verified"))
    undone(owner, run)
    assert items_now([first]) == before
    kept = fresh(Finding, second)
    assert (kept.risk_accepted, kept.active, kept.verified, kept.tags) == (False, True, True, ())


def test_the_sla_date_is_worked_out_anew(owner, undone):
    (item_id,) = make_findings(1)
    run = run_graph(owner, manual(), RAISE)
    edit_one(owner, FINDING, item_id, edits.set_fields(FINDING, {"date": "2026-01-01"}))
    undone(owner, run)
    assert str(fresh(Finding, item_id).sla_expiration_date) == "2026-04-01"


def test_a_persons_decision_that_a_rule_overrode_is_theirs_again(owner, undone):
    (item_id,) = make_findings(1)
    edit_one(owner, FINDING, item_id, edits.set_fields(FINDING, {"severity": "Low"}))
    override = node("finding.set_severity", severity="High", override_people=True)
    undone(owner, run_graph(owner, manual(), override))
    assert trace_of(run_graph(owner, manual(), RAISE))["set_severity"].summary["kept"] == 1


def test_an_asset_run_is_undone_with_the_sla_dates_that_followed(owner, undone):
    asset = make_asset(meta={"team": "red"})
    ids = make_findings(2, asset=asset)
    stored(SlaConfiguration(name="Strict", days=Frozen(Medium=1)))
    before = items_now([asset.id], ASSET), items_now(ids)
    run = run_graph(
        owner,
        manual("assets"),
        node("asset.set_sla_configuration", sla_configuration="Strict"),
        node("asset.set_organization", organization=make_organization().name),
        node("asset.set_field", field="meta.team", value="blue"),
    )
    assert items_now(ids) != before[1]
    groups = {
        group.field: group.change
        for group in undo_outlook(owner, [run.change_set_id]).by_kind["asset"].outlook.groups
    }
    assert groups["sla_configuration_id"]["sla_configuration_id"]["before"] == "Strict"
    undone(owner, run)
    assert (items_now([asset.id], ASSET), items_now(ids)) == before


def test_an_asset_stays_where_it_is_when_its_old_organization_has_gone(owner, undone):
    old, new = make_organization(), make_organization()
    asset = make_asset(organization=old)
    run = run_graph(owner, manual("assets"), node("asset.set_organization", organization=new.name))
    with write() as session:
        session.execute(sa.delete(Organization).where(Organization.id == old.id))
    undoing = undone(owner, run)
    assert (undoing.status, undoing.items_left_alone) == ("success", 1)
    assert fresh(Asset, asset.id).organization_id == new.id


def test_an_undo_is_no_event_and_can_disable_the_rule(owner, undone):
    make_findings(1)
    rule = make_rule(owner, on_finding("any"), RAISE, enabled=True)
    run = run_rule(owner, rule)
    make_rule(owner, on_finding("any"), tag("heard"), enabled=True)
    undoing = undone(owner, run, disable_rule_ids=[rule.id])
    assert [each.id for each in all_of(Run)] == [run.id, undoing.id]
    assert not fresh(Rule, rule.id).enabled


def test_a_selection_is_undone_newest_first_across_rules(owner, undone):
    ids = make_findings(2)
    before = items_now(ids)
    runs = [
        run_graph(owner, manual(), node("finding.set_severity", severity=severity))
        for severity in ("High", "Low", "Critical")
    ]
    (group, _) = undo_outlook(owner, [run.change_set_id for run in runs]).by_kind["finding"].outlook.groups
    assert (group.count, group.change["severity"]["after"]) == (2, "Medium")
    undone(owner, *runs)
    assert [run.undoes_run_id for run in all_of(Run, Run.trigger == "undo")] == [run.id for run in runs[::-1]]
    assert items_now(ids) == before


def test_waiting_deliveries_are_skipped_and_never_sent(owner, slack, undone):
    make_findings(2)
    run = run_graph(owner, manual(), node("notify.slack", connection="slack"), mode="live")
    assert [delivery.status for delivery in all_of(Delivery)] == ["pending"]
    undone(owner, run)
    assert [delivery.status for delivery in dispatch()] == ["skipped"]


@pytest.mark.settings(chunk_size=1)
def test_an_undo_that_fails_part_way_changes_nothing_and_can_be_retried(owner, undone, drain, monkeypatch):
    ids = make_findings(3)
    before = items_now(ids)
    run = run_graph(owner, manual(), RAISE)
    after = items_now(ids)
    with monkeypatch.context() as patched:
        patched.setattr(apply, "skip_pending", lambda *_: 1 / 0)
        failed = undone(owner, run)
    assert (failed.status, items_now(ids)) == ("error", after)
    retry(owner, failed.id)
    drain("runs")
    assert items_now(ids) == before


def test_an_edit_made_just_before_the_undo_takes_its_locks_is_not_overwritten(owner, undone, monkeypatch):
    _, edited = make_findings(2)
    run, real_open, edits_left = run_graph(owner, manual(), RAISE), apply.open_door, [1]

    def edit_first(*arguments):
        if edits_left and edits_left.pop():
            edit_one(owner, FINDING, edited, edits.set_fields(FINDING, {"severity": "Info"}))
        return real_open(*arguments)

    monkeypatch.setattr(apply, "open_door", edit_first)
    undone(owner, run)
    assert [finding.severity for finding in all_of(Finding)] == ["Medium", "Info"]


def test_it_is_for_those_who_may_press_run_now_and_only_on_what_they_may_edit(app, undone):
    kept, lost = make_asset(), make_asset()
    owner = make_user(rule_edit=True, writes=[kept, lost])
    make_findings(1, asset=kept), make_findings(1, asset=lost)
    run = run_graph(owner, manual(), RAISE)
    with pytest.raises(Forbidden):
        undo_runs(make_user(rule_edit=True, writes=[kept, lost]), [run.id])
    with write() as session:
        session.execute(sa.delete(Grant).where(Grant.asset_id == lost.id))
    shown = undo_outlook(owner, [run.change_set_id]).by_kind["finding"]
    assert (len(shown.outlook.sample), shown.not_permitted) == (1, 1)
    assert trace_of(undone(owner, run))["set_severity"].summary == {"put_back": 1, "not_permitted": 1}
    assert [finding.severity for finding in all_of(Finding)] == ["Medium", "Critical"]


def test_what_cannot_be_undone_is_refused_with_the_reason(owner, drain):
    make_findings(1)
    failed, run = run_graph(owner, manual(), node("flow.fail")), run_graph(owner, manual(), RAISE)
    with pytest.raises(Conflict, match="its status is error"):
        undo_runs(owner, [failed.id, run.id])
    undo_id = undo_runs(owner, [run.id])
    with pytest.raises(Conflict, match="being undone already"):
        undo_runs(owner, [run.id])
    with pytest.raises(Conflict, match="itself an undo"):
        undo_runs(owner, [undo_id])
    delete_run(owner, run.id)
    drain("runs")
    assert "has been deleted" in fresh(Run, undo_id).error


def test_a_run_is_not_undone_twice(owner, undone):
    (item_id,) = make_findings(1)
    rule = make_rule(owner, manual(), tag("hot"), node("finding.add_note", note="Look"))
    first = run_rule(owner, rule)
    undone(owner, first)
    edit_one(owner, FINDING, item_id, edits.add_tags(["hot"]))
    run_rule(owner, rule)
    after = items_now([item_id])
    with pytest.raises(Conflict, match="undone already"):
        undone(owner, first)
    assert items_now([item_id]) == after
