"""Starts each upkeep task when it is due. Any number of clocks may run: Redis gives each turn to one."""

import itertools
import os
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache

import structlog
from flask import Flask
from redis import RedisError

from jobs.queues import enqueue, redis, waiting_labels
from jobs.upkeep import Task
from models.discovery import load_modules
from models.times import utc_now

TICK_SECONDS = 0.25
LATE_AFTER = timedelta(minutes=1)
LAST_TICK = "triage:clock:last-tick"
FAILURES = "triage:clock:failures"

log = structlog.get_logger()


@cache
def tasks() -> dict[str, Task]:
    modules = load_modules("jobs.upkeep")
    return {module.__name__.rpartition(".")[2]: module.task for module in modules if hasattr(module, "task")}


class Clock:
    def __init__(self, app: Flask) -> None:
        self.app = app
        self.threads: dict[str, threading.Thread] = {}

    def run_forever(self) -> None:
        while True:
            with self.app.app_context(), suppress(RedisError):
                self.tick()
            time.sleep(TICK_SECONDS)

    def tick(self) -> None:
        now = time.time()
        # A task that waits for a database lock holds up no other, and gets no second thread.
        idle = [name for name in tasks() if name not in self.threads or not self.threads[name].is_alive()]
        with redis().pipeline(transaction=False) as turns:
            turns.set(LAST_TICK, now)
            for name in idle:
                period = tasks()[name].every.total_seconds()
                turns.set(_turn_key(name, now), 1, nx=True, ex=int(period) + 60)
            _, *won = turns.execute()
        for name in itertools.compress(idle, won):
            self._start(name)

    def _start(self, name: str) -> None:
        if not tasks()[name].slow:
            self.threads[name] = threading.Thread(target=self._perform, args=(name,), daemon=True)
            self.threads[name].start()
        elif name not in waiting_labels("upkeep"):
            enqueue("upkeep", "jobs.upkeep.clock.perform", name, label=name)

    def _perform(self, name: str) -> None:
        with self.app.app_context():
            perform(name)


def perform(name: str) -> None:
    try:
        tasks()[name].run()
        redis().hdel(FAILURES, name)
    except RedisError:
        log.info("upkeep put off: Redis is out of reach", task=name)
    except Exception as error:  # the next turn tries again, whatever went wrong
        with suppress(RedisError):
            # Logged when it starts to fail, not on every turn of an outage.
            if redis().hset(FAILURES, name, str(error).partition("\n")[0]):
                log.exception("upkeep failed", task=name)


def last_tick() -> datetime | None:
    stamp = redis().get(LAST_TICK)
    return datetime.fromtimestamp(float(stamp), UTC) if stamp else None


def is_late(tick: datetime | None) -> bool:
    return tick is None or utc_now() - tick > LATE_AFTER


def failures() -> dict[str, str]:
    """The error of each task whose last turn failed."""
    return {os.fsdecode(name): os.fsdecode(error) for name, error in redis().hgetall(FAILURES).items()}


def _turn_key(name: str, now: float) -> str:
    return f"triage:clock:turn:{name}:{int(now // tasks()[name].every.total_seconds())}"
