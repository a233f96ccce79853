"""Questions that write nothing but take too long for a request, such as Preview everything.

A worker answers them. They live in Redis alone: one that is lost is simply asked again.
"""

import secrets
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

import msgspec
from redis import RedisError

from jobs.engine.plan import Stopped
from jobs.presence import live_workers, worker_name
from jobs.queues import enqueue, redis
from models.database import db
from models.errors import Refused
from models.users import User

T = TypeVar("T")
Progress = Callable[[int, int], None]

KEPT_SECONDS = 3600
# A request works through this many items itself.
QUICK_ITEMS = 5000


class Inquiry(msgspec.Struct, Generic[T]):
    token: str
    # Set once a worker has taken it.
    worker: str | None = None
    done: int = 0
    total: int = 0
    answer: T | None = None
    error: str | None = None

    @property
    def is_open(self) -> bool:
        return self.answer is None and self.error is None


def no_progress(done: int, total: int) -> None:
    """For work that nobody watches."""


def ask(user: User, question: Callable[..., Any], *arguments: Any) -> str:
    """Has a worker call `question(user, *arguments, progress=...)`, and returns the inquiry's token.

    It ends the user's previous one if that is still open, so that nobody can occupy every worker.
    """
    token = secrets.token_hex(8)
    with suppress(RedisError):
        redis().set(_key(user.id, "latest"), token, ex=KEPT_SECONDS)
        redis().set(_key(user.id, token), msgspec.json.encode(Inquiry(token)), ex=KEPT_SECONDS)
        path = f"{question.__module__}:{question.__name__}"
        if enqueue("runs", f"{__name__}.work_on_inquiry", user.id, token, path, arguments, label="inquiry"):
            return token
    raise Refused("This needs a worker, and none can be reached just now. Try again in a moment.")


def keep(user: User, answer: Any) -> str:
    """Stores an answer that was worked out in a request, so that later requests can show it too."""
    token = secrets.token_hex(8)
    with suppress(RedisError):
        redis().set(_key(user.id, token), msgspec.json.encode(Inquiry(token, answer=answer)), ex=KEPT_SECONDS)
    return token


def look_up(user: User, token: str, answer_type: type[T]) -> Inquiry[T] | None:
    """None once it has been cancelled or has expired. Nobody can read another's."""
    try:
        stored = redis().get(_key(user.id, token))
        inquiry: Inquiry[T] = msgspec.json.decode(stored or b"", type=Inquiry[answer_type])  # type: ignore[valid-type]
    except (RedisError, msgspec.DecodeError):
        return None
    if inquiry.is_open and inquiry.worker and inquiry.worker not in {each.name for each in live_workers()}:
        inquiry.error = "The worker stopped before it had the answer."
    return inquiry


def cancel(user: User, token: str) -> None:
    with suppress(RedisError):
        redis().delete(_key(user.id, token))


def work_on_inquiry(user_id: int, token: str, path: str, arguments: list[Any]) -> None:
    inquiry = Inquiry[Any](token, worker_name())

    def store() -> bool:
        return bool(redis().set(_key(user_id, token), msgspec.json.encode(inquiry), ex=KEPT_SECONDS, xx=True))

    def progress(done: int, total: int) -> None:
        inquiry.done, inquiry.total = done, total
        if not store() or redis().get(_key(user_id, "latest")) not in (None, token.encode()):
            inquiry.error = "It was stopped, because you asked for something else meanwhile."
            raise Stopped(inquiry.error)

    try:
        progress(0, 0)
        user = db.session.get_one(User, user_id)
        if not user.is_active:
            raise Refused("Your account is no longer active.")
        answer = resolve_name(path)(user, *arguments, progress=progress)
        # A plan that is stopped returns all the same, as far as it got.
        inquiry.answer = None if inquiry.error else answer
    except (Refused, Stopped) as ended:
        inquiry.error = str(ended)
    finally:
        if inquiry.is_open:
            inquiry.error = "Something went wrong on the worker. The cause is in its log."
        store()


def _key(user_id: int, token: str) -> str:
    return f"triage:inquiry:{user_id}:{token}"
