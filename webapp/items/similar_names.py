"""Asks before a page creates an Asset with almost the name of another."""

from flask import render_template, request

from models.errors import Conflict
from models.similar_names import similar_assets
from webapp.access import viewer


def question_about(name: str, template: str) -> tuple[str, int] | None:
    """The reply that asks, unless the form's `new_asset` says that this very name is meant."""
    if request.form.get("new_asset") == name or not (similar := similar_assets(viewer(), name)):
        return None
    return render_template(template, name=name, similar=similar), Conflict.status
