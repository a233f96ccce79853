"""A running server, as a script or a browser reaches it."""

import re
import statistics
import time

import requests
import sqlalchemy as sa

from models.accounts import create_token, user_named
from models.database import db, end_read
from webapp.signin import one_time_link


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def _session():
    session = requests.Session()
    session.trust_env = False
    session.hooks["response"].append(lambda response, **_: response.raise_for_status())
    return session


class Site:
    def __init__(self, server, settings):
        self.server, self.url, self.settings = server, server.url, settings
        self.engine = db.engine
        self.admin = user_named("admin")
        self.token = create_token(self.admin)
        self.client = self.api_client()

    def api_client(self):
        client = _session()
        client.headers["Authorization"] = f"Token {self.token}"
        return client

    def api(self, method, path, **arguments):
        return self.client.request(method, f"{self.url}/api/v2/{path}", **arguments).json()

    def browser(self, username="admin"):
        """A signed-in session that sends its CSRF token."""
        browser = _session()
        page = browser.get(one_time_link(user_named(username)))
        end_read()
        browser.headers["X-CSRFToken"] = re.search(r'name="csrf-token" content="([^"]+)"', page.text)[1]
        return browser

    def add_rule(self, graph, **fields):
        return self.api(
            "POST", "rules_engine_v2/rules/", json={"name": "Benchmark", "graph": graph, **fields}
        )["id"]

    def run(self, path):
        """Seconds from a POST that starts a run to its success, and the run."""
        began = time.perf_counter()
        run_id = self.api("POST", f"rules_engine_v2/{path}")["run_id"]
        # It watches the row, since asking the API this often would take a good part of a core.
        is_unfinished = sa.text("SELECT status IN ('queued', 'running') FROM runs WHERE id = :id")
        while self._ask(is_unfinished, id=run_id):
            time.sleep(min(0.1, max(0.01, (time.perf_counter() - began) / 100)))
        seconds = time.perf_counter() - began
        run = self.api("GET", f"rules_engine_v2/runs/{run_id}/")
        assert run["status"] == "success", run
        return seconds, run

    def _ask(self, query, **parameters):
        with self.engine.connect() as connection:
            return connection.scalar(query, parameters)
