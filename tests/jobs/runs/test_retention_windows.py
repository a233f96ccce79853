"""Storing and changing the windows."""

from contextlib import ExitStack
from datetime import UTC, date, datetime, timedelta

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from jobs import presence
from jobs.runs.retention.changing import change_windows, store_windows_at_start
from jobs.runs.retention.dates import deletion_dates, runs_gone_by
from jobs.runs.retention.variables import announce_variables, locked_windows
from jobs.runs.retention.windows import stored_windows, windows_in_force
from jobs.upkeep import pruning
from models.audit import AuditEntry
from models.database import write
from models.errors import Conflict, Forbidden
from models.prunings import Pruning
from models.retention import StoredWindow
from models.runs import Run
from models.times import utc_now, utc_today
from tests.factories import all_of, make_admin, make_user
from tests.graphs import make_rule, manual
from tests.support.history import finished_run, keep_for
from tests.support.server import Server, run_triage

START = datetime(2030, 1, 1, 12, tzinfo=UTC)


@pytest.fixture
def admin(app):
    return make_admin("admin")


@pytest.fixture
def run_aged(admin):
    rule = make_rule(admin, manual())
    return lambda days: finished_run(rule, utc_now() - timedelta(days=days))


@pytest.fixture
def never_started(app):
    with write() as session:
        session.execute(sa.delete(StoredWindow))


def days_in_force():
    return [window.days for window in windows_in_force()]


def days_left(*run_ids):
    dates = deletion_dates(run_ids)
    return [dates[run_id] and (dates[run_id] - utc_today()).days for run_id in run_ids]


def logged():
    return [(entry.username, entry.text) for entry in all_of(AuditEntry, AuditEntry.topic == "retention")]


def test_after_a_shortening_a_run_goes_in_seven_days_or_on_its_old_date(admin, run_aged, time_machine):
    time_machine.move_to(START)
    runs = [run_aged(days) for days in (177, 100, 25, 10)]
    change_windows(admin, {"runs": 30})
    assert days_left(*runs) == [3, 7, 7, 20]
    assert logged() == [
        ("admin", "Runs are now kept for 30 days, not for 180 days. That applies from 2030-01-08.")
    ]


def test_a_window_that_is_put_back_leaves_no_trace_but_the_log(admin, run_aged):
    run_id, before = run_aged(100), windows_in_force()
    for days in (30, 180, 180):
        change_windows(admin, {"runs": days})
    assert (windows_in_force(), days_left(run_id)) == (before, [80])
    assert logged()[1:] == [("admin", "Runs are now kept for 180 days, not for 30 days.")]


def test_no_series_of_changes_takes_a_run_before_seven_days_or_its_old_date(admin, run_aged, time_machine):
    time_machine.move_to(START)
    ages = {run_aged(age): age for age in range(0, 30, 3)}
    windows = st.sampled_from([0, 1, 5, 12, 20, 28, 40])

    def by_window(run_id, days):
        return START.date() + timedelta(days=days - ages[run_id]) if days else date.max

    @hypothesis_settings(max_examples=30)
    @given(windows, st.lists(st.tuples(st.integers(0, 5), windows), min_size=1, max_size=5))
    def check(first, changes):
        time_machine.move_to(START)
        keep_for(runs=first)
        promised = {run_id: by_window(run_id, first) for run_id in ages}
        for wait, days in changes:
            time_machine.shift(timedelta(days=wait))
            today = utc_today()
            is_change = days != days_in_force()[0]
            change_windows(admin, {"runs": days})
            if is_change:
                promised = {
                    run_id: max(by_window(run_id, days), min(today + timedelta(days=7), old))
                    for run_id, old in promised.items()
                }
            shown = {run_id: day or date.max for run_id, day in deletion_dates(ages).items()}
            assert shown == {run_id: max(day, today) for run_id, day in promised.items()}
            for day in (today + timedelta(days=ahead) for ahead in (0, 3, 6, 7)):
                going = {run.id for run in all_of(Run, runs_gone_by(day, windows_in_force()))}
                assert going == {run_id for run_id in ages if promised[run_id] <= day}

    check()


