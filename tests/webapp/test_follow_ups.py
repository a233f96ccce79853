"""A run that was undone or retried says so, and is not retried twice."""

import csv
import io
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from importlib import import_module

import pytest

from jobs.engine.outcome import Failure
from jobs.runs import start
from jobs.runs.cancel import cancel_run
from jobs.runs.execute import work_on_rule
from jobs.runs.failure import record_failure
from jobs.runs.holds import delete_run, hold_run
from jobs.runs.start import retry, run_now
from jobs.runs.undo.start import undo_runs
from jobs.upkeep.pruning import prune
from models.access.tokens import issue_token
from models.database import db, write
from models.errors import Conflict
from models.follow_ups import latest_attempts
from models.runs import Run, RunStatus, move_run, queue_run
from models.times import utc_now
from models.users import User
from tests.factories import all_of, make_admin, make_asset, make_findings, make_user
from tests.graphs import make_rule, manual, node, run_graph, tag
from tests.support.pages import counted_queries, links_in, sign_in, text_of
from webapp.cli import run as run_command

RUNS = "/api/v2/rules_engine_v2/runs/"


@pytest.fixture
def admin(client):
    sign_in(client, user := make_admin("ada"))
    return user


@pytest.fixture
def api(client, admin):
    headers = {"Authorization": f"Token {issue_token(admin, admin)}"}
    return lambda path, method="GET": client.open(path, method=method, headers=headers)


@pytest.fixture
def asset(app):
    return make_asset()


@pytest.fixture
def undone(admin, asset, drain):
    """Run 1, which run 2 undid."""
    make_findings(2, asset=asset)
    run = run_graph(admin, manual(), tag("seen"), node("notify.alert"), mode="live")
    undo_runs(admin, [run.id])
    drain()
    return run


@pytest.fixture
def rule(admin):
    return make_rule(admin, manual(), tag("seen"), enabled=True)


def fail(run_id, *, lost=False):
    with write():
        move_run(run_id, RunStatus.QUEUED, RunStatus.RUNNING)
    record_failure(run_id, Failure("It broke."), lost=lost)
    return run_id


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.text)))


def test_an_undone_run_says_so_and_offers_no_undo(client, undone):
    for path in ("/runs/1", f"/rules/{undone.rule_id}"):
        page = client.get(path)
        assert "Undone It had changed 2 Findings . ada undid it in run #2" in text_of(page), path
        assert "Undo…" not in page.text and "/runs/2" in links_in(page), path
    assert 'aria-label="Select run 1"' not in client.get("/runs").text
    rules = client.get("/rules")
    assert "Run #1: success, changed 2. Undone by #2" in rules.text and "Success An undo," in text_of(rules)


def test_an_undone_run_is_marked_wherever_it_is_named(client, undone):
    lists = ("/runs", "/alerts", "/deliveries", "/findings?changed_by_run=1")
    for path in (*lists, "/alerts/1", "/deliveries/1", "/findings/1", "/why-not?rule=1&finding=1"):
        assert 'href="/runs/2">Undone by #2<' in client.get(path).text, path


def test_a_reader_without_rule_view_sees_the_mark_without_its_link(client, undone, asset):
    page = sign_in(client, make_user(reads=[asset])).get("/findings/1")
    assert "Undone by #2" in text_of(page) and "/runs/2" not in links_in(page)


def test_the_api_and_the_exports_name_the_undo(client, api, undone):
    assert [(run["id"], run["undone_by"]) for run in api(RUNS).json["results"]] == [(2, None), (1, 2)]
    entries = api("/api/v2/findings/1/provenance/").json["results"]
    assert {(entry["run"], entry["undone_by"]) for entry in entries} == {(None, None), (1, 2), (2, None)}
    assert client.get("/runs/1/export.json").json["run"]["undone_by"] == 2
    assert [row["undone_by"] for row in rows_of(client.get("/runs/1/changes.csv"))] == ["2", "2"]
    assert [row["undone_by"] for row in rows_of(client.get("/runs/export.csv"))] == ["2", ""]


def test_an_undo_that_was_cancelled_leaves_the_run_as_it_was(client, admin):
    make_findings(1)
    cancel_run(admin, undo_runs(admin, [run_graph(admin, manual(), tag("seen")).id]))
    text = text_of(client.get("/runs/1"))
    assert "Undo…" in text and "Undone" not in text


def test_a_retried_run_points_to_the_latest_attempt(client, api, admin, rule, drain):
    first = fail(run_now(admin, rule.id))
    retry(admin, fail(retry(admin, first)))
    for path in ("/", "/runs", "/alerts"):
        assert 'href="/runs/3">Retried as #3: queued<' in client.get(path).text, path
    drain()
    page = client.get("/runs/1")
    assert "Retried as run #3 , which succeeded." in text_of(page) and "/retry" not in page.text
    assert [run["retried_as"] for run in api(RUNS).json["results"]] == [None, 3, 3]
    assert [row["retried_as"] for row in rows_of(client.get("/runs/export.csv"))] == ["3", "3", ""]
    refusal = api(f"{RUNS}1/retry/", "POST")
    assert refusal.status_code == 409 and "run #3 has succeeded" in refusal.json["detail"]


