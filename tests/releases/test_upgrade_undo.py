"""Runs that release 0.1.0 stored, undone by this one. `0.1.0-undo/make.py` tells each Asset's history."""

import random
from datetime import timedelta

import pytest
import sqlalchemy as sa

from jobs.runs.execute import work_on_rule
from jobs.runs.undo.outlook import undo_outlook
from jobs.runs.undo.start import undo_runs
from jobs.runs.undo.targets import undoable_run
from models.assets import Asset
from models.change_sets import ChangeSet
from models.changes import edit_one, edits
from models.changes.records import extra_of
from models.database import db
from models.deliveries import Delivery
from models.errors import Conflict
from models.fields import FINDING
from models.findings import Finding, Note
from models.items import read_items, select_items
from models.migrations import migrate
from models.migrations.old_history import reading
from models.provenance import Cause, Provenance
from models.runs import UNDO, Run
from models.users import User
from tests.factories import all_of, fresh
from tests.support.importing import generic, imported
from tests.support.releases import RELEASES, WITH_RUNS_TO_UNDO, findings_of

FLAGS = ("active", "verified", "false_p", "out_of_scope", "duplicate", "is_mitigated", "risk_accepted")


@pytest.fixture
def release():
    return WITH_RUNS_TO_UNDO


@pytest.fixture
def undo(admin, drain):
    def undo(*runs):
        undo_id = undo_runs(admin, [run.id for run in runs])
        drain("runs")
        undoing = fresh(Run, undo_id)
        assert undoing.status == "success", undoing.private_error or undoing.error
        return undoing

    return undo


def runs_of(asset):
    return all_of(Run, Run.rule_name == asset, Run.trigger != UNDO)


def one(asset):
    (finding,) = findings_of(asset)
    return finding


def flags(finding):
    return {name for name in FLAGS if getattr(finding, name)}


def scan(asset, *findings):
    imported(generic(*findings), product_name=asset, engagement_name="main")


def stays(admin, run):
    outlook = undo_outlook(admin, [run.change_set_id]).by_kind["finding"]
    return [(each.decision, each.set_by[0]) for each in outlook.stays]


def everything():
    names = FINDING.fields.keys() - {"id", "version"}
    return {item["id"]: item for item in read_items(select_items(FINDING, names))}


def test_an_accepted_finding_that_came_back_as_a_duplicate_stays_one(undo):
    assert undo(*runs_of("returned")).items_changed == 2

    returned, other, elsewhere = findings_of("returned")
    assert (flags(returned), returned.duplicate_of_id) == ({"duplicate"}, elsewhere.id)
    assert (flags(other), flags(elsewhere)) == ({"active"}, {"active"})
    assert (returned.risk_accepted_reason, other.risk_accepted_reason) == (None, None)


@pytest.mark.parametrize("is_back_first", [False, True])
def test_a_closed_finding_returns_without_the_undone_acceptance(undo, is_back_first):
    closed_at = one("closed").mitigated
    if is_back_first:
        scan("closed", "A")
        assert flags(one("closed")) == {"risk_accepted"}

    undo(*runs_of("closed"))

    if not is_back_first:
        assert (flags(one("closed")), one("closed").mitigated) == ({"is_mitigated"}, closed_at)
        scan("closed", "A")
    finding = one("closed")
    assert (flags(finding), finding.risk_accepted_reason) == ({"active"}, None)
    assert finding.risk_accepted_by_rules == ()


def test_undo_reaches_the_duplicate_that_inherited_the_decisions(undo):
    first, second = runs_of("inherited")

    undo(second)

    original, heir = findings_of("inherited")
    assert (original.severity, original.tags, flags(original)) == ("Low", (), {"is_mitigated"})
    assert (heir.severity, heir.tags, flags(heir)) == ("Low", ("scanned",), {"active"})
    assert extra_of(heir.decided["severity"], "change_set") == first.change_set_id

    undo(first)

    assert [each.severity for each in findings_of("inherited")] == ["Medium", "High"]


def test_an_heir_keeps_what_it_inherited_from_a_run_that_is_not_undone(undo):
    before = everything()

    assert undo(runs_of("inherited")[0]).items_changed == 0

    assert everything() == before


def test_undo_reaches_the_heir_of_an_heir_in_another_window(app, drain, monkeypatch):
    monkeypatch.setattr(reading, "_AT_A_TIME", 1)
    migrate()

    undo_runs(all_of(User, User.username == "admin")[0], [runs_of("inherited_twice")[0].id])
    drain("runs")

    findings = findings_of("inherited_twice")
    assert [(f.severity, f.tags, f.assignee) for f in findings] == [("Medium", ("by-hand",), "admin")] * 3
    assert [flags(each) for each in findings] == [{"is_mitigated"}, {"is_mitigated"}, {"active"}]


@pytest.mark.parametrize("is_scanned_first", [False, True])
def test_undo_gives_what_the_scanner_says_now(undo, is_scanned_first):
    report = {"severity": "High", "fix_version": "1.1"}
    if is_scanned_first:
        scan("rescanned", report)

    undo(*runs_of("rescanned"))

    finding = one("rescanned")
    assert (finding.severity, finding.sla_expiration_date) == ("High", finding.date + timedelta(days=30))
    # The release did not store what a scanner said of a field that had been edited.
    assert finding.fix_version == ("1.1" if is_scanned_first else "1.0")
    scan("rescanned", report)
    assert one("rescanned").fix_version == "1.1"