def test_only_a_superuser_changes_a_window(app):
    with pytest.raises(Forbidden):
        change_windows(make_user(rule_edit=True), {"runs": 1})


def test_nothing_is_pruned_or_changed_until_a_server_has_started(admin, never_started, run_aged, triage):
    run_id = run_aged(400)
    pruning.prune_daily()
    for result in (triage("prune"), triage("prune", "--dry-run")):
        assert (result.exit_code, "Nothing is pruned until a server has started" in result.output) == (
            0,
            True,
        )
    for act in (pruning.prune, lambda: change_windows(admin, {"runs": 30})):
        with pytest.raises(Conflict, match="until a server has started"):
            act()
    assert (days_left(run_id), all_of(Pruning), stored_windows()) == ([None], [], None)


def test_a_new_installation_takes_its_variable_at_once_and_the_default_for_the_other(
    never_started, settings, run_aged
):
    settings.run_retention_days = 2
    store_windows_at_start()
    assert (days_in_force(), days_left(run_aged(0))) == ([2, 180], [2])
    assert [text for _, text in logged()] == [
        "Runs are now kept for 2 days, not for 180 days. "
        "A server's start took this from TRIAGE_RUN_RETENTION_DAYS."
    ]


def test_history_from_before_the_windows_were_stored_gets_seven_days(never_started, run_aged):
    runs = run_aged(400), run_aged(100)
    store_windows_at_start()
    assert (pruning.prune().runs, days_left(*runs)) == (0, [7, 80])


def test_a_variable_that_shortens_a_window_gives_one_grace_however_often_the_server_starts(
    settings, run_aged, time_machine
):
    time_machine.move_to(START)
    run_id, settings.run_retention_days = run_aged(100), 30
    for left in (7, 4, 1):
        store_windows_at_start()
        assert days_left(run_id) == [left]
        time_machine.shift(timedelta(days=3))
    assert len(logged()) == 1


@pytest.mark.databases("sqlite")
def test_another_machines_variable_locks_its_window_until_that_falls_silent(app, settings, monkeypatch):
    settings.delivery_retention_days = 30
    announce_variables("elsewhere:1:1")
    settings.delivery_retention_days = None
    assert locked_windows() == {"deliveries": "TRIAGE_DELIVERY_RETENTION_DAYS"}

    later = presence.redis_time() + presence.GONE_AFTER_SECONDS + 1
    monkeypatch.setattr(presence, "redis_time", lambda: later)
    assert locked_windows() == {}


def test_neither_a_command_nor_a_restart_without_the_variable_deletes_early(admin, settings, run_aged):
    with Server(settings, "--workers", 0, run_retention_days=1095):
        run_id = run_aged(400)
        assert run_triage("prune", settings=settings).stdout == "Deleted 0 runs and 0 deliveries.\n"
    with Server(settings, "--workers", 0):
        shorter = run_triage("prune", settings=settings, run_retention_days=1)
        assert "counts only at a server's start: runs are kept for 1,095 days" in shorter.stderr
        assert days_left(run_id) == [695]
        assert change_windows(admin, {"runs": 500}).runs.days == 500


@pytest.mark.databases("postgresql")
@pytest.mark.parametrize(("has_it", "lacks_it"), [("web", "worker"), ("worker", "web")])
def test_a_server_without_the_variable_leaves_the_window_and_lock_of_one_with_it(
    admin, settings, has_it, lacks_it
):
    with ExitStack() as running:
        first = running.enter_context(Server(settings, command=has_it, run_retention_days=1095))
        running.enter_context(Server(settings, command=lacks_it))
        with pytest.raises(Conflict, match="TRIAGE_RUN_RETENTION_DAYS"):
            change_windows(admin, {"runs": 30})
        assert days_in_force() == [1095, 180]

        first.process.kill()
        first.process.wait()
        assert change_windows(admin, {"runs": 30}).runs.days == 30
