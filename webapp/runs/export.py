"""A run as files: its record, trace and provenance, naming only the items that the user may see."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

import msgspec
import sqlalchemy as sa

from jobs.runs.outlook import titles_of
from models.columns import to_json
from models.database import db, end_read
from models.fields import KINDS
from models.follow_ups import FollowUp, follow_up_of
from models.provenance import Cause, Provenance, spelt_out
from models.runs import Run
from models.settings import current_settings
from models.sql import as_filter
from models.users import User
from models.visibility import may_see

RECORD = (
    *("id", "rule_id", "rule_name", "status", "trigger", "triggered_by", "mode", "kind"),
    *(
        "queued",
        "started",
        "finished",
        "items_changed",
        "items_left_alone",
        "depth",
        "source_run_id",
        "error",
    ),
)
FOLLOW_UP = ("undone_by", "retried_as")
TRACE = (
    "order",
    "node_id",
    "type",
    "name",
    "status",
    "items_in",
    "items_out",
    "summary",
    "conditions",
    "seconds",
)
_OF_ENTRY = ("kind", "item_id", "item", "node_id", "action")
_OF_CHANGE = ("before", "after", "truncated")
CHANGES = (*_OF_ENTRY, "field", *_OF_CHANGE, "undone_by")


def record_of(run: Run, user: User) -> dict[str, Any]:
    shown = {"triggered_by": run.triggered_by and run.triggered_by.username, "error": run.error_for(user)}
    return {name: shown[name] if name in shown else getattr(run, name) for name in RECORD}


def follow_up_record(followed: FollowUp) -> dict[str, int | None]:
    return {name: getattr(followed, name) for name in FOLLOW_UP}


def run_as_json(run_id: int, user_id: int) -> Iterator[str]:
    run, user = db.session.get_one(Run, run_id), db.session.get_one(User, user_id)
    record = record_of(run, user) | {
        **follow_up_record(follow_up_of(run)),
        "owner": run.owner and run.owner.username,
        "version": run.version.number,
        "graph": run.version.graph,
        "cuts": run.cuts,
        "notice": run.notice,
    }
    trace = [
        {name: getattr(row, name) for name in TRACE}
        | {"error": (run.shows_all_to(user) and row.private_error) or row.error}
        for row in run.trace
    ]
    yield f'{{"run":{to_json(record)},\n"trace":{to_json(trace)},\n"provenance":['
    for number, entries in enumerate(_provenance(run_id, user)):
        yield ("," if number else "") + ",".join(f"\n{to_json(entry)}" for entry in entries)
    yield "\n]}\n"


def changes_as_rows(run_id: int, user_id: int) -> Iterator[list[Any]]:
    of_entry, of_change = itemgetter(*_OF_ENTRY), itemgetter(*_OF_CHANGE)
    undone_by = follow_up_of(db.session.get_one(Run, run_id)).undone_by
    for entries in _provenance(run_id, db.session.get_one(User, user_id)):
        for entry in entries:
            for field, change in entry["changes"].items():
                yield [*of_entry(entry), field, *of_change(change), undone_by]


def _provenance(run_id: int, user: User) -> Iterator[list[dict[str, Any]]]:
    causes = sa.select(Cause.id, Cause.kind, Cause.node_id, Cause.created).where(Cause.run_id == run_id)
    # Most entries are alike.
    changes_in = lru_cache(maxsize=4096)(lambda text: spelt_out(msgspec.json.decode(text)))
    for cause_id, kind_name, node_id, created in db.session.execute(causes.order_by(Cause.id)).all():
        kind = KINDS[kind_name]
        for rows in _entries_of(cause_id):
            # Not by a join, for which PostgreSQL would read the items from the first again for each chunk.
            names = titles_of(kind, {row[0] for row in rows}, as_filter(may_see(user, kind.asset_id)))
            end_read()
            if names:
                yield [
                    {"kind": kind_name, "item_id": item_id, "item": names[item_id], "node_id": node_id}
                    | {"created": created, "action": action, "changes": changes_in(changes)}
                    | {"detail": detail, "delivery_id": delivery_id}
                    for item_id, _, action, changes, detail, delivery_id in rows
                    if item_id in names
                ]


def _entries_of(cause_id: int) -> Iterator[Sequence[Any]]:
    key, changes = (Provenance.item_id, Provenance.id), sa.cast(Provenance.stored_changes, sa.Text)
    query = (
        sa.select(*key, Provenance.action, changes, Provenance.detail, Provenance.delivery_id)
        .where(Provenance.cause_id == cause_id)
        .order_by(*key)
        .limit(current_settings().chunk_size)
    )
    last: tuple[int, ...] = (0, 0)
    while rows := db.session.connection().execute(query.where(sa.tuple_(*key) > last)).all():
        last = rows[-1][:2]
        yield rows
