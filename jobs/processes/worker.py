"""An RQ worker that runs jobs in its own process: a fork per job is four times slower."""

import tempfile
import threading
import time
from contextlib import suppress

import structlog
from flask import Flask
from redis import RedisError
from rq import Queue, SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.worker import WorkerStatus

from jobs import presence
from jobs.processes.redis_server import answers
from jobs.queues import connect
from jobs.runs.heartbeat import OWN_SHARE_OF_WINDOW

IDLE_SECONDS = 30
_SMALL_JOB_SECONDS = 0.5
_SPARE_LOOKS_EVERY_SECONDS = 0.05


class Worker(SimpleWorker):
    """Work leaves a process tens of megabytes larger, and its next job several times quicker.

    So one worker of a queue takes the small jobs and stays. Spares step in when a job has to wait.
    They end once they are idle again, as does any worker after a large job, and are forked afresh.
    """

    max_connection_wait_time = 1.0

    def __init__(self, app: Flask, *queues: str, is_spare: bool = False) -> None:
        # A connection of its own, since RQ lengthens its timeout to wait for jobs.
        connection = connect(app.config["SETTINGS"].redis_url)
        connection.connection_pool.connection_kwargs["socket_timeout"] = None
        super().__init__(queues, connection=connection, serializer=JSONSerializer, worker_ttl=45)
        self.app = app
        self._stands_by = self._ends_when_idle = is_spare

    def dequeue_job_and_maintain_ttl(
        self, timeout: int | None, max_idle_time: int | None = None
    ) -> tuple[Job, Queue] | None:
        while self._stands_by:
            time.sleep(_SPARE_LOOKS_EVERY_SECONDS)
            with suppress(RedisError):
                self._stands_by = not any(queue.count for queue in self.queues)
        return super().dequeue_job_and_maintain_ttl(timeout, IDLE_SECONDS if self._ends_when_idle else None)

    def execute_job(self, job: Job, queue: Queue) -> None:
        structlog.contextvars.clear_contextvars()
        began, settings = time.time(), self.app.config["SETTINGS"]
        with self.app.app_context():  # a new context has a new database session
            super().execute_job(job, queue)
        seconds = time.time() - began
        self._ends_when_idle |= seconds > _SMALL_JOB_SECONDS
        # Recovery may have asked for this process to be killed, which must not hit the next run.
        if seconds > OWN_SHARE_OF_WINDOW * min(settings.stall_seconds, settings.run_time_limit_seconds):
            self.retire()

    def retire(self, *_: object) -> None:
        """End after this job; the supervisor starts a new process."""
        self._stop_requested = True

    def subscribe(self) -> None:
        """RQ's remote commands act on forked jobs, which this worker does not have."""


def work(app: Flask, queue: str, *, is_spare: bool) -> None:
    tempfile.gettempdir()  # it is chosen by writing a file, which a full disk would refuse later
    while not answers(app.extensions["redis"]):
        time.sleep(0.1)
    worker = Worker(app, queue, is_spare=is_spare)
    # A job that raises may leave a run claimed. Ending the process tells recovery that it is lost.
    worker.push_exc_handler(worker.retire)  # type: ignore[no-untyped-call]
    threading.Thread(target=_stay_present, args=(worker, queue), daemon=True).start()
    worker.work(logging_level="WARNING")


def _stay_present(worker: Worker, queue: str) -> None:
    here = presence.Presence(presence.worker_name(), queue, since=time.time())
    with worker.app.app_context():
        while True:
            here.is_busy = worker.get_state() == WorkerStatus.BUSY
            presence.announce(here)
            time.sleep(presence.EVERY_SECONDS)
