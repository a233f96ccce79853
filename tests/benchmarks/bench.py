"""Gives each measurement a server on a fresh copy of generated data, and prints the figures."""

import os
import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg

import webapp.app
from jobs.runs.retention.changing import store_windows_at_start
from jobs.upkeep.statistics import update_statistics
from models.migrations import migrate
from models.settings import Settings
from tests.benchmarks import data
from tests.benchmarks.site import Site
from tests.support.apps import opened
from tests.support.postgresql import PostgreSQL
from tests.support.server import Server


class Bench(ExitStack):
    def __init__(self, database, scale):
        super().__init__()
        self.database, self.scale = database, scale
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="triage-bench-")))
        self.cluster = self.enter_context(PostgreSQL(durable=True)) if database == "postgresql" else None
        self.templates = {}

    def sized(self, number):
        return max(1, round(number * self.scale))

    def report(self, name, value, unit, *, at_most=None, at_least=None):
        target = f"at most {at_most:,}" if at_most else f"at least {at_least:,}" if at_least else ""
        missed = (at_most and value > at_most) or (at_least and value < at_least)
        figure = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        print(f"  {name:<64}{figure:>9} {unit:<7}{target}{'  MISSED' if missed else ''}", flush=True)

    def settings(self, template=None):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        if self.cluster:
            name = self.cluster.create_database(
                f"{self._name(template)} STRATEGY FILE_COPY" if template else "template0"
            )
            return Settings(data_dir=folder, database_url=self.cluster.url(name))
        if template:
            shutil.copy(template.data_dir / "triage.sqlite3", folder)
        return Settings(data_dir=folder)

    @contextmanager
    def copy(self, findings=0, history=False):
        """An app context on a new database. Yields its settings."""
        settings = self.settings(self._template(findings, history))
        os.sync()  # or the first commit would wait for the copy to reach the disk
        try:
            with opened(webapp.app.create_app(settings)):
                yield settings
        finally:
            if self.cluster:
                self.cluster.drop_database(self._name(settings))
            shutil.rmtree(settings.data_dir)

    @contextmanager
    def site(self, findings=0, history=False, arguments=(), **more):
        """`copy`, with `triage serve` running on it. `more` takes settings by their lower-case names."""
        with self.copy(findings, history) as settings:
            server = Server(settings, *arguments, log_level="warning", **more)
            server.start()
            try:
                settings.base_url = server.url
                yield Site(server, settings)
            finally:
                server.stop()

    def _template(self, findings, history):
        if (findings, history) not in self.templates:
            settings = self.settings(self._template(findings, False) if history else None)
            with opened(webapp.app.create_app(settings)):
                migrate()
                store_windows_at_start()
                data.add_history(findings) if history else data.add_findings(findings)
                update_statistics()
            if self.cluster:
                with psycopg.connect(self.cluster.url(self._name(settings)), autocommit=True) as connection:
                    connection.execute("VACUUM ANALYZE")
            self.templates[findings, history] = settings
        return self.templates[findings, history]

    @staticmethod
    def _name(settings):
        return settings.database_url.partition("?")[0].rpartition("/")[2]
