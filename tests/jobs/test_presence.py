import pytest

from jobs import presence

pytestmark = [pytest.mark.databases("sqlite"), pytest.mark.usefixtures("app")]


def staff():
    return [(worker.name, worker.queue, worker.is_busy) for worker in presence.live_workers()]


def test_a_queue_stays_staffed_while_its_worker_is_replaced():
    presence.announce(presence.Presence("old", "imports", since=0, is_busy=True))
    presence.hand_over("old", "new")
    assert staff() == [("new", "imports", False)]


def test_successors_that_never_announce_themselves_do_not_keep_a_queue_staffed(monkeypatch):
    presence.announce(presence.Presence("old", "imports", since=0))
    later = presence.redis_time() + presence.GONE_AFTER_SECONDS + 1
    monkeypatch.setattr(presence, "redis_time", lambda: later)
    presence.hand_over("old", "new")
    assert staff() == []
