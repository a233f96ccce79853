"""Calls a route as one kind of caller, and notes what came back and what was written."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

import sqlalchemy as sa

from models.database import db
from models.transfer import copy_in
from tests.support.pages import sign_in

CALLERS = ["anonymous", "no grants", "reader", "writer", "rule viewer", "rule editor", "superuser"]
TAKES_A_TOKEN = re.compile("/api/v2/|/metrics")


@dataclass
class Outcome:
    status: int
    text: str
    is_refusal: bool
    written: list[str]


class Walker:
    def __init__(self, app, world, snapshot):
        self.world, self.snapshot, self.clients, self.cookies = world, snapshot, {}, {}
        for caller in CALLERS:
            client = self.clients[caller] = sign_in(
                app.test_client(), world.users.get(caller, world.users["reader"])
            )
            if caller == "anonymous":  # with a valid CSRF token, so that this is not what stops them
                with client.session_transaction() as session:
                    del session["_user_id"]
            self.cookies[caller] = client.get_cookie("triage_session").value
        self.pending, self.written = [], []
        sa.event.listen(db.engine, "before_cursor_execute", self._note_statement)
        sa.event.listen(db.engine, "commit", lambda _: self.written.extend(self.pending))
        sa.event.listen(db.engine, "begin", lambda _: self.pending.clear())

    def _note_statement(self, _connection, _cursor, statement, *_):
        self.pending += re.findall(
            r"^\s*(?:INSERT|UPDATE|DELETE)(?: OR FAIL)?(?: INTO| FROM)? (\w+)", statement
        )

    def call(self, caller, route, hidden=(), *, swap_credentials=False, csrf=True, **headers):
        """With the hidden side's ids for the names in `hidden`. What it changes is then put back."""
        world, client = self.world, self.clients[caller]
        ids = world.shared | world.own | {name: world.hidden[name] for name in hidden}
        client.set_cookie("triage_session", self.cookies[caller])
        if caller in world.keys and bool(TAKES_A_TOKEN.match(route.address)) != swap_credentials:
            client.delete_cookie("triage_session")
            headers["Authorization"] = f"Token {world.keys[caller]}"
        self.written.clear()
        reply = client.open(
            **route.request(ids), headers=headers, environ_overrides={} if csrf else {"HTTP_X_CSRFTOKEN": ""}
        )
        is_refusal = reply.status_code in (401, 403, 404) or urlsplit(reply.location or "").path == "/login"
        with client.session_transaction() as session:
            text = reply.text + str(session.get("_flashes", ""))
        written = sorted(set(self.written))
        if written:
            copy_in(self.snapshot, str)
        return Outcome(reply.status_code, text, is_refusal, written)
