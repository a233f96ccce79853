import re
from datetime import UTC, datetime, timedelta

import pytest

from jobs.runs.holds import hold_run
from jobs.runs.retention.changing import change_windows
from jobs.runs.retention.windows import windows_in_force
from models.runs import Run
from tests.factories import all_of, make_admin, make_user
from tests.graphs import make_rule, manual, tag
from tests.support.history import delivery_of, finished_run, keep_for
from tests.support.importing import Api
from tests.support.pages import counted_queries, links_in, sign_in, text_of

NOW = datetime(2030, 1, 1, 12, tzinfo=UTC)


@pytest.fixture
def rule(client, time_machine):
    time_machine.move_to(NOW)
    admin = make_admin("admin")
    sign_in(client, admin)
    return make_rule(admin, manual(), tag("seen"))


def confirmation(page):
    """The address and the hidden fields of the review's form."""
    address = re.search(r'method="post" action="(/admin/retention[^"]*)"', page.text)[1]
    fields = dict(re.findall(r'name="(counted_at|digest)" value="([^"]*)"', page.text))
    return {"path": address.replace("&amp;", "&"), "data": fields}


def listed_runs(page):
    return [int(run_id) for run_id in re.findall(r'class="row-title" href="/runs/(\d+)"', page.text)]


def test_a_runs_page_shows_the_window_and_its_date_or_that_it_is_kept(client, rule):
    run_id = finished_run(rule, NOW)
    assert "180 days This run Will be deleted on 30 Jun 2030" in text_of(client.get(f"/runs/{run_id}"))
    delivery_of(run_id)
    keep_for(deliveries=200)
    assert "20 Jul 2030 It stays as long as its deliveries" in text_of(client.get(f"/runs/{run_id}"))
    keep_for(runs=0)
    assert "kept indefinitely" in text_of(client.get(f"/runs/{run_id}"))


def test_a_superuser_holds_releases_and_deletes_a_run_from_its_page(client, rule):
    page = f"/runs/{finished_run(rule, NOW)}"
    held = client.post(f"{page}/hold", data={"reason": "<b>Audit</b>"}, follow_redirects=True)
    assert "Kept until the hold is released On hold <b>Audit</b>" in text_of(held)
    assert "<b>Audit</b>" in text_of(client.get("/admin/retention"))
    assert client.post(f"{page}/delete").status_code == 409
    client.post(f"{page}/release")
    client.post(f"{page}/delete")
    assert all_of(Run) == []


def test_each_weeks_bar_links_to_exactly_its_runs(client, rule):
    runs = [finished_run(rule, NOW - timedelta(days=days)) for days in (400, 174, 173, 100)]
    first, second, _ = [link for link in links_in(client.get("/admin/retention")) if "deleted_from" in link]
    for link, expected in ((first, runs[:2]), (second, runs[2:3])):
        listed = links_in(client.get(link))
        assert [run_id for run_id in runs if f"/runs/{run_id}" in listed] == expected


def test_a_shorter_window_first_lists_the_runs_that_it_takes_and_then_is_saved(client, rule):
    _young, *taken, _due_anyway = [
        finished_run(rule, NOW - timedelta(days=age)) for age in (22, 23, 172, 173)
    ]
    delivery_of(taken[1], created=NOW - timedelta(days=172))
    finished_run(rule, NOW - timedelta(days=50), hold_reason="An audit", held_at=NOW)

    page = client.get("/admin/retention?runs=30&deliveries=30")

    assert "would delete 2 runs and 1 delivery on 8 Jan 2030" in text_of(page)
    assert "With the present windows, 1 run will be deleted by that day" in text_of(page)
    assert listed_runs(page) == taken[::-1]
    assert "9 Jan 2030 Hold" in text_of(page)
    assert windows_in_force().runs.days == 180

    saved = text_of(client.post(**confirmation(page), follow_redirects=True))
    assert "Saved. Runs are kept for 30 days, and deliveries for 30 days." in saved
    assert "The new window for runs applies in full from 8 Jan 2030" in saved