def test_two_runs_of_a_rule_in_one_second_are_told_apart(admin, undo):
    first, second = runs_of("same_second")
    assert first.finished == second.finished
    assert extra_of(one("same_second").decided["severity"], "change_set") == second.change_set_id
    assert stays(admin, first) == [("severity", "rule")]

    undo(first)
    assert one("same_second").severity == "Critical"

    undo(second)
    assert one("same_second").severity == "Low"


def test_an_edit_made_after_the_upgrade_stays(admin, undo):
    heir = findings_of("inherited")[1]
    edit_one(admin, FINDING, heir.id, edits.set_fields(FINDING, {"severity": "Critical"}))
    assert stays(admin, runs_of("inherited")[1]) == [("severity", "user")]

    undo(*runs_of("inherited"))

    heir = fresh(Finding, heir.id)
    assert (heir.severity, heir.tags, flags(heir)) == ("Critical", ("scanned",), {"active"})


def test_long_values_come_back_whole(undo):
    finding_id = one("long_values").id
    before = everything()[finding_id]

    undo(*runs_of("long_values"))

    after = everything()[finding_id]
    assert after["description"] == before["description"] and len(after["description"]) > 1000
    assert after["impact"].split() == ["harm"] * 200
    assert set(after["tags"]) == set(before["tags"]) - {"ruled"}
    assert len(after["tags"]) == 90


def test_an_assets_long_values_come_back_whole(undo):
    undo(*runs_of("asset"))

    (asset,) = all_of(Asset, Asset.name == "asset")
    assert not asset.description
    assert {name: value.split() for name, value in asset.meta.items()} == {"owner": ["someone"] * 100}


def test_what_the_release_undid_is_not_done_again(admin, undo):
    tagging, low, high, noted = runs_of("undone")
    for run in (low, noted):
        with pytest.raises(Conflict, match="has been undone already"):
            undoable_run(admin, run.id)
        change_set = fresh(ChangeSet, run.change_set_id)
        assert (change_set.undone_by, fresh(Run, change_set.undo_run_id).undoes_run_id) == ("admin", run.id)

    undo(tagging)
    assert (one("undone").severity, one("undone").tags) == ("High", ())

    undo(high)
    assert (one("undone").severity, one("undone").tags) == ("Medium", ())


def test_what_the_releases_undo_had_to_leave_out_can_still_be_undone(undo):
    assert one("partly_undone").severity == "Low"
    undo(*runs_of("partly_undone"))
    assert one("partly_undone").severity == "Medium"


def test_a_finding_that_came_back_suppressed_stays_so(undo):
    undo(*runs_of("suppressed"))
    assert flags(one("suppressed")) == {"false_p"}


def test_undo_does_not_make_two_findings_each_others_duplicate(undo):
    undo(*runs_of("swapped"))
    assert [flags(each) for each in findings_of("swapped")] == [{"duplicate"}, {"active"}]


def test_an_acceptance_that_has_expired_does_not_come_back(undo):
    undo(runs_of("expired")[0])
    assert flags(one("expired")) == {"active"}


def test_what_a_pruned_run_set_later_stays(admin, undo):
    (run,) = runs_of("pruned")
    assert stays(admin, run) == [("severity", "rule")]

    undo(run)

    assert (one("pruned").severity, one("pruned").tags) == ("High", ("pruned",))


def test_an_undo_that_was_queued_goes_on_to_its_other_runs(admin, drain):
    (queued,) = all_of(Run, Run.status == "queued")
    assert [each.status for each in all_of(Delivery)] == ["pending"]

    work_on_rule(queued.rule_id)
    drain("runs")

    assert (one("waiting").severity, one("waiting").tags) == ("Medium", ())
    assert [each.status for each in all_of(Delivery)] == ["skipped"]


def test_new_change_sets_come_after_the_old(admin):
    old = {each.id for each in all_of(ChangeSet)}
    finding = one("closed")

    edit_one(admin, FINDING, finding.id, edits.add_tags(["new"]))

    assert extra_of(fresh(Finding, finding.id).decided["tags"], "change_set") > max(old)


@pytest.mark.parametrize("order", ["newest first", "oldest first", "shuffled"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.folder.name)
def test_every_run_can_be_undone_and_changes_only_its_own_findings(undo, order):
    runs = sorted(all_of(Run, Run.change_set_id.is_not(None)), key=lambda run: run.change_set_id)
    if order == "shuffled":
        random.Random(1).shuffle(runs)
    of_rules = sa.select(Cause.run_id, Provenance.item_id, Provenance.stored_changes).join(Provenance.cause)
    entries = db.session.execute(of_rules.where(Cause.by == "rule", Cause.kind == "finding")).all()
    start = before = everything()

    for run in reversed(runs) if order == "newest first" else runs:
        undo(run)
        after = everything()
        touched = {item_id for run_id, item_id, changes in entries if run_id == run.id and changes}
        assert {each for each in before if after[each] != before[each]} <= touched or run.kind == "asset"
        before = after

    for finding_id, finding in before.items():
        assert finding["duplicate_of_id"] == start[finding_id]["duplicate_of_id"]
        assert [name for name, record in finding["decided"].items() if record[0] == "rule"] == []
        cut = [name for name, value in finding.items() if "…" in str(value)]
        assert all(finding[name] == start[finding_id][name] for name in cut)
    assert before != start
    assert all_of(Note, Note.run_id.is_not(None)) == []
