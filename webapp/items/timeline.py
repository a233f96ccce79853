"""A page of an item's timeline, with all that its entries refer to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from jobs.runs.undo.targets import may_undo_edit
from models.change_sets import ChangeSet
from models.changes.records import HANDED_BACK, NOTE
from models.database import db
from models.deliveries import Delivery
from models.fields import Field, FieldType, Kind
from models.follow_ups import FollowUp, change_sets_by_id, undo_of
from models.paging import page_of
from models.provenance import Provenance, timeline
from webapp.access import viewer
from webapp.ui.formats import words

PAGE_SIZE = 30


class FieldChange(NamedTuple):
    label: str
    type: FieldType
    before: Any
    after: Any
    truncated: bool


@dataclass(frozen=True)
class Timeline:
    kind: Kind
    item_id: int
    entries: Sequence[Provenance]
    next: str | None
    changes: dict[int, list[FieldChange]]
    deliveries: dict[int, Delivery]
    # Both by the id of an entry's change set: what undid it, and the edits that the viewer may undo.
    followed: dict[int | None, FollowUp]
    undoable: dict[int | None, ChangeSet]


def timeline_of(kind: Kind, item_id: int, after: str | None = None) -> Timeline:
    """The caller has checked that the item is visible."""
    page = page_of(timeline(kind.name, item_id), Provenance.id, after=after, size=PAGE_SIZE)
    names = {name: _names(field, page.rows) for name, field in kind.fields.items() if field.named_by}
    changes = {entry.id: field_changes(kind, entry.changes, names) for entry in page.rows}
    sent = [entry.delivery_id for entry in page.rows if entry.delivery_id]
    deliveries = db.session.scalars(sa.select(Delivery).where(Delivery.id.in_(sent))).all() if sent else []
    change_sets = change_sets_by_id(entry.cause.change_set_id for entry in page.rows)
    return Timeline(
        kind,
        item_id,
        page.rows,
        page.next,
        changes,
        {each.id: each for each in deliveries},
        {key: FollowUp(undo_of(each)) for key, each in change_sets.items()},
        {
            key: each
            for key, each in change_sets.items()
            if may_undo_edit(viewer(), each) and not each.is_undone
        },
    )


def field_changes(
    kind: Kind, changes: dict[str, dict[str, Any]], names: dict[str, dict[int, str]]
) -> list[FieldChange]:
    shown = []
    for name, change in changes.items():
        if name in (NOTE, HANDED_BACK):
            continue
        field = kind.fields.get(name)
        before, after = change["before"], change["after"]
        label, field_type = (field.label, field.type) if field else (words(name), FieldType.TEXT)
        if name in names:
            before, after = (names[name].get(value, value) for value in (before, after))
        shown.append(FieldChange(label, field_type, before, after, change["truncated"]))
    return shown


def _names(field: Field, entries: Sequence[Provenance]) -> dict[int, str]:
    ids = {id for entry in entries for id in entry.stored_changes.get(field.name, [])[:2] if id}
    if not ids or field.named_by is None:
        return {}
    name: Any = field.named_by
    return dict(db.session.execute(sa.select(name.class_.id, name).where(name.class_.id.in_(ids))).all())