def test_after_a_shortening_every_page_and_the_api_give_the_end_of_the_grace(client, rule):
    run_id = finished_run(rule, NOW - timedelta(days=100))
    delivery_of(run_id, created=NOW - timedelta(days=100))
    admin = make_admin()
    change_windows(admin, {"runs": 30, "deliveries": 30})

    page = text_of(client.get(f"/runs/{run_id}"))
    assert "Will be deleted on 8 Jan 2030 With its trace" in page
    assert Api(client, admin).get(f"rules_engine_v2/runs/{run_id}/").json["delete_on"] == "2030-01-08"
    assert f"/runs/{run_id}" not in links_in(client.get("/runs?deleted_to=2030-01-07"))
    assert f"/runs/{run_id}" in links_in(client.get("/runs?deleted_from=2030-01-08&deleted_to=2030-01-08"))
    retention = client.get("/admin/retention")
    assert "Will delete 0 runs and 0 deliveries" in text_of(retention)
    assert [link for link in links_in(retention) if "deleted_from" in link] == [
        "/runs?deleted_from=2030-01-08&deleted_to=2030-01-14"
    ]
    home = client.get("/")
    assert re.search(r"The next pruning 0 0 .* A week later 1 1", text_of(home))
    assert "/deliveries?date_to=2029-12-09" in links_in(home)


@pytest.mark.parametrize("what_moves", ["a run for another", "the day", "the window"])
def test_the_page_asks_again_when_what_it_counted_has_moved(client, rule, time_machine, what_moves):
    admin, long_ago = make_admin(), NOW - timedelta(days=100)
    run_id = finished_run(rule, long_ago)
    page = client.get("/admin/retention?runs=30")
    if what_moves == "a run for another":
        hold_run(admin, run_id, "An audit")
        run_id = finished_run(rule, long_ago)
    elif what_moves == "the day":
        time_machine.shift(timedelta(days=1))
    else:
        change_windows(admin, {"deliveries": 365})

    again = client.post(**confirmation(page))

    assert (again.status_code, listed_runs(again), windows_in_force().runs.days) == (409, [run_id], 180)
    assert "Nothing was changed" in again.text
    assert client.post(**confirmation(again)).status_code == 303
    assert windows_in_force().runs.days == 30


def test_runs_that_finish_meanwhile_do_not_stop_a_short_window_from_being_saved(client, rule, time_machine):
    page = client.get("/admin/retention?runs=1&deliveries=1")
    time_machine.move_to(NOW + timedelta(hours=1))
    delivery_of(finished_run(rule, NOW + timedelta(hours=1)))
    client.post(**confirmation(page))
    assert windows_in_force().runs.days == 1


def test_a_window_that_a_variable_sets_can_be_tried_but_not_saved(client, rule, settings):
    settings.run_retention_days = 180
    run_id = finished_run(rule, NOW - timedelta(days=100))
    assert "Set by TRIAGE_RUN_RETENTION_DAYS" in client.get("/admin/retention").text

    page = client.get("/admin/retention?runs=30&deliveries=180")
    assert (listed_runs(page), "Save the windows" in page.text) == ([run_id], False)
    refused = client.post(**confirmation(page))
    assert (refused.status_code, "TRIAGE_RUN_RETENTION_DAYS" in refused.text) == (409, True)

    client.post(**confirmation(client.get("/admin/retention?runs=180&deliveries=365")))
    assert [window.days for window in windows_in_force()] == [180, 365]


def test_a_window_that_is_no_number_of_days_is_refused(client, rule):
    for bad in ("-1", "soon", "9" * 30, ""):
        refused = client.get("/admin/retention", query_string={"runs": bad})
        assert (refused.status_code, "whole number of days" in refused.text) == (400, True)
        assert client.post("/admin/retention", query_string={"runs": bad}).status_code == 400


def test_the_longest_window_and_the_furthest_dates_do_not_overflow(client, rule):
    keep_for(runs=36_500)
    finished_run(rule, NOW)
    for address in (
        "/admin/retention?runs=36500",
        "/runs?deleted_to=9999-12-31",
        "/runs?deleted_to=0001-01-01",
    ):
        assert client.get(address).status_code == 200


@pytest.mark.parametrize("address", ["/admin/retention", "/admin/retention?runs=1&deliveries=1"])
def test_the_page_asks_as_many_queries_for_many_runs_as_for_one(client, rule, address):
    counts = []
    for more in (1, 12):
        for _ in range(more):
            delivery_of(finished_run(rule, NOW, hold_reason="An audit", held_at=NOW))
            delivery_of(finished_run(rule, NOW))
        with counted_queries() as queries:
            client.get(address)
        counts.append(len(queries))
    assert counts[0] == counts[1] <= 12


def test_only_superusers_open_the_page(client):
    sign_in(client, make_user(rule_edit=True))
    assert client.get("/admin/retention").status_code == 403
