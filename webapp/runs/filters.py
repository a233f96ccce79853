"""The filters of the Runs list. Days are UTC days."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from jobs.runs.retention.dates import deleted_from, deleted_until, kept_by_deliveries
from jobs.runs.retention.windows import windows_in_force
from models.fields import FieldType
from models.filters import Filter, Scope
from models.rules import Rule
from models.runs import Run, RunStatus
from models.sql import Clause, distinct_values
from models.users import User
from webapp.lists import day_filters, matching_filters


def _flag(name: str, label: str, holds: Callable[[], Clause]) -> Filter:
    return Filter(
        name,
        label,
        FieldType.BOOL,
        lambda wanted: sa.or_(*(holds() if each else ~holds() for each in set(wanted))),
    )


def _triggers() -> sa.Select[Any, Any]:
    names = distinct_values(Run.trigger)
    return names.add_columns(names.selected_columns[0].label("label"))


_FILTERS = [
    Filter(
        "rule", "Rule", FieldType.INTEGER, Run.rule_id.in_, options=lambda _: sa.select(Rule.id, Rule.name)
    ),
    Filter("status", "Status", FieldType.CHOICE, Run.status.in_, tuple(status.value for status in RunStatus)),
    Filter(
        "trigger",
        "Trigger",
        FieldType.TEXT,
        Run.trigger.in_,
        options=lambda _: _triggers(),
    ),
    Filter(
        "triggered_by",
        "Triggered by",
        FieldType.TEXT,
        lambda names: Run.triggered_by_id.in_(sa.select(User.id).where(User.username.in_(names))),
        options=lambda _: sa.select(User.username, User.username.label("label")),
    ),
    _flag("changed", "Changed something", lambda: Run.items_changed > 0),
    *day_filters("date", "Queued", Run.queued),
    *day_filters("finished", "Finished", Run.finished),
    _flag("held", "On hold", lambda: Run.hold_reason.is_not(None)),
    _flag("kept_by_deliveries", "Kept longer by deliveries", lambda: kept_by_deliveries(windows_in_force())),
    Filter("deleted_from", "To be deleted from (UTC)", FieldType.DATE, lambda days: deleted_from(min(days))),
    Filter("deleted_to", "To be deleted until (UTC)", FieldType.DATE, lambda days: deleted_until(max(days))),
    Filter("source_run", "Source run", FieldType.INTEGER, Run.source_run_id.in_),
    Filter("import", "Woken by import", FieldType.INTEGER, Run.import_id.in_),
    Filter("id", "Id", FieldType.INTEGER, Run.id.in_),
]
RUN_FILTERS = {declared.name: declared for declared in _FILTERS}
PINNED = ("rule", "status", "trigger", "triggered_by", "changed")


def matching_runs(scope: Scope) -> Clause:
    return matching_filters("Runs", RUN_FILTERS, scope)
