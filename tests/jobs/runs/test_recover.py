import errno
import socket
import subprocess
import sys
import time
from datetime import timedelta

import pytest

from jobs import presence
from jobs.nodes.flow import Limit
from jobs.queues import get_queue, redis
from jobs.runs import apply, execute, recover
from jobs.runs.claim import claim
from jobs.runs.heartbeat import Heartbeat, progress_of
from jobs.runs.start import run_now
from models.alerts import Alert
from models.database import write
from models.findings import Finding
from models.runs import Run
from tests.factories import all_of, fresh, make_admin, make_findings
from tests.graphs import make_rule, manual, node, on_finding, run_graph, tag, trace_of

A_MINUTE = timedelta(minutes=1)


@pytest.fixture
def owner(app):
    return make_admin()


@pytest.fixture
def listener(owner):
    """A rule with one run waiting, woken by an event."""
    rule = make_rule(owner, on_finding("created"), tag("seen"), enabled=True)
    make_findings(2)
    return rule


@pytest.fixture(scope="module")
def dead_worker():
    with subprocess.Popen(
        [sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE
    ) as process:
        return presence.worker_name(process.pid)


def claim_as(rule, worker):
    run = claim(rule.id)
    with write():
        run.worker = worker
    return run.id


def statuses():
    return [run.status for run in all_of(Run)]


def test_quick_chunks_share_a_heartbeat_but_a_new_phase_shows_at_once(listener, time_machine):
    time_machine.move_to(time.time(), tick=False)
    run = claim(listener.id)
    heartbeat = Heartbeat(run.id)
    heartbeat.planning(1, 10)
    heartbeat.planning(2, 10)
    assert progress_of(run.id).done == 1
    time_machine.shift(0.2)
    heartbeat.planning(3, 10)
    assert progress_of(run.id).done == 3
    heartbeat.applying(4, 10)
    assert progress_of(run.id).phase == "applying"


def test_a_long_run_that_makes_progress_is_left_alone_and_a_silent_one_is_abandoned(listener, time_machine):
    time_machine.move_to(time.time())
    run = claim(listener.id)
    heartbeat = Heartbeat(run.id)
    for done in range(4):
        heartbeat.planning(done, 10)
        time_machine.shift(29 * A_MINUTE)
        recover.abandon_lost_runs()
    assert (statuses(), progress_of(run.id).done) == (["running"], 3)

    time_machine.shift(2 * A_MINUTE)
    recover.abandon_lost_runs()
    assert fresh(Run, run.id).error.startswith("The run was abandoned: no heartbeat for 1,800 seconds.")
    assert presence.to_be_killed(["another", run.worker]) == [run.worker]


def test_a_heartbeat_that_redis_lost_restarts_the_stall_window(listener, time_machine):
    time_machine.move_to(time.time())
    Heartbeat(claim(listener.id).id).planning(1, 10)
    time_machine.shift(29 * A_MINUTE)
    redis().flushall()
    for minutes, expected in ((29, "running"), (29, "running"), (2, "error")):
        time_machine.shift(minutes * A_MINUTE)
        recover.abandon_lost_runs()
        assert statuses()[0] == expected


def test_an_abandoned_run_cannot_commit_when_its_process_carries_on(
    listener, time_machine, monkeypatch, drain
):
    plan_run = execute.plan_run

    def plan_then_be_abandoned(*args, **kwargs):
        monkeypatch.undo()
        plan = plan_run(*args, **kwargs)
        time_machine.move_to(time.time() + 1801)
        recover.abandon_lost_runs()
        return plan

    monkeypatch.setattr(execute, "plan_run", plan_then_be_abandoned)
    execute.execute(claim(listener.id))
    assert statuses() == ["error", "queued"]
    assert [finding.tags for finding in all_of(Finding)] == [(), ()]


def test_an_events_run_that_is_lost_with_its_worker_is_queued_again_only_once(listener, dead_worker):
    for _ in range(2):
        claim_as(listener, dead_worker)
        recover.abandon_lost_runs()
    first, second = all_of(Run)
    assert statuses() == ["error", "error"]
    assert (second.retry_of_id, second.input, second.trigger) == (first.id, first.input, "finding.created")
    assert second.error == "The run was abandoned: its worker died."
    assert [alert.run_id for alert in all_of(Alert)] == [first.id]


def test_a_lost_run_now_is_not_repeated_and_the_next_run_starts(owner, dead_worker, drain):
    rule = make_rule(owner, manual(), tag("seen"))
    run_now(owner, rule.id), run_now(owner, rule.id)
    claim_as(rule, dead_worker)
    redis().flushall()
    recover.abandon_lost_runs()
    drain("runs")
    assert statuses() == ["error", "success"]


def test_a_worker_on_another_machine_is_presumed_dead_after_a_minute_away(listener, time_machine):
    time_machine.move_to(time.time())
    name = f"not-{socket.gethostname()}:7:100"
    claim_as(listener, name)
    presence.announce(presence.Presence(name, "runs", since=0))
    for is_away, expected in ((False, "running"), (False, "running"), (True, "running"), (True, "error")):
        if is_away:
            presence.withdraw(name)
        recover.abandon_lost_runs()
        assert statuses()[0] == expected
        time_machine.shift(1.1 * A_MINUTE)


def test_a_run_is_killed_after_six_hours_whatever_its_progress_and_is_not_repeated(listener, time_machine):
    run = claim(listener.id)
    time_machine.move_to(time.time() + 6 * 3600 + 10)
    Heartbeat(run.id).applying(1, 2)
    recover.abandon_lost_runs()
    assert [run.error for run in all_of(Run)] == ["The run passed its time limit of 21,600 seconds."]
    assert presence.to_be_killed([run.worker]) == [run.worker]


@pytest.mark.parametrize(
    ("limit", "error"),
    [
        ("stall_seconds", "The run made no progress for 0.9 seconds, and stopped itself."),
        ("run_time_limit_seconds", "The run passed its time limit of 1 seconds."),
    ],
)
def test_a_stuck_run_stops_itself_and_keeps_its_trace(owner, settings, monkeypatch, limit, error):
    make_findings(2)
    setattr(settings, limit, 1)
    monkeypatch.setattr(Limit, "run", lambda *_: time.sleep(600))
    run = run_graph(owner, manual(), tag("seen"), node("flow.limit"))
    assert (run.status, run.error) == ("error", error)
    assert trace_of(run)["limit"].items_in == 2
    assert [finding.tags for finding in all_of(Finding)] == [(), ()]
    assert progress_of(run.id) is None


def test_a_run_gives_up_on_a_disk_that_stays_full_and_says_so(listener, settings, monkeypatch, drain):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    settings.stall_seconds = 60
    monkeypatch.setattr(execute.time, "sleep", lambda seconds: None)
    monkeypatch.setattr(apply, "_send_through", no_room)
    drain("runs")
    assert statuses() == ["error", "error"]
    assert all_of(Run)[1].error == "The run could not be completed: No space left on device."


def test_the_clock_wakes_a_rule_whose_wake_up_was_lost_unless_it_is_running(owner, listener, drain):
    busy = make_rule(owner, manual(), tag("busy"))
    run_now(owner, busy.id), run_now(owner, busy.id)
    claim(busy.id)
    redis().flushall()
    recover.wake_waiting_rules()
    recover.wake_waiting_rules()
    assert [job.args[0] for job in get_queue("runs").get_jobs()] == [listener.id]
    drain("runs")
    assert statuses() == ["success", "running", "queued"]
