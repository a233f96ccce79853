"""A rule's page, which is its editor."""

import re
from urllib.parse import urlencode

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup, escape

from jobs.rules.access import visible_rule, visible_run
from jobs.rules.save import fields_of
from jobs.rules.versions import version_of
from jobs.runs.preview import previewed_as
from models.errors import Refused
from models.fields import FINDING, KINDS
from models.filters import in_scope
from models.items import count_items
from webapp.access import rule_edit_required, rule_view_required, viewer
from webapp.editor.actions import FIRST_SCOPE, perform
from webapp.editor.desk import Desk, Draft, View, decoded
from webapp.editor.page import open_draft, render_editor
from webapp.editor.panels import scope_kind
from webapp.lists import requested_scope
from webapp.runs.latest import last_run

blueprint = Blueprint("editor", __name__, url_prefix="/rules")


@blueprint.app_template_filter()
def coded(text: str) -> Markup:
    """A declaration's help, with what it quotes in backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


@blueprint.get("/new")
@rule_edit_required
def new() -> str:
    if copied := request.args.get("copy", type=int):
        original = fields_of(visible_rule(viewer(), max(copied, 0)))
        return open_draft(original | {"name": f"{original['name'][:190]} (copy)", "mode": "simulate"})
    kind = KINDS.get(request.args.get("kind", ""), FINDING)
    filters = {name: values for name, values in requested_scope().items() if name != "kind"}
    scope = filters if request.args else FIRST_SCOPE
    config = {"sweep_over": kind.plural.lower(), "scope": scope}
    graph = {"nodes": [{"id": "start", "type": "trigger.manual", "config": config}], "edges": []}
    return open_draft({"graph": graph}, touched=False)


@blueprint.get("/<int:rule_id>")
@rule_view_required
def show(rule_id: int) -> str:
    desk = Desk.for_rule(viewer(), visible_rule(viewer(), rule_id))
    latest = last_run(rule_id)
    desk.view.run_id, desk.view.panel = latest.id if latest else None, "result"
    if number := request.args.get("version", type=int):
        desk.load(Draft.of(fields_of(version_of(rule_id, number))))
    if request.args.get("node") in desk.sketch.nodes:
        desk.show(request.args["node"], None)
    return render_editor(desk)


@blueprint.post("/editor")
@rule_view_required
def act() -> ResponseReturnValue:
    desk = _desk()
    opened = desk.view.rule_id
    perform(desk, request.form)
    moved = (
        {} if desk.view.rule_id == opened else {"HX-Replace-Url": url_for(".show", rule_id=desk.view.rule_id)}
    )
    return render_editor(desk, "editor/_reply.html"), moved


@blueprint.post("/editor/count")
@rule_view_required
def count_scope() -> str:
    """Asked for apart, so that counting a million Findings never holds an action up."""
    desk = _desk()
    kind, node = scope_kind(desk), desk.sketch.node(desk.sketch.trigger_id)
    scope, user = (node.get("config") or {}).get("scope", {}), previewed_as(viewer(), desk.rule)
    try:
        total = count_items(kind, in_scope(kind, scope, user)) if isinstance(scope, dict) else None
    except Refused:
        total = None
    query = "" if total is None else urlencode(scope, doseq=True)
    return render_template("editor/_count.html", total=total, kind=kind, query=query, user=user)


@blueprint.get("/editor/runs/<int:run_id>")
def run_status(run_id: int) -> ResponseReturnValue:
    run = visible_run(viewer(), run_id)
    return render_template("editor/_run_status.html", run=run), {
        "HX-Trigger": "answered"
    } if run.is_finished else {}


def _desk() -> Desk:
    return Desk(viewer(), decoded(request.form["draft"], Draft), decoded(request.form["view"], View))
