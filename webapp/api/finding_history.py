"""A Finding's notes and provenance."""

from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import BaseModel, Field, StringConstraints

from models import findings
from models.change_sets import ChangeSet
from models.changes import edit_one, edits
from models.database import db, write
from models.fields import FINDING, Kind
from models.follow_ups import change_sets_by_id
from models.items import visible_item
from models.provenance import Action, Provenance, timeline
from webapp.access import viewer
from webapp.api.base import endpoint
from webapp.api.lists import Listing, Paging, listing


class NewNote(BaseModel):
    entry: Annotated[str, StringConstraints(pattern=r"[^\s\x00\x1c-\x1f]")]


class Author(BaseModel):
    username: str


class Note(BaseModel):
    id: int
    entry: str
    date: datetime
    author: Author


class Notes(Listing[Note]):
    """DefectDojo gives the page under `notes`, so it is there too."""

    notes: list[Note]


class Change(BaseModel):
    before: Any
    after: Any
    truncated: bool


class ProvenanceEntry(BaseModel):
    id: int
    action: Action
    created: datetime
    rule: int | None
    rule_name: str | None
    run: int | None
    change_set: int | None = Field(description="Shared by all entries of one run, edit or import.")
    undone_by: int | None = Field(description="The run that undid that change set.")
    node_id: str | None
    user: str | None
    import_id: int | None
    delivery: int | None
    changes: dict[str, Change]


def _notes_of(finding_id: int) -> sa.Select[findings.Note]:
    return (
        sa.select(findings.Note)
        .where(findings.Note.finding_id == finding_id)
        .order_by(findings.Note.id.desc())
    )


def _note(note: findings.Note) -> dict[str, Any]:
    return {"id": note.id, "entry": note.text, "date": note.created, "author": {"username": note.author}}


def provenance_listing(kind: Kind, item_id: int, paging: Paging) -> dict[str, Any]:
    page = listing(timeline(kind.name, item_id), paging)
    change_sets = change_sets_by_id(entry.cause.change_set_id for entry in page["results"])
    entries = [_entry(entry, change_sets.get(entry.cause.change_set_id)) for entry in page["results"]]
    return page | {"results": entries}


def _entry(entry: Provenance, change_set: ChangeSet | None) -> dict[str, Any]:
    cause = entry.cause
    return {
        "id": entry.id,
        "action": entry.action,
        "created": cause.created,
        "rule": cause.rule_id,
        "rule_name": cause.rule_name,
        "run": cause.run_id,
        "change_set": cause.change_set_id,
        "undone_by": change_set and change_set.undo_run_id,
        "node_id": cause.node_id,
        "user": cause.username,
        "import_id": cause.import_id,
        "delivery": entry.delivery_id,
        "changes": entry.changes,
    }


@endpoint("GET", "/findings/<int:finding_id>/notes/", Notes)
def list_notes(finding_id: int, query: Paging) -> dict[str, Any]:
    """List a Finding's notes, newest first"""
    visible_item(FINDING, viewer(), finding_id)
    page = listing(_notes_of(finding_id), query, _note)
    return page | {"notes": page["results"]}


@endpoint("POST", "/findings/<int:finding_id>/notes/", Note, status=201)
def add_note(finding_id: int, json: NewNote) -> dict[str, Any]:
    """Add a note to a Finding"""
    with write():
        edit_one(viewer(), FINDING, finding_id, edits.add_note(json.entry))
        return _note(db.session.scalars(_notes_of(finding_id).limit(1)).one())


@endpoint("GET", "/findings/<int:finding_id>/provenance/", Listing[ProvenanceEntry])
def list_provenance(finding_id: int, query: Paging) -> dict[str, Any]:
    """List what changed a Finding, newest first"""
    visible_item(FINDING, viewer(), finding_id)
    return provenance_listing(FINDING, finding_id, query)
