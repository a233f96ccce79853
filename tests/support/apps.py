"""An app on a database of its own."""

import contextvars
from contextlib import contextmanager

from flask import has_app_context
from flask.testing import FlaskClient

import jobs.app
import webapp.app
from jobs.queues import redis
from jobs.runs.retention.changing import store_windows_at_start
from models.database import db
from models.migrations import migrate


class Client(FlaskClient):
    """Requests share no `g` and no database session with the test, as on a real server."""

    def open(self, *args, **kwargs):
        response = contextvars.Context().run(super().open, *args, **kwargs | {"buffered": True})
        if has_app_context():
            db.session.rollback()  # so that the test reads what the request wrote
        return response


@contextmanager
def opened(app):
    with app.app_context():
        try:
            yield app
        finally:
            db.session.remove()
            db.engine.dispose()
            redis().close()


def create_test_app(settings):
    app = webapp.app.create_app(settings)
    app.testing = True
    app.test_client_class = Client
    return app


def create_schema(settings):
    """As a server's first start leaves it."""
    with opened(jobs.app.create_app(settings)):
        migrate()
        store_windows_at_start()
