import random
from datetime import UTC, date, datetime, timedelta

import pytest
import sqlalchemy as sa

from jobs.deliveries.manage import delete_one, skip_pending
from jobs.runs.holds import delete_run, hold_run, release_run
from jobs.runs.retention.changing import change_windows
from jobs.runs.retention.dates import (
    deleted_from,
    deleted_until,
    deletion_dates,
    kept_by_deliveries,
    next_pruning_day,
)
from jobs.runs.retention.forecast import forecast, gone_by
from jobs.runs.retention.windows import windows_in_force
from jobs.runs.start import run_now
from jobs.upkeep import pruning
from models.audit import AuditEntry
from models.database import db
from models.deliveries import Delivery
from models.errors import Conflict, Forbidden, Refused
from models.findings import Finding
from models.provenance import Provenance
from models.prunings import PrunedCause, Pruning
from models.runs import Run, TraceRow
from models.times import utc_today
from tests.factories import all_of, entries_of, fresh, make_admin, make_findings, make_user
from tests.graphs import make_rule, manual, node, run_graph, tag
from tests.support.history import delivery_of, finished_run, keep_for

START = datetime(2030, 1, 1, 12, tzinfo=UTC)


@pytest.fixture
def admin(app, time_machine):
    time_machine.move_to(START)
    return make_admin("admin")


@pytest.fixture
def rule(admin):
    return make_rule(admin, manual(), tag("seen"))


def ids_of(model, *where):
    return {row.id for row in all_of(model, *where)}


def test_a_run_goes_after_180_days_with_its_trace_and_provenance_and_its_changes_stay(admin, time_machine):
    (finding_id,) = make_findings(1)
    run_id = run_graph(admin, manual(), node("finding.set_severity", severity="High")).id
    decided = fresh(Finding, finding_id).decided
    assert deletion_dates([run_id]) == {run_id: date(2030, 6, 30)}

    time_machine.move_to(datetime(2030, 6, 29, 23, 59, tzinfo=UTC))
    pruning.prune_daily()
    assert (len(all_of(Run)), len(all_of(TraceRow)), len(entries_of(finding_id))) == (1, 2, 2)

    time_machine.move_to(datetime(2030, 6, 30, tzinfo=UTC))
    pruning.prune_daily()
    assert (all_of(Run), all_of(TraceRow), all_of(PrunedCause)) == ([], [], [])
    assert [entry.action for entry in all_of(Provenance)] == ["created", "created"]
    finding = fresh(Finding, finding_id)
    assert (finding.severity, finding.decided) == ("High", decided)
    assert decided["severity"][0] == "rule"


@pytest.mark.parametrize("shortened_from", [None, (0, 0), (13, 16)])
@pytest.mark.parametrize("days", [(10, 10), (4, 15), (15, 4), (6, 0), (0, 6)])
def test_each_run_goes_on_exactly_the_date_shown(admin, rule, time_machine, days, shortened_from):
    keep_for(*shortened_from or days)
    windows = change_windows(admin, dict(zip(("runs", "deliveries"), days, strict=True)))
    chance = random.Random(3)
    day_starts = [START.replace(hour=0) - timedelta(days=chance.randrange(12)) for _ in range(24)]
    moments = [start - timedelta(microseconds=chance.choice([0, 1, 10**10])) for start in day_starts]
    runs = [finished_run(rule, moment) for moment in moments]
    for run_id, moment in zip(runs[:10], moments, strict=False):
        delivery_of(run_id, created=moment + timedelta(days=chance.choice([0, 0, 1])))
    held, waiting = runs[8:12], run_now(admin, rule.id)
    for run_id in held:
        hold_run(admin, run_id, "An audit")
    shown = deletion_dates([*runs, waiting])

    predicted = forecast(windows)
    for week in predicted.weeks[:4]:
        listed = ids_of(Run, deleted_from(week.first), deleted_until(week.last))
        assert listed == {run_id for run_id, day in shown.items() if day and week.first <= day <= week.last}
        assert week.runs == len(listed)
    assert (predicted.held, predicted.kept_by_deliveries) == (
        4,
        len(ids_of(Run, kept_by_deliveries(windows))),
    )

    went = dict.fromkeys(shown)
    for _ in range(18):
        before, due = ids_of(Run), gone_by(utc_today(), windows_in_force())
        done = pruning.prune()
        assert (done.runs, done.deliveries) == due
        went |= dict.fromkeys(before - ids_of(Run), utc_today())
        time_machine.shift(timedelta(days=1))
    assert went == shown
    assert ids_of(Run) >= {*held, waiting}
    assert len(all_of(Delivery, Delivery.run_id.in_(held))) == 2
    assert any(went.values()) == bool(windows.runs.days)


