"""Pages through Flask's test client."""

import html
import re
from contextlib import contextmanager

import sqlalchemy as sa

from models.database import db


def sign_in(client, user):
    """Gives the client that user's session, and sends the CSRF token with each later request."""
    session_id = user.get_id()
    client.delete_cookie("triage_session")
    token = re.search(r'name="csrf-token" content="([^"]+)"', client.get("/login").text)[1]
    client.environ_base["HTTP_X_CSRFTOKEN"] = token
    with client.session_transaction() as session:
        session["_user_id"] = session_id
    return client


def text_of(response):
    """What a person would read, with white space folded."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def links_in(response):
    return [html.unescape(link) for link in re.findall(r'<a [^>]*?href="([^"]*)"', response.text)]


def counted_in(response):
    """The field that the page's first dialog with a count would send."""
    return {"counted": re.search(r'name="counted" value="([^"]*)"', response.text)[1]}


@contextmanager
def counted_queries():
    """Yields the list of SELECTs issued inside the block."""
    queries = []

    def record(_connection, _cursor, statement, *_):
        if statement.lstrip().startswith(("SELECT", "WITH")):
            queries.append(statement)

    sa.event.listen(db.engine, "before_cursor_execute", record)
    try:
        yield queries
    finally:
        sa.event.remove(db.engine, "before_cursor_execute", record)
