"""Runs: starting them, and reading their record and trace."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, Field
from sqlalchemy.orm import joinedload

from jobs.engine.outcome import Row
from jobs.imports.upload import Id
from jobs.rules.access import visible_rule, visible_run
from jobs.runs.cancel import cancel_queue, cancel_run
from jobs.runs.holds import delete_run
from jobs.runs.retention.dates import deletion_dates
from jobs.runs.start import apply_to_all_existing, retry, run_now
from models.follow_ups import follow_ups
from models.rules import Mode
from models.runs import Run, RunStatus, TraceRow
from webapp.access import rule_view_required, viewer
from webapp.api.base import endpoint
from webapp.api.lists import Filters, Listing, listing
from webapp.api.rules import RULE, Username

RUNS = "/rules_engine_v2/runs/"
RUN = f"{RUNS}<int:run_id>/"


class ConditionCounts(BaseModel):
    text: str
    held: int
    empty: int
    unreadable: int


class NodeTrace(BaseModel):
    order: int
    id: str
    type: str
    name: str
    status: str
    items_in: int
    items_out: dict[str, int]
    summary: dict[str, int]
    conditions: list[ConditionCounts]
    seconds: float
    error: str | None


class Cut(BaseModel):
    rule_id: int
    rule_name: str
    reason: str = Field(description="`depth`, or `chain` for a rule that has already run in this cascade.")


class RunReply(BaseModel):
    id: int
    rule: int | None
    rule_name: str
    kind: str = Field(description="`finding` or `asset`.")
    trigger: str
    triggered_by: Username
    owner: Username
    mode: Mode
    status: RunStatus
    error: str | None
    notice: str | None
    truncated: bool
    queued: datetime
    started: datetime | None
    finished: datetime | None
    depth: int
    source_run: int | None
    retry_of: int | None
    undoes_run: int | None
    retried_as: int | None = Field(description="The latest attempt at this failed run's input.")
    undone_by: int | None = Field(description="The run that undid this one.")
    cuts: list[Cut]
    items_changed: int
    items_left_alone: int
    would_change: int | None = Field(description="Set where the change guard stopped the run.")
    delete_on: date | None


class RunDetail(RunReply):
    rule_version: int
    nodes: list[NodeTrace]


class Started(BaseModel):
    run_id: int
    status: RunStatus = RunStatus.QUEUED


class Cancelled(BaseModel):
    cancelled: int


class RunFilters(Filters):
    rule: Id | None = None
    status: RunStatus | None = None
    source_run: Id | None = None
    trigger: str | None = None


def present_trace(rows: Iterable[TraceRow | Row], *, shows_all: bool) -> list[dict[str, Any]]:
    return [
        {name: getattr(row, name, None) for name in NodeTrace.model_fields}
        | {"id": row.node_id, "error": (shows_all and row.private_error) or row.error}
        for row in rows
    ]


def _present(runs: list[Run]) -> list[dict[str, Any]]:
    links = ("rule", "source_run", "retry_of", "undoes_run")
    plain = RunReply.model_fields.keys() - {*links, "delete_on", "retried_as", "undone_by"}
    delete_on = deletion_dates([run.id for run in runs])
    followed = follow_ups(run.id for run in runs)
    return [
        {name: getattr(run, name) for name in plain}
        | {name: getattr(run, f"{name}_id") for name in links}
        | {"error": run.error_for(viewer()), "delete_on": delete_on.get(run.id)}
        | {"retried_as": followed[run.id].retried_as, "undone_by": followed[run.id].undone_by}
        for run in runs
    ]


def _detail(run_id: int) -> dict[str, Any]:
    run = visible_run(viewer(), run_id)
    nodes = present_trace(run.trace, shows_all=run.shows_all_to(viewer()))
    return _present([run])[0] | {"rule_version": run.version.number, "nodes": nodes}


@endpoint("GET", RUNS, Listing[RunReply])
@rule_view_required
def list_runs(query: RunFilters) -> dict[str, Any]:
    """List runs, newest first"""
    return _listed(query)


@endpoint("GET", f"{RULE}runs/", Listing[RunReply])
def list_runs_of_rule(rule_id: int, query: RunFilters) -> dict[str, Any]:
    """List a rule's runs, newest first"""
    return _listed(query.model_copy(update={"rule": visible_rule(viewer(), rule_id).id}))


def _listed(query: RunFilters) -> dict[str, Any]:
    wanted = query.exactly(
        id=Run.id, rule=Run.rule_id, status=Run.status, source_run=Run.source_run_id, trigger=Run.trigger
    )
    runs = sa.select(Run).where(*wanted).options(joinedload(Run.triggered_by), joinedload(Run.owner))
    page = listing(runs.order_by(Run.id.desc()), query)
    return page | {"results": _present(page["results"])}


@endpoint("GET", RUN, RunDetail)
def read(run_id: int) -> dict[str, Any]:
    """Read a run with its trace"""
    return _detail(run_id)


@endpoint("DELETE", RUN, None, status=204)
def delete(run_id: int) -> None:
    """Delete a finished run; for superusers"""
    delete_run(viewer(), run_id)


@endpoint("POST", f"{RULE}run/", Started, status=202)
def run_rule(rule_id: int) -> Started:
    """Run Now"""
    return Started(run_id=run_now(viewer(), rule_id))


@endpoint("POST", f"{RULE}apply_to_all/", Started, status=202)
def apply_to_all(rule_id: int) -> Started:
    """Sweep an event rule's whole scope as one run"""
    return Started(run_id=apply_to_all_existing(viewer(), rule_id))


@endpoint("POST", f"{RULE}cancel_runs/", Cancelled)
def cancel_all(rule_id: int) -> Cancelled:
    """Cancel all of a rule's queued and running runs"""
    return Cancelled(cancelled=cancel_queue(viewer(), rule_id))


@endpoint("POST", f"{RUN}cancel/", RunDetail)
def cancel(run_id: int) -> dict[str, Any]:
    """Cancel a queued or running run"""
    cancel_run(viewer(), run_id)
    return _detail(run_id)


@endpoint("POST", f"{RUN}retry/", Started, status=202)
def retry_run(run_id: int) -> Started:
    """Run the rule again on a failed run's input"""
    return Started(run_id=retry(viewer(), run_id))


@endpoint("POST", f"{RUN}run_anyway/", Started, status=202)
def run_anyway(run_id: int) -> Started:
    """Retry a run that the change guard stopped, allowing as many changes as it counted"""
    return Started(run_id=retry(viewer(), run_id, ignore_guard=True))
