import time

import pytest

from jobs import presence
from jobs.queues import redis
from jobs.runs.claim import claim
from jobs.runs.heartbeat import Heartbeat
from jobs.runs.start import run_now
from jobs.upkeep import clock
from tests.factories import make_admin
from tests.graphs import make_rule, manual, tag
from tests.support.pages import sign_in, text_of
from webapp.overview.trouble import find_trouble


@pytest.fixture
def admin(client):
    sign_in(client, admin := make_admin())
    return admin


def test_it_shows_workers_progress_and_the_oldest_waiting_run(client, admin):
    rule = make_rule(admin, manual(), tag("seen"), name="Tagger")
    runs = [run_now(admin, rule.id) for _ in range(3)]
    Heartbeat(claim(rule.id).id).planning(2000, 5000)
    presence.announce(presence.Presence("build-1:42:100", "runs", time.time(), is_busy=True))
    shown = text_of(client.get("/admin/workers"))
    for expected in (
        "Waiting runs 2",
        f"Tagger #{runs[1]}",
        "Planning, 2,000 of 5,000",
        "build-1:42 Runs Working",
    ):
        assert expected in shown
    assert "Deliveries No worker" in shown
    assert "The clock is not ticking" in shown


def test_it_says_aloud_that_no_worker_is_running(client, admin):
    assert "No worker is running" in text_of(client.get("/admin/workers"))


@pytest.mark.settings(redis_url="")
def test_it_still_opens_when_redis_is_away(client, admin):
    assert "Redis does not answer" in text_of(client.get("/admin/workers"))


@pytest.mark.parametrize(("silence", "is_late"), [(30, False), (90, True)])
def test_it_agrees_with_the_home_page_on_when_the_clock_is_late(client, admin, silence, is_late):
    presence.announce(presence.Presence("build-1:42:100", "runs", time.time()))
    redis().set(clock.LAST_TICK, time.time() - silence)
    assert ("The clock is not ticking" in text_of(client.get("/admin/workers"))) is is_late
    assert find_trouble().clock_stopped is is_late
