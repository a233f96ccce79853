"""Which workers are alive.

RQ's own list keeps a killed worker for minutes and forgets a live one when Redis is flushed, so each
worker also says "still here" every second.
"""

import socket
import time
from contextlib import suppress
from itertools import compress

import msgspec
import psutil
from redis import RedisError

from jobs.queues import redis

KEY = "triage:workers"
EVERY_SECONDS = 1
GONE_AFTER_SECONDS = 10
# Nothing tells that a whole machine is lost, except that it has been silent for this long.
PRESUMED_DEAD_SECONDS = 60


class Presence(msgspec.Struct):
    name: str
    queue: str
    since: float
    is_busy: bool = False
    seen: float = 0


def worker_name(pid: int | None = None) -> str:
    """Host, process id and start time: process ids alone repeat, above all in containers."""
    process = psutil.Process(pid)
    started = round((process.create_time() - psutil.boot_time()) * 100)
    return f"{socket.gethostname()}:{process.pid}:{started}"


def is_running_here(name: str) -> bool | None:
    """Whether that worker's process exists; None when it is on another machine."""
    host, pid, _ = name.rsplit(":", 2)
    if host != socket.gethostname():
        return None
    try:
        return worker_name(int(pid)) == name and psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def announce(presence: Presence) -> None:
    with suppress(RedisError):
        presence.seen = redis_time()
        redis().hset(KEY, presence.name, msgspec.json.encode(presence))


def withdraw(name: str) -> None:
    with suppress(RedisError):
        redis().hdel(KEY, name)


def hand_over(name: str, successor: str) -> None:
    """So that its queue does not look unstaffed while the successor starts. That lapses if it never does."""
    with suppress(RedisError):
        if value := redis().hget(KEY, name):
            last = msgspec.json.decode(value, type=Presence)
            starting = Presence(successor, last.queue, since=time.time(), seen=last.seen)
            redis().hsetnx(KEY, successor, msgspec.json.encode(starting))
    withdraw(name)


def is_dead(name: str, *, is_live: bool, silence: float) -> bool:
    """`silence` is the time since its run's last heartbeat."""
    missing = f"triage:missing:{name}"
    if is_live:
        redis().delete(missing)
        return False
    if (running := is_running_here(name)) is not None:
        return not running
    # Counted from when it was first missed, so that an outage of Redis itself condemns nobody.
    redis().set(missing, time.time(), nx=True, ex=2 * PRESUMED_DEAD_SECONDS)
    return min(silence, time.time() - float(redis().get(missing) or time.time())) > PRESUMED_DEAD_SECONDS


def ask_to_kill(name: str) -> None:
    """Its own supervisor does it, on whichever machine that is."""
    redis().set(f"triage:kill:{name}", 1, ex=3600)


def to_be_killed(names: list[str]) -> list[str]:
    try:
        return list(compress(names, redis().mget(f"triage:kill:{name}" for name in names)))
    except RedisError:
        return []


def forget_the_gone() -> None:
    live = {worker.name.encode() for worker in live_workers()}
    if gone := set(redis().hkeys(KEY)) - live:
        redis().hdel(KEY, *gone)


def live_workers(queue: str | None = None) -> list[Presence]:
    """Empty when Redis is out of reach, since no worker can be given work then."""
    try:
        oldest = redis_time() - GONE_AFTER_SECONDS
        found = [msgspec.json.decode(value, type=Presence) for value in redis().hvals(KEY)]
    except RedisError:
        return []
    live = [worker for worker in found if worker.seen >= oldest and queue in (None, worker.queue)]
    return sorted(live, key=lambda worker: (worker.queue, worker.name))


def redis_time() -> float:
    """The one clock that all machines share."""
    seconds, microseconds = redis().time()
    return float(seconds + microseconds / 1e6)
