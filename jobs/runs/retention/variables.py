"""The variables that set a window at a server's start, and lock it for as long as that server runs.

A lock in the database could not tell a server that was restarted without its variable from a second server
that never had it. So each server that has one says so in Redis every second, as a live worker does.
"""

import time
from contextlib import suppress
from typing import cast

from redis import RedisError

from jobs import presence
from jobs.queues import redis
from models.settings import current_settings

VARIABLES = {"runs": "TRIAGE_RUN_RETENTION_DAYS", "deliveries": "TRIAGE_DELIVERY_RETENTION_DAYS"}
KEY = "triage:retention-variables"


def days_from_variables() -> dict[str, int]:
    """Those that this process has, by the name of their window."""
    settings = current_settings()
    given = {"runs": settings.run_retention_days, "deliveries": settings.delivery_retention_days}
    return {name: days for name, days in given.items() if days is not None}


def announce_variables(server: str) -> None:
    with suppress(RedisError):
        now = presence.redis_time()
        redis().zadd(KEY, {f"{name} {server}": now for name in days_from_variables()})
        redis().zremrangebyscore(KEY, 0, now - presence.GONE_AFTER_SECONDS)


def keep_announcing_variables(server: str) -> None:
    while True:
        announce_variables(server)
        time.sleep(presence.EVERY_SECONDS)


def locked_windows() -> dict[str, str]:
    """The variable of each window for which this process, or any running server, has one."""
    names = set(days_from_variables())
    with suppress(RedisError):
        oldest = presence.redis_time() - presence.GONE_AFTER_SECONDS
        for announced in cast(list[bytes], redis().zrangebyscore(KEY, oldest, "+inf")):
            name, _, server = announced.decode().partition(" ")
            if presence.is_running_here(server) is not False:
                names.add(name)
    return {name: variable for name, variable in VARIABLES.items() if name in names}
