"""Preview, Undo and a rule's export."""

from typing import Any

from pydantic import BaseModel, Field

from jobs.imports.upload import Id
from jobs.rules.access import visible_rule
from jobs.rules.portable import export_rule
from jobs.rules.schedule import StoredSchedule
from jobs.runs.preview import LARGEST_LIMIT, USUAL_LIMIT, preview
from jobs.runs.undo.start import undo, undo_runs
from models.rules import Mode
from models.runs import RunStatus
from webapp.access import viewer
from webapp.api.base import endpoint
from webapp.api.rules import RULE, RULES, GraphRequest
from webapp.api.runs import RUN, NodeTrace, Started, present_trace


class PreviewRequest(GraphRequest):
    limit: int = Field(USUAL_LIMIT, ge=1, le=LARGEST_LIMIT)
    rule: Id | None = Field(None, description="The saved rule that the graph is for, if there is one.")
    payload: Any = Field(None, description="For a webhook rule, in place of the receiver's sample.")


class WouldChange(BaseModel):
    id: int
    title: str
    changes: dict[str, dict[str, Any]] = Field(description="`{field: {before, after, truncated}}`")
    notes: list[str]
    nodes: list[str]


class PreviewReply(BaseModel):
    id: None = Field(None, description="A preview records no run.")
    rule: int | None
    kind: str
    trigger: str = "preview"
    mode: Mode = Mode.SIMULATE
    status: RunStatus
    error: str | None
    notice: str | None
    items_changed: int
    items_left_alone: int
    nodes: list[NodeTrace]
    scope_total: int
    preview_limit: int
    truncated: bool
    changes: list[WouldChange]
    message_total: int
    messages: list[dict[str, Any]]


class RuleFile(BaseModel):
    name: str
    description: str
    mode: Mode
    schedule: StoredSchedule | None
    change_guard: int | None
    alert_connection: str | None
    graph: dict[str, Any]


@endpoint("POST", f"{RULES}preview/", PreviewReply)
def preview_graph(json: PreviewRequest) -> dict[str, Any]:
    """See what a graph would do, changing and sending nothing"""
    given = {} if json.payload is None else {"payload": json.payload}
    seen = preview(viewer(), json.graph, json.rule, given=given, limit=json.limit)
    same = (
        "kind",
        "error",
        "notice",
        "items_left_alone",
        "scope_total",
        "truncated",
        "message_total",
        "messages",
    )
    return {name: getattr(seen, name) for name in same} | {
        "rule": json.rule,
        "status": RunStatus.ERROR if seen.error else RunStatus.SUCCESS,
        "items_changed": seen.outlook.items_changed,
        "nodes": present_trace(seen.trace, shows_all=True),
        "preview_limit": json.limit,
        "changes": [
            {name: getattr(item, name) for name in WouldChange.model_fields}
            | {"notes": [added for _, added in item.notes]}
            for item in seen.outlook.sample
        ],
    }


@endpoint("GET", f"{RULE}export/", RuleFile)
def export(rule_id: int) -> dict[str, Any]:
    """Export a rule, with no secrets and no database ids"""
    return export_rule(viewer(), visible_rule(viewer(), rule_id))


@endpoint("POST", f"{RUN}undo/", Started, status=202)
def undo_run(run_id: int) -> Started:
    """Put back what a run changed, as a new run"""
    return Started(run_id=undo_runs(viewer(), [run_id]))


@endpoint("POST", "/change_sets/<int:change_set_id>/undo/", Started, status=202)
def undo_change_set(change_set_id: int) -> Started:
    """Take back the edit, run or import that a provenance entry names in `change_set`, as a new run"""
    return Started(run_id=undo(viewer(), [change_set_id]))