def test_a_run_can_be_retried_again_once_its_retry_was_cancelled(client, admin, rule):
    first = fail(run_now(admin, rule.id))
    second = retry(admin, first)
    assert client.post(f"/runs/{first}/retry").status_code == 409
    cancel_run(admin, second)
    page = client.get(f"/runs/{first}")
    assert "which was cancelled" in text_of(page) and "/retry" in page.text
    assert client.post(f"/runs/{first}/retry").location == "/runs/3"


def test_a_failed_retry_is_not_retried_beside_another_retry_of_the_same_run(admin, rule):
    first = fail(run_now(admin, rule.id))
    second = fail(retry(admin, first))
    third = retry(admin, first)
    with pytest.raises(Conflict, match=f"run #{third} is queued"):
        retry(admin, second)


def test_a_run_that_recovery_queued_again_is_not_retried(admin, rule):
    with write():
        lost = queue_run(rule, "finding.created")
    fail(lost, lost=True)
    with pytest.raises(Conflict, match="run #2 is queued"):
        retry(admin, lost)


def test_a_run_is_not_retried_once_its_successful_retry_is_deleted(client, api, admin, rule, drain):
    first = fail(run_now(admin, rule.id))
    second = retry(admin, first)
    drain()
    delete_run(admin, second)
    page = client.get(f"/runs/{first}")
    assert "Retried as run #2 , which succeeded." in text_of(page) and "/retry" not in page.text
    assert api(f"{RUNS}{first}/retry/", "POST").status_code == 409
    assert "deleted or pruned" in text_of(client.get(f"/runs/{second}"))


def test_a_held_run_is_not_retried_once_its_successful_retry_is_pruned(admin, rule, drain, time_machine):
    first = fail(run_now(admin, rule.id))
    hold_run(admin, first, "An audit")
    retry(admin, first)
    drain()
    time_machine.move_to(utc_now() + timedelta(days=200))
    assert prune().runs == 1
    with pytest.raises(Conflict, match="run #2 has succeeded"):
        retry(admin, first)


@pytest.mark.parametrize(("retried", "deleted", "left"), [(2, 2, 1), (1, 1, 2)])
def test_attempts_stay_together_when_the_one_between_them_is_deleted(admin, rule, retried, deleted, left):
    fail(retry(admin, fail(run_now(admin, rule.id))))
    retry(admin, retried)
    delete_run(admin, deleted)
    with pytest.raises(Conflict, match="run #3 is queued"):
        retry(admin, left)


def test_a_retry_that_failed_and_was_deleted_is_forgotten(admin, rule):
    first = fail(run_now(admin, rule.id))
    delete_run(admin, fail(retry(admin, first)))
    assert latest_attempts([first]) == {}


def test_a_success_outranks_a_later_failure_among_retries_stored_by_an_older_release(admin, rule):
    first = fail(run_now(admin, rule.id))
    with write() as session:
        failed = queue_run(rule, "manual", retry_of_id=first, status=RunStatus.ERROR)
        succeeded = queue_run(rule, "manual", retry_of_id=failed, status=RunStatus.SUCCESS)
        later = queue_run(rule, "manual", retry_of_id=first, status=RunStatus.ERROR)
        import_module("models.migrations.versions.0006_retries").fill(session.connection())
    delete_run(admin, succeeded)
    asked = [first, failed, later]
    assert latest_attempts(asked) == dict.fromkeys(asked, (succeeded, "success"))


def test_of_two_people_who_retry_at_once_one_is_refused(app, admin, rule, monkeypatch):
    first, user_id = fail(run_now(admin, rule.id)), admin.id
    ready, controlled_rule = threading.Barrier(2), start.controlled_rule

    def together(*arguments, **options):
        # SQLite lets only one writer get this far at a time.
        if db.engine.dialect.name == "postgresql":
            ready.wait()
        return controlled_rule(*arguments, **options)

    def press():
        with app.app_context():
            return retry(db.session.get_one(User, user_id), first)

    monkeypatch.setattr(start, "controlled_rule", together)
    with ThreadPoolExecutor() as pool:
        presses = [pool.submit(press) for _ in range(2)]
    assert {type(each.exception()) for each in presses} == {type(None), Conflict}
    assert len(all_of(Run)) == 2


def test_the_command_says_when_its_run_was_undone_while_it_worked(triage, admin, rule, monkeypatch):
    def work_and_undo(rule_id):
        work_on_rule(rule_id)
        undo_runs(admin, [1])
        work_on_rule(rule_id)

    make_findings(1)
    monkeypatch.setattr(run_command, "work_on_rule", work_and_undo)
    assert "It has been undone by run 2: " in triage("run", rule.id, "--wait").output


def test_the_queries_do_not_grow_with_the_retried_runs(client, admin):
    counts = []
    for more in (1, 5):
        for _ in range(more):
            rule = make_rule(admin, manual(), enabled=True)
            retry(admin, fail(retry(admin, fail(run_now(admin, rule.id)))))
        with counted_queries() as queries:
            for path in ("/runs", "/rules", "/alerts", "/", "/runs/export.csv"):
                assert client.get(path).text
        counts.append(len(queries))
    assert counts[0] == counts[1]
