"""Replies that work for a form and for an htmx call alike."""

from urllib.parse import urlsplit

from flask import flash, redirect, request
from werkzeug import Response


def from_htmx() -> bool:
    return "HX-Request" in request.headers and "HX-History-Restore-Request" not in request.headers


def go(url: str, message: str | None = None, undo: int | None = None) -> Response:
    """Send the browser to another page, which shows the message, and offers to undo that change set."""
    if message:
        flash(message, f"success:{undo}" if undo else "success")
    return Response(status=204, headers={"HX-Redirect": url}) if from_htmx() else redirect(url, 303)


def back(message: str | None = None, default: str = "/", undo: int | None = None) -> Response:
    """Return to the page that the request came from."""
    return go(previous_page() or default, message, undo)


def previous_page() -> str | None:
    host, path = host_and_path(request.referrer or "")
    return local_path(path) if host == request.host else None


def host_and_path(address: str) -> tuple[str, str]:
    """The path comes with its query. Both are empty where the text is no address."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return "", ""
    return parts.netloc, parts._replace(scheme="", netloc="").geturl()


def local_path(target: str | None) -> str | None:
    """The target, if it stays on this site. Browsers read a backslash as a slash and drop tabs."""
    if target and target.startswith("/") and target[1:2] not in ("/", "\\") and target.isprintable():
        return target
    return None
