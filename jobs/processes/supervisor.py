"""Forks each part of the server from one process that has imported everything, and restarts any that dies."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_double
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

import structlog
from redis import ConnectionError as RedisConnectionError

from jobs import presence
from models.database import db
from models.settings import current_settings

GRACE_SECONDS = 5
LOOK_SECONDS = 0.2
SHORTEST_FREEZE_SECONDS = 3
SHORTEST_LIFE_SECONDS = 0.5  # a part that cannot start is not retried in a tight loop

log = structlog.get_logger()


@dataclass
class Child:
    role: str
    target: Callable[[], object]
    process: BaseProcess
    name: str
    started: float
    # The child clears it, the supervisor adds to it: it grows only while the child is frozen.
    silence: c_double


def fork(target: Callable[..., object], *arguments: object) -> BaseProcess:
    db.session.remove()
    db.engine.dispose()  # no database connection may cross a fork
    gc.freeze()  # or the first collection in each child copies every shared page
    process = multiprocessing.get_context("fork").Process(target=target, args=arguments)
    process.start()
    return process


class Supervisor:
    def __init__(self) -> None:
        self.children: list[Child] = []
        self.stopping = False

    def start(self, role: str, target: Callable[[], object]) -> None:
        silence = multiprocessing.RawValue(c_double)
        process = fork(_live, role, target, os.getpid(), silence)
        self.children.append(
            Child(role, target, process, presence.worker_name(process.pid), time.monotonic(), silence)
        )

    def watch(self) -> None:
        """Return on Ctrl-C or SIGTERM."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # respect nohup
                signal.signal(number, self._ask_to_stop)
        while not self.stopping:
            wait(
                [child.process.sentinel for child in self.children if child.process.is_alive()],
                timeout=LOOK_SECONDS,
            )
            self._kill_the_stalled()
            for child in list(self.children):
                if not child.process.is_alive() and time.monotonic() > child.started + SHORTEST_LIFE_SECONDS:
                    self._restart(child)

    def stop(self, *, keep: str | None = None) -> list[str]:
        """Give children a moment to finish what they are doing, then kill them. Returns their names."""
        leaving = [child for child in self.children if child.role != keep]
        for child in leaving:
            child.process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in leaving:
            child.process.join(max(0, deadline - time.monotonic()))
            self._bury(child)
            presence.withdraw(child.name)
        return [child.name for child in leaving]

    def _ask_to_stop(self, *_: object) -> None:
        self.stopping = True

    def _kill_the_stalled(self) -> None:
        """A frozen worker may hold a lock even between runs, where no heartbeat is missed."""
        condemned = presence.to_be_killed([child.name for child in self.children])
        for child in self.children:
            child.silence.value += LOOK_SECONDS
            is_frozen = child.silence.value > max(current_settings().stall_seconds, SHORTEST_FREEZE_SECONDS)
            if (is_frozen or child.name in condemned) and child.process.is_alive():
                log.warning("killing a stalled process", role=child.role, worker=child.name)
                child.process.kill()

    def _restart(self, child: Child) -> None:
        if child.process.exitcode:
            log.warning("restarting a process that ended", role=child.role, exit_code=child.process.exitcode)
        self._bury(child)
        self.start(child.role, child.target)
        presence.hand_over(child.name, self.children[-1].name)

    def _bury(self, child: Child) -> None:
        assert child.process.pid
        # Each child leads a process group, so this also ends what it started, such as gunicorn's workers.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.process.pid, signal.SIGKILL)
        child.process.kill()
        child.process.join()
        child.process.close()
        self.children.remove(child)


def _live(role: str, target: Callable[[], object], supervisor: int, silence: c_double) -> None:
    os.setpgid(0, 0)  # Ctrl-C reaches the supervisor alone, which stops the parts in order
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    structlog.contextvars.bind_contextvars(process=role)
    threading.Thread(target=_end_with, args=(supervisor, silence), daemon=True).start()
    with suppress(RedisConnectionError):  # Redis is restarting; this part will be started again
        target()


def _end_with(supervisor: int, silence: c_double) -> None:
    """An orphan would keep the port, and work on beside the next server."""
    while os.getppid() == supervisor:
        silence.value = 0
        time.sleep(LOOK_SECONDS)
    os.killpg(0, signal.SIGKILL)
