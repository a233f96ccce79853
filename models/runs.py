"""Runs and their traces."""

from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, aliased, mapped_column, relationship

from models.bulk import table_of
from models.columns import JsonTuple
from models.database import NEVER_REUSE_IDS, Base, db, wake
from models.rules import Rule, RuleVersion
from models.sql import Column
from models.times import utc_now
from models.users import User

MAX_DEPTH = 3
MANUAL = "manual"
SCHEDULE = "schedule"
UNDO = "undo"
# Stands for a rule's id in the queue of the undos that have no rule, such as an import's.
NO_RULE = 0


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCESS = "success"
    ERROR = "error"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"


UNFINISHED = (RunStatus.QUEUED, RunStatus.RUNNING)
_IS_HELD = sa.text("hold_reason IS NOT NULL")
_IS_RUNNING = sa.text("status = 'running'")


def _link_to_run() -> Mapped[int | None]:
    return mapped_column(sa.ForeignKey("runs.id", ondelete="SET NULL"), index=True)


class Run(Base):
    __tablename__ = "runs"
    __table_args__ = (
        sa.Index(
            "one_running_run_per_rule",
            "rule_id",
            unique=True,
            sqlite_where=_IS_RUNNING,
            postgresql_where=_IS_RUNNING,
        ),
        sa.Index("held_runs", "id", sqlite_where=_IS_HELD, postgresql_where=_IS_HELD),
        # Covers the charts and metrics over time.
        sa.Index(None, "finished", "status", "items_changed"),
        # What the list filters and sorts by.
        *(
            sa.Index(None, name, "id")
            for name in ("rule_id", "rule_name", "status", "trigger", "items_changed", "items_left_alone")
        ),
        sa.Index(None, "status", "rule_id", "id"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    rule_id: Mapped[int | None] = mapped_column(sa.ForeignKey("rules.id", ondelete="SET NULL"))
    status: Mapped[str] = mapped_column(default=RunStatus.QUEUED)
    # `manual`, `schedule`, `undo`, or an event such as `finding.created`.
    trigger: Mapped[str]
    triggered_by_id: Mapped[int | None] = mapped_column(sa.ForeignKey("users.id"))

    # The rule as it was when the run was queued, and from its start as it was then.
    version_id: Mapped[int] = mapped_column(sa.ForeignKey("rule_versions.id"), index=True)
    owner_id: Mapped[int | None] = mapped_column(sa.ForeignKey("users.id"))
    mode: Mapped[str]
    kind: Mapped[str]
    rule_name: Mapped[str]

    queued: Mapped[datetime] = mapped_column(default=utc_now)
    started: Mapped[datetime | None]
    finished: Mapped[datetime | None]
    items_changed: Mapped[int] = mapped_column(default=0)
    items_left_alone: Mapped[int] = mapped_column(default=0)

    depth: Mapped[int] = mapped_column(default=0)
    source_run_id: Mapped[int | None] = _link_to_run()
    retry_of_id: Mapped[int | None] = _link_to_run()
    undoes_run_id: Mapped[int | None] = _link_to_run()
    # The record of what it changed, and for an undo the record that it takes back.
    change_set_id: Mapped[int | None] = mapped_column(index=True)
    undoes_change_set_id: Mapped[int | None] = mapped_column(index=True)
    # The change set that woke it, and the import if it was one's.
    woken_by_id: Mapped[int | None] = mapped_column(index=True)
    import_id: Mapped[int | None] = mapped_column(index=True)
    # The rules whose changes led here.
    chain: Mapped[tuple[int, ...]] = mapped_column(JsonTuple, default=())
    # Rules that this run's changes would have woken: {rule_id, rule_name, reason: `depth` or `chain`}.
    cuts: Mapped[list[dict[str, Any]]] = mapped_column(sa.JSON, default=list)

    # Set by Run Now, and kept by a retry of it: such a run also starts on a disabled rule.
    by_hand: Mapped[bool] = mapped_column(default=False)
    ignore_guard: Mapped[bool] = mapped_column(default=False)
    # How many items it would have changed, where the change guard stopped it.
    would_change: Mapped[int | None]
    # A replay that stopped at its cap.
    truncated: Mapped[bool] = mapped_column(default=False)
    # A sentence about the input, such as why there was nothing to work on.
    notice: Mapped[str | None]

    # Why it failed, was skipped or was cancelled. Show it with `error_for`.
    error: Mapped[str | None]
    private_error: Mapped[str | None]
    error_item_id: Mapped[int | None]

    # Identifies the process that claimed it, for recovery.
    worker: Mapped[str | None]
    # Queued by recovery in place of a lost run, and so not queued again.
    requeued: Mapped[bool] = mapped_column(default=False)
    hold_reason: Mapped[str | None]
    held_by: Mapped[str | None]
    held_at: Mapped[datetime | None]

    # The filters that a sweep covered. Other runs list their items in `run_items`.
    scope: Mapped[dict[str, Any] | None] = mapped_column(sa.JSON(none_as_null=True), deferred=True)
    # What the trigger is to work on.
    input: Mapped[dict[str, Any]] = mapped_column(sa.JSON, default=dict, deferred=True)

    rule: Mapped[Rule | None] = relationship()
    version: Mapped[RuleVersion] = relationship()
    triggered_by: Mapped[User | None] = relationship(foreign_keys=[triggered_by_id])
    owner: Mapped[User | None] = relationship(foreign_keys=[owner_id])
    trace: Mapped[list["TraceRow"]] = relationship(order_by="TraceRow.order", viewonly=True)

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    def shows_all_to(self, user: User) -> bool:
        """Text that quotes an item is for the user the run ran as, and superusers."""
        return user.is_superuser or user.id == self.owner_id

    def error_for(self, user: User) -> str | None:
        return (self.shows_all_to(user) and self.private_error) or self.error


class TraceRow(Base):
    __tablename__ = "trace_rows"

    run_id: Mapped[int] = mapped_column(sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)
    order: Mapped[int] = mapped_column(primary_key=True)
    node_id: Mapped[str]
    type: Mapped[str]
    name: Mapped[str]
    # `success`, `error` or `not_run`.
    status: Mapped[str]
    items_in: Mapped[int]
    items_out: Mapped[dict[str, int]] = mapped_column(sa.JSON)
    summary: Mapped[dict[str, int]] = mapped_column(sa.JSON)
    # For each condition of an If / Filter: {text, held, empty, unreadable}.
    conditions: Mapped[list[dict[str, Any]]] = mapped_column(sa.JSON)
    seconds: Mapped[float]
    error: Mapped[str | None]
    private_error: Mapped[str | None]


class RunItem(Base):
    """An item that entered a run that was not a sweep."""

    __tablename__ = "run_items"
    __table_args__ = ({"sqlite_with_rowid": False},)

    run_id: Mapped[int] = mapped_column(sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)
    item_id: Mapped[int] = mapped_column(primary_key=True)


class Retry(Base):
    """A further attempt at a failed run's input. It outlives both runs, or the work could be done twice."""

    __tablename__ = "retries"

    run_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    first_run_id: Mapped[int] = mapped_column(index=True)
    has_succeeded: Mapped[bool] = mapped_column(default=False)


def first_attempt(run_id: Column | int) -> sa.ColumnElement[int]:
    own = aliased(Retry)
    first = sa.select(own.first_run_id).where(own.run_id == run_id).correlate_except(own)
    return sa.func.coalesce(first.scalar_subquery(), run_id)


def rule_as_it_stands(rule: Rule) -> dict[str, Any]:
    """The columns of a run that are copied from its rule."""
    version = sa.select(RuleVersion.id).where(
        RuleVersion.rule_id == rule.id, RuleVersion.number == rule.version
    )
    return {
        "version_id": version.scalar_subquery(),
        "owner_id": rule.owner_id,
        "mode": rule.mode,
        "kind": rule.kind,
        "rule_name": rule.name,
    }


def queue_run(rule: Rule | None, trigger: str, **columns: Any) -> int:
    """Adds a waiting run to the current writing transaction, and returns its id."""
    of_rule = {**rule_as_it_stands(rule), "rule_id": rule.id} if rule else {}
    values = {**of_rule, "trigger": trigger, **columns}
    run_id = db.session.execute(sa.insert(table_of(Run)).values(values).returning(Run.id)).scalar_one()
    wake("runs", rule.id if rule else NO_RULE)
    return run_id


def move_run(run_id: int, expected: RunStatus, status: RunStatus, **columns: Any) -> bool:
    """Changes the status only if it is the one expected, which makes every step safe to repeat."""
    if status not in UNFINISHED:
        columns.setdefault("finished", utc_now())
    runs, session = table_of(Run), db.session()
    session.flush()
    move = (
        sa.update(runs).where(runs.c.id == run_id, runs.c.status == expected).values(status=status, **columns)
    )
    moved = session.connection().execute(move).rowcount == 1
    if moved and status == RunStatus.SUCCESS:
        session.execute(sa.update(Retry).where(Retry.run_id == run_id).values(has_succeeded=True))
    if loaded := session.identity_map.get(session.identity_key(Run, run_id)):
        session.expire(loaded)
    return moved