def test_deliveries_keep_their_run_until_they_go(rule):
    keep_for(deliveries=200)
    plain, sending = finished_run(rule, START), finished_run(rule, START)
    delivery_of(sending, created=START)
    assert deletion_dates([plain, sending]) == {plain: date(2030, 6, 30), sending: date(2030, 7, 20)}


def test_an_unsent_delivery_is_never_pruned_and_keeps_its_run(rule):
    long_ago = START - timedelta(days=400)
    run_id = finished_run(rule, long_ago)
    delivery_of(run_id, created=long_ago, status="pending")
    done = pruning.prune()
    assert (done.runs, done.deliveries) == (0, 0)
    assert deletion_dates([run_id]) == {run_id: date(2030, 1, 2)}


@pytest.mark.parametrize("kept_by", ["hold", "delivery"])
def test_a_run_that_falls_due_after_the_days_pruning_is_shown_and_taken_as_due_today(admin, rule, kept_by):
    run_id = finished_run(rule, START - timedelta(days=400))
    hold_run(admin, run_id, "An audit") if kept_by == "hold" else delivery_of(run_id)
    pruning.prune_daily()
    assert next_pruning_day() == date(2030, 1, 2)
    release_run(admin, run_id) if kept_by == "hold" else delete_one(admin, 1)

    today = utc_today()
    assert (deletion_dates([run_id]), next_pruning_day()) == ({run_id: today}, today)
    assert ids_of(Run, deleted_from(today), deleted_until(today)) == {run_id}
    assert ids_of(Run, deleted_from(today + timedelta(days=1))) == set()
    pruning.prune_daily()
    pruning.prune_daily()
    assert [done.runs for done in all_of(Pruning)] == [0, 1]


def test_a_delivery_that_ends_after_its_window_stays_with_its_run_until_the_date_shown(rule, time_machine):
    long_ago = START - timedelta(days=400)
    run_id = finished_run(rule, long_ago)
    delivery_of(run_id, created=long_ago, status="pending")
    shown = deletion_dates([run_id])
    skip_pending(run_id, "Called off")
    assert (gone_by(utc_today(), windows_in_force()), pruning.prune().deliveries) == ((0, 0), 0)
    assert deletion_dates([run_id]) == shown == {run_id: date(2030, 1, 2)}
    time_machine.shift(timedelta(days=1))
    assert pruning.prune().runs == 1


def test_a_hold_placed_while_pruning_is_under_way_wins(admin, rule, monkeypatch):
    run_id = finished_run(rule, START - timedelta(days=400))
    find = pruning._next_batch

    def find_then_hold(model, *rest):
        ids = find(model, *rest)
        if model is Run and ids:
            hold_run(admin, run_id, "Just in time")
        return ids

    monkeypatch.setattr(pruning, "_next_batch", find_then_hold)
    assert pruning.prune().runs == 0


@pytest.mark.parametrize("model", [Run, Delivery])
def test_a_window_lengthened_while_pruning_is_under_way_saves_the_rest(admin, rule, monkeypatch, model):
    long_ago = START - timedelta(days=200)
    for _ in range(3):
        finished_run(rule, long_ago) if model is Run else delivery_of(None, created=long_ago)
    find = pruning._next_batch

    def find_one_and_lengthen_at_the_second(of, is_due, _size):
        ids = find(of, is_due, 1)
        if of is model and len(all_of(model)) == 2:
            change_windows(admin, {"runs": 365, "deliveries": 365})
        return ids

    monkeypatch.setattr(pruning, "_next_batch", find_one_and_lengthen_at_the_second)
    pruning.prune()
    assert len(all_of(model)) == 2


