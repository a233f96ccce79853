"""Idle workers give their memory back by ending; the supervisor then forks new ones."""

from threading import Thread

import pytest
from rq.timeouts import TimerDeathPenalty

from jobs.processes import worker
from jobs.queues import enqueue, get_queue
from tests.support.draining import BurstWorker

pytestmark = pytest.mark.databases("sqlite")


@pytest.mark.parametrize(
    ("is_spare", "small_job_seconds", "stays"),
    [(False, 60, True), (False, 0, False), (True, 60, False)],
    ids=["small job", "large job", "spare"],
)
def test_only_a_first_worker_that_had_small_jobs_outlasts_being_idle(
    app, monkeypatch, is_spare, small_job_seconds, stays
):
    monkeypatch.setattr(worker, "IDLE_SECONDS", 1)
    monkeypatch.setattr(worker, "_SMALL_JOB_SECONDS", small_job_seconds)
    monkeypatch.setattr(BurstWorker, "death_penalty_class", TimerDeathPenalty)
    working = BurstWorker(app, "runs", is_spare=is_spare)
    thread = Thread(target=working.work, kwargs={"max_jobs": 2, "logging_level": "WARNING"}, daemon=True)
    thread.start()

    enqueue("runs", "os.getpid")
    thread.join(2.5 if stays else 60)
    assert thread.is_alive() == stays

    enqueue("runs", "os.getpid")
    thread.join(60)
    working.connection.close()
    assert get_queue("runs").count == (0 if stays else 1)
