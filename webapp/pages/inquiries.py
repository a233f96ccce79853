"""The progress of a question that a worker is answering, and cancelling it."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from jobs.runs import inquiries
from webapp.access import viewer

blueprint = Blueprint("inquiries", __name__, url_prefix="/inquiries")


@blueprint.get("/<token>")
def progress(token: str) -> ResponseReturnValue:
    """Once there is nothing to wait for, an `answered` event tells the page to draw itself again."""
    inquiry = inquiries.look_up(viewer(), token, object)
    is_open = inquiry is not None and inquiry.is_open
    page = render_template("editor/_progress.html", inquiry=inquiry)
    return page, {} if is_open else {"HX-Trigger": "answered"}


@blueprint.post("/<token>/cancel")
def cancel(token: str) -> ResponseReturnValue:
    inquiries.cancel(viewer(), token)
    return "", 204, {"HX-Trigger": "answered"}
