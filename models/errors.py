"""Refusals: each carries one plain sentence that pages, the API and commands show as it is."""

from array import array
from collections.abc import Iterable
from difflib import get_close_matches
from hashlib import blake2b


class Refused(Exception):
    status = 400

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.field = field


class Forbidden(Refused):
    status = 403


class NotFound(Refused):
    status = 404


class Conflict(Refused):
    status = 409


class Counted:
    """The rows that a dialog asks about. Its form sends `token` back, which tells any two sets apart."""

    def __init__(self, ids: Iterable[int], singular: str, plural: str | None = None) -> None:
        self.ids = array("q", sorted(ids))
        self.amount = len(self.ids)
        self.text = f"{self.amount:,} {singular if self.amount == 1 else plural or singular + 's'}"
        self.token = f"{self.amount:,}-{blake2b(self.ids, digest_size=12).hexdigest()}"

    def confirm(self, token: str) -> None:
        """Refuses unless these are the rows that the dialog counted. Then act on them and on no others."""
        if token != self.token:
            raise CountMoved(token, self)


class CountMoved(Conflict):
    """Carries the new count, with which the dialog asks again."""

    def __init__(self, token: str, now: Counted) -> None:
        before = token.partition("-")[0]
        if not before.replace(",", "").isdecimal():
            what = f"The count was not ready. It is {now.text}"
        elif before == f"{now.amount:,}":
            what = f"The number is still {now.text}, but what matches has changed"
        else:
            what = f"The number has moved from {before} to {now.text}"
        super().__init__(f"{what}. Nothing was done. Confirm again to go ahead.")
        self.now = now


def suggestion(misspelt: str, known: Iterable[str]) -> str:
    """A sentence to append to a refusal, or nothing when no known name is close."""
    close = get_close_matches(misspelt[:200], list(known), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""
