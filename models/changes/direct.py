"""Changes made at once, outside any run: by a person, or by upkeep."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sa

from models.assets import Asset, Organization, SlaConfiguration
from models.changes.door import Door, lock_assets, open_door, outdate_plans
from models.changes.edits import Edit, follow_sla, set_fields
from models.changes.records import Actor
from models.changes.sharing import edit_problems
from models.changes.steps import Confirmed
from models.columns import Frozen
from models.database import db, lock_name, write
from models.errors import Conflict, Forbidden, Refused
from models.fields import ASSET, FINDING, Kind
from models.findings import Finding
from models.items import count_items, counted_items, visible_fields
from models.sql import Clause, among, as_filter
from models.users import User
from models.visibility import may_edit, may_edit_organization, may_see


class BulkResult(NamedTuple):
    changed: int
    unchanged: int
    not_permitted: int
    # For Undo. None if nothing changed.
    change_set_id: int | None


def edit_as(actor: Actor, kind: Kind, where: Clause, edit: Edit) -> int:
    """Edits all that `where` matches, with no check of rights, and returns how many changed."""
    with _open_for(actor, kind, where) as (door, locked):
        return _edit(door, kind, locked, edit)


@contextmanager
def _open_for(actor: Actor, kind: Kind, where: Clause) -> Iterator[tuple[Door, Clause]]:
    """Also gives `where` within the Assets that it has locked, since only there can nothing come to match."""
    with write() as session:
        asset_ids = session.scalars(sa.select(kind.asset_id).where(where).distinct()).all()
        with open_door(actor, asset_ids) as door:
            yield door, where & among(kind.asset_id, asset_ids)


def _edit(door: Door, kind: Kind, where: Clause, edit: Edit) -> int:
    if kind is FINDING and door.actor.by == "user":
        return edit_problems(door, where, edit)
    return door.edit(kind, where, edit)


def editable_by(user: User, kind: Kind, where: Clause) -> Clause:
    return where & as_filter(may_edit(user, kind.asset_id))


def edit_by_hand(user: User, kind: Kind, where: Clause, edit: Edit, counted: str | None = None) -> BulkResult:
    """`counted` is the token of the editable items that a dialog asked about."""
    with _open_for(Actor.person(user), kind, editable_by(user, kind, where)) as (door, editable):
        permitted = counted_items(kind, editable)
        if counted is not None:
            permitted.confirm(counted)
        visible = permitted.amount
        if not user.is_superuser:
            visible = count_items(kind, where & as_filter(may_see(user, kind.asset_id)))
        changed = _edit(door, kind, editable, edit)
        if edit.asks:
            door.change_set.alike(kind, permitted.ids, Confirmed(edit.asks))
        if changed:
            door.change_set.details |= {"kind": kind.name, "items": changed}
    unchanged, change_set_id = max(0, permitted.amount - changed), door.change_set.id if changed else None
    return BulkResult(changed, unchanged, visible - permitted.amount, change_set_id)


def edit_one(user: User, kind: Kind, item_id: int, edit: Edit) -> bool:
    """Returns whether it changed anything."""
    visible_fields(kind, user, item_id, ())
    try:
        result = edit_by_hand(user, kind, kind.model.id == item_id, edit)
    except sa.exc.IntegrityError:
        if kind is ASSET and "name" in edit.reads:
            raise Conflict("Another Asset already has that name.", "name") from None
        raise
    if result.not_permitted:
        raise Forbidden(f"You may see this {kind.label} but not edit it.")
    return bool(result.changed)


def checked_fields(user: User, kind: Kind, given: Mapping[str, Any]) -> Edit:
    """`set_fields` for a person: also checks that what the values refer to exists and is theirs to use."""
    edit = set_fields(kind, given)
    values = {name: kind.fields[name].parse(raw) for name, raw in given.items()}
    usable: dict[str, tuple[Any, Clause, str]] = {
        "assignee": (User.username, User.is_active.is_(True), "an active user"),
        "organization_id": (
            Organization.id,
            may_edit_organization(user),
            "an Organization that you may write to",
        ),
        "sla_configuration_id": (SlaConfiguration.id, sa.true(), "an SLA configuration"),
    }
    for name, (column, allowed, expected) in usable.items():
        if values.get(name) is not None and not db.session.scalar(
            sa.select(column).where(column == values[name], allowed)
        ):
            raise Refused(f'"{values[name]}" is not {expected}.', name)
    return edit


def create_asset(actor: Actor, given: Mapping[str, Any]) -> int:
    """From editable fields as a user gave them; `name` and `organization_id` are needed."""
    values = set_fields(ASSET, {"name": None, "organization_id": None, **given}).values({})
    with open_door(actor, []) as door:
        lock_name(f"asset {values['name']}")
        if count_items(ASSET, Asset.name == values["name"]):
            raise Conflict("Another Asset already has that name.", "name")
        return door.create(ASSET, [values])[0]


def set_sla_days(user: User, configuration_id: int, days: Mapping[str, int]) -> int:
    """Changes a configuration, and with it the SLA dates of its Assets' Findings. Returns how many moved."""
    following = Asset.sla_configuration_id == configuration_id
    with write() as session:
        # All of them, since any Asset might be joining the configuration just now.
        lock_assets(sa.true())
        session.get_one(SlaConfiguration, configuration_id).days = Frozen(days)
        outdate_plans(following)
        of_assets = Finding.asset_id.in_(sa.select(Asset.id).where(following).correlate(None))
        return edit_as(Actor.person(user), FINDING, of_assets, follow_sla())
