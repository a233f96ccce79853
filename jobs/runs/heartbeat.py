"""A running run's signs of life. They are kept in Redis, where no database lock can hold them up."""

import signal
import threading
import time
from contextlib import suppress
from typing import Self

import msgspec
import sqlalchemy as sa
from redis import RedisError

from jobs.engine.plan import Stopped
from jobs.queues import redis
from models.database import db, end_read
from models.runs import Run, RunStatus
from models.settings import current_settings

# A run stops itself at this share of the stall window, before recovery would kill its worker.
OWN_SHARE_OF_WINDOW = 0.9
_LOOK_FOR_CANCEL_SECONDS = 0.25
# Quick chunks share a beat: waiting on Redis after each would take a twentieth of a sweep.
_SHORTEST_BEAT_SECONDS = 0.1


class Progress(msgspec.Struct):
    # `planning` or `applying`.
    phase: str
    done: int
    total: int
    # Seconds since 1970.
    at: float


def _key(run_id: int) -> str:
    return f"triage:run:{run_id}"


def progress_of(run_id: int) -> Progress | None:
    with suppress(RedisError):
        if stored := redis().get(_key(run_id)):
            return msgspec.json.decode(stored, type=Progress)
    return None


def last_beat(run_id: int) -> float:
    """A heartbeat that Redis has lost counts from now, so that losing it never ends a run."""
    if progress := progress_of(run_id):
        return progress.at
    _store(run_id, Progress("planning", 0, 0, time.time()), only_if_missing=True)
    return time.time()


def _store(run_id: int, progress: Progress, *, only_if_missing: bool = False) -> None:
    lifetime = 2 * current_settings().stall_seconds + 60
    with suppress(RedisError):
        redis().set(_key(run_id), msgspec.json.encode(progress), ex=lifetime, nx=only_if_missing)


def forget(run_id: int) -> None:
    with suppress(RedisError):
        redis().delete(_key(run_id))


def past_time_limit() -> str:
    return f"The run passed its time limit of {current_settings().run_time_limit_seconds:,} seconds."


class Heartbeat:
    """While it is entered, an alarm interrupts a run that is stuck between two beats."""

    def __init__(self, run_id: int) -> None:
        settings = current_settings()
        self._run_id = run_id
        self._looked = time.monotonic()
        self._deadline = time.monotonic() + settings.run_time_limit_seconds
        self._patience = settings.stall_seconds * OWN_SHARE_OF_WINDOW
        self._has_alarm = False
        self._last = Progress("", 0, 0, 0)
        # Why the alarm rang. It is raised again at the next beat, in case something swallowed it.
        self.alarm: Stopped | None = None
        self.stalled = False

    def __enter__(self) -> Self:
        self._has_alarm = threading.current_thread() is threading.main_thread()
        if self._has_alarm:
            self._earlier_handler = signal.signal(signal.SIGALRM, self._ring)
            self._set_alarm()
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_alarm:
            self._has_alarm = False
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, self._earlier_handler)

    def planning(self, done: int, total: int) -> None:
        self._stamp("planning", done, total)
        if time.monotonic() - self._looked > _LOOK_FOR_CANCEL_SECONDS:
            self._looked = time.monotonic()
            status = db.session.scalar(sa.select(Run.status).where(Run.id == self._run_id))
            end_read()
            if status != RunStatus.RUNNING:
                raise Stopped("The run was ended from outside.")

    def applying(self, done: int, total: int) -> None:
        self._stamp("applying", done, total)

    def _stamp(self, phase: str, done: int, total: int) -> None:
        if self.alarm:
            raise self.alarm
        if time.monotonic() >= self._deadline:
            raise Stopped(past_time_limit())
        now, last = time.time(), self._last
        if (phase, total) == (last.phase, last.total) and 0 <= now - last.at < _SHORTEST_BEAT_SECONDS:
            return
        if self._has_alarm:
            self._set_alarm()
        self._last = Progress(phase, done, total, now)
        _store(self._run_id, self._last)

    def _set_alarm(self) -> None:
        signal.setitimer(
            signal.ITIMER_REAL, max(0.001, min(self._patience, self._deadline - time.monotonic()))
        )

    def _ring(self, *_: object) -> None:
        self.stalled = time.monotonic() < self._deadline
        stuck = f"The run made no progress for {self._patience:,g} seconds, and stopped itself."
        self.alarm = Stopped(stuck if self.stalled else past_time_limit())
        raise self.alarm
