"""Draws the editor: the whole page, or the parts of it that an action may have changed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from flask import render_template

from jobs.engine.node import Lookups
from jobs.engine.outcome import Row
from jobs.nodes import Graph
from jobs.nodes.event_triggers import OnEvent
from jobs.rules.health import blocked_reason
from jobs.runs import inquiries
from jobs.runs.preview import LARGEST_LIMIT, Preview, previewed_as
from models.columns import to_json
from models.database import db
from models.fields import KINDS
from models.rules import Mode
from models.runs import Run, TraceRow
from webapp.access import viewer
from webapp.editor import panels
from webapp.editor.desk import Desk, Draft, View
from webapp.editor.problems import plainly
from webapp.items.timeline import field_changes
from webapp.ui.drawing import Drawing, draw

_IN_A_PREVIEW = {"changed": "would_change"}


def open_draft(fields: dict[str, Any], *, touched: bool = True) -> str:
    """Shows a rule that has not been saved. It is disabled, and in Simulate unless it says otherwise."""
    view = View(mode=Mode(fields.get("mode", Mode.SIMULATE)), touched=touched)
    return render_editor(Desk(viewer(), Draft.of(fields), view))


def render_editor(desk: Desk, template: str = "editor/page.html") -> str:
    view, graph, lookups = desk.view, Graph(desk.draft.graph), Lookups()
    problems: dict[str | None, list[str]] = defaultdict(list)
    for problem in graph.problems + graph.missing(lookups, desk.rule.owner if desk.rule else desk.user):
        problems[problem.node_id].append(problem.cause)

    inquiry = inquiries.look_up(desk.user, view.preview, Preview) if view.preview else None
    previewed = desk.previewed or (inquiry and inquiry.answer)
    run = None if previewed or inquiry else _run_of(desk)
    has_run_trace = run is not None and run.version.graph == desk.draft.graph
    trace = previewed.trace if previewed else run.trace if run and has_run_trace else []
    if view.panel == "result" and not (previewed or inquiry or run or _takes_payload(desk)):
        view.panel = "node"

    panel: dict[str, Any] = {}
    if view.panel == "node":
        panel = panels.node_panel(desk, graph, problems[view.node])
    elif view.panel == "add":
        panel = panels.add_panel(desk, graph)
    return render_template(
        template,
        desk=desk,
        rule=desk.rule,
        draft=desk.draft,
        view=view,
        state={"draft": to_json(desk.draft), "view": to_json(view)},
        graph=graph,
        drawing=_drawing(desk, graph, trace, problems, is_preview=bool(previewed)),
        problems=problems,
        used_outputs={link[:2] for link in desk.sketch.links},
        blocked=desk.rule and blocked_reason(desk.rule, lookups),
        trigger_type=desk.trigger_type,
        is_event_rule=isinstance(graph.trigger, OnEvent),
        runs_as=previewed_as(desk.user, desk.rule),
        inquiry=inquiry,
        previewed=previewed,
        largest_limit=LARGEST_LIMIT,
        run=run,
        trace=trace,
        kinds=KINDS,
        field_changes=field_changes,
        **panels.rule_settings(desk),
        **panel,
    )


def _takes_payload(desk: Desk) -> bool:
    return getattr(desk.trigger_type, "gives_entries", False)


def _run_of(desk: Desk) -> Run | None:
    run_id = desk.view.run_id
    run = db.session.get(Run, run_id) if run_id else None
    return run if run and desk.rule and run.rule_id == desk.rule.id else None


def _drawing(
    desk: Desk,
    graph: Graph,
    trace: Sequence[Row | TraceRow],
    problems: dict[str | None, list[str]],
    *,
    is_preview: bool,
) -> Drawing:
    drawing = draw(graph, trace)
    for node in drawing.nodes:
        if is_preview:
            node.counters = {_IN_A_PREVIEW.get(name, name): items for name, items in node.counters.items()}
        node.problems = [plainly(graph.nodes[node.id].declared, cause) for cause in problems[node.id]]
        node.selected = node.id == desk.view.node and desk.view.panel in ("node", "add")
        node.link = {"data-act": to_json({"do": "select", "node": node.id})}
        node.outputs = {name: node.outputs.get(name) for name in desk.sketch.outputs(node.id)}
    return drawing