def test_a_pruning_is_logged_once_if_it_deleted_something_even_when_cut_short(rule, monkeypatch):
    monkeypatch.setattr(pruning, "RUNS_AT_A_TIME", 2)
    pruning.prune()
    long_ago = START - timedelta(days=200)
    runs = [finished_run(rule, long_ago) for _ in range(5)]
    delivery_of(runs[0], created=long_ago)

    with pytest.raises(ZeroDivisionError):
        pruning.prune(lambda count: 1 / (len(all_of(Run)) - 1))
    pruning.prune()

    kept = "Runs are kept for 180 days, and deliveries for 180 days."
    assert [entry.text for entry in all_of(AuditEntry, AuditEntry.topic == "retention")] == [
        f"Pruned 4 runs and 1 delivery. {kept}",
        f"Pruned 1 run and 0 deliveries. {kept}",
    ]


def test_a_pruning_cut_short_leaves_no_half_run_and_the_next_finishes_it(admin, time_machine, monkeypatch):
    ids = make_findings(25)
    run_graph(admin, manual(), tag("seen"))
    time_machine.shift(timedelta(days=181))
    monkeypatch.setattr(pruning, "ROWS_AT_A_TIME", 10)
    with pytest.raises(ZeroDivisionError):
        pruning.prune(lambda count: 1 / 0)
    assert all_of(Run) == []
    assert {len(entries_of(finding_id)) for finding_id in ids} == {1}

    deleted = []
    sa.event.listen(
        db.engine,
        "after_cursor_execute",
        lambda _, cursor, sql, *rest: (
            sql.startswith("DELETE FROM provenance") and deleted.append(cursor.rowcount)
        ),
    )
    pruning.prune_daily()
    assert [count for count in deleted if count] == [10, 10, 5]


def test_deleting_a_run_keeps_its_entries_unlinked_and_is_logged(admin):
    (finding_id,) = make_findings(1)
    run_id = run_graph(admin, manual(), tag("seen"), name="Tagger").id
    delete_run(admin, run_id)
    cause = entries_of(finding_id)[-1].cause
    assert (all_of(Run), cause.run_id, cause.rule_name) == ([], None, "Tagger")
    assert all_of(AuditEntry)[-1].text == f'Deleted run {run_id} of "Tagger".'


def test_a_run_that_is_held_unfinished_or_holds_deliveries_cannot_be_deleted(admin, rule):
    held, sending = finished_run(rule, START), finished_run(rule, START)
    hold_run(admin, held, "An audit")
    delivery_of(sending)
    refusals = {
        held: "on hold",
        sending: "Delete the deliveries first",
        run_now(admin, rule.id): "not finished",
    }
    for run_id, refusal in refusals.items():
        with pytest.raises(Conflict, match=refusal):
            delete_run(admin, run_id)
    assert ids_of(Run) == set(refusals)


def test_only_a_superuser_holds_releases_or_deletes_and_a_hold_needs_a_reason(admin):
    owner = make_user(rule_edit=True)
    run_id = finished_run(make_rule(owner, manual(), tag("seen")), START)
    for act in (delete_run, release_run, lambda *who: hold_run(*who, "Mine")):
        with pytest.raises(Forbidden):
            act(owner, run_id)
    with pytest.raises(Refused, match="needs a reason"):
        hold_run(admin, run_id, " \x00 ")


def test_the_prune_command_counts_first_and_deletes_only_when_asked(rule, triage):
    delivery_of(finished_run(rule, START - timedelta(days=200)), created=START - timedelta(days=200))
    kept = finished_run(rule, START)
    assert triage("prune", "--dry-run").output == "Would delete 1 run and 1 delivery.\n"
    assert len(all_of(Run)) == 2
    assert triage("prune").output == "Deleted 1 run and 1 delivery.\n"
    assert ids_of(Run) == {kept}
