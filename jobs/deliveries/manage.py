"""What people do with deliveries: look at, replay, delete and call off."""

from collections.abc import Iterable, Iterator, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import undefer

from jobs.batches import batches
from models.audit import audit
from models.connections import Connection
from models.database import db, end_read, lock_name, wake, write
from models.deliveries import REPLAYABLE, UNFINISHED, Delivery, DeliveryStatus, count_as_told
from models.errors import Conflict, Counted, Forbidden, NotFound
from models.rules import Mode, Rule
from models.runs import Run
from models.sql import Clause, among
from models.tickets import TICKETS_LOCK, Ticket, is_in_hand
from models.times import utc_now
from models.users import User

_BATCH = 500
_IS_HELD = sa.exists().where(Run.id == Delivery.run_id, Run.hold_reason.is_not(None))


def get_delivery(delivery_id: int) -> Delivery:
    if delivery := db.session.get(Delivery, delivery_id):
        return delivery
    raise NotFound("There is no such delivery.")


def _may_replay(user: User) -> Clause:
    """Replaying sends what the run's owner could see, so it is not for whoever owns the rule now."""
    if user.is_superuser:
        return sa.true()
    return Delivery.owner_id == user.id if user.rule_edit else sa.false()


def _may_delete(user: User) -> Clause:
    if user.is_superuser:
        return sa.true()
    owned = Delivery.rule_id.in_(sa.select(Rule.id).where(Rule.owner_id == user.id))
    return owned & (Delivery.mode == Mode.SIMULATE) if user.rule_edit else sa.false()


def replayable_by(user: User) -> Clause:
    return _may_replay(user) & Delivery.status.in_(REPLAYABLE)


def deletable_by(user: User) -> Clause:
    return _may_delete(user) & ~_IS_HELD & (Delivery.status != DeliveryStatus.DISPATCHED)


def count_replayable(user: User, where: Clause) -> Counted:
    return _count(where & replayable_by(user))


def count_deletable(user: User, where: Clause) -> Counted:
    return _count(where & deletable_by(user))


def _count(where: Clause) -> Counted:
    return Counted(db.session.scalars(sa.select(Delivery.id).where(where)), "delivery", "deliveries")


def holds(delivery_id: int, condition: Clause) -> bool:
    return db.session.execute(
        sa.select(sa.exists().where(Delivery.id == delivery_id, condition))
    ).scalar_one()


def replay_one(user: User, delivery_id: int) -> None:
    delivery = get_delivery(delivery_id)
    if not holds(delivery_id, _may_replay(user)):
        raise Forbidden("Only the user that the run ran as, or a superuser, may replay its deliveries.")
    if delivery.status not in REPLAYABLE:
        raise Conflict(f"Only a failed or dead delivery can be replayed, and this one is {delivery.status}.")
    name = delivery.connection_name
    if not replay(user, Delivery.id == delivery_id):
        if holds(delivery_id, Delivery.status == DeliveryStatus.SKIPPED):
            raise Conflict("The Finding has been given a ticket since, so this delivery is now skipped.")
        raise Conflict(f'It was not replayed: the connection "{name}" is gone or switched off.')


def replay(user: User, where: Clause, counted: str | None = None) -> int:
    """Gives six new attempts to those that match and can be replayed, and returns how many that is."""
    its_connection = sa.and_(
        Connection.name == Delivery.connection_name, Connection.kind == Delivery.channel, Connection.enabled
    )
    where &= replayable_by(user)
    replayed = 0
    for ids in _id_batches(where, counted):
        with write() as session:
            # A connection that was deleted meanwhile would leave them pending for good.
            session.execute(sa.select(Connection.id).with_for_update(read=True, key_share=True))
            lock_name(TICKETS_LOCK)
            chosen = sa.select(Delivery, Connection.id).join(Connection, its_connection)
            chosen = chosen.where(among(Delivery.id, ids), where).options(undefer(Delivery.log))
            # Newest first: of two for one ticket, the later has the rule's later settings.
            rows = session.execute(chosen.order_by(Delivery.id.desc()).with_for_update(of=Delivery)).all()
            taken = _tickets_in_hand([delivery for delivery, _ in rows])
            queued = [
                each.id for each, connection_id in rows if _queue_again(user, each, connection_id, taken)
            ]
            count_as_told(queued, True)
        replayed += len(queued)
    return replayed


def _tickets_in_hand(deliveries: Sequence[Delivery]) -> set[int]:
    ticket_ids = [delivery.ticket_id for delivery in deliveries if delivery.ticket_id]
    return set(db.session.scalars(sa.select(Ticket.id).where(among(Ticket.id, ticket_ids), is_in_hand())))


def _queue_again(user: User, delivery: Delivery, connection_id: int, taken: set[int]) -> bool:
    now = utc_now()
    delivery.replayed_by, delivery.replayed_at = user.username, now
    delivery.note("replayed", f"By {user.username}")
    if delivery.ticket_id and not delivery.is_comment:
        if delivery.ticket_id in taken:
            delivery.skip("The Finding already has a ticket.")
            return False
        taken.add(delivery.ticket_id)
    delivery.status, delivery.attempts, delivery.connection_id = DeliveryStatus.PENDING, 0, connection_id
    delivery.due, delivery.finished, delivery.called_off = now, None, None
    wake("deliveries", connection_id)
    return True


def delete_one(user: User, delivery_id: int) -> None:
    get_delivery(delivery_id)
    if not holds(delivery_id, _may_delete(user)):
        raise Forbidden("Only superusers delete deliveries. A rule's owner may delete its simulated ones.")
    if holds(delivery_id, _IS_HELD):
        raise Conflict("Its run is on hold, so it cannot be deleted.")
    if not delete(user, Delivery.id == delivery_id):
        raise Conflict("It is being sent at this moment. Delete it once that has finished.")


def delete(user: User, where: Clause, counted: str | None = None) -> int:
    """Deletes those that match, except under a hold or while being sent, and returns how many."""
    where &= deletable_by(user)
    deleted = 0
    for ids in _id_batches(where, counted):
        with write() as session:
            removal = sa.delete(Delivery).where(among(Delivery.id, ids), where)
            gone = session.execute(removal.returning(Delivery.id, Delivery.run_id, Delivery.status)).all()
            count_as_told([id for id, _, status in gone if status == DeliveryStatus.PENDING], False)
            if gone:
                what = f"delivery {gone[0].id}" if len(gone) == 1 else f"{len(gone):,} deliveries"
                runs = ", ".join(map(str, sorted({row.run_id for row in gone if row.run_id})))
                audit(user, "delivery", f"Deleted {what}{runs and f' of run {runs}'}.")
        deleted += len(gone)
    return deleted


def skip_pending(run_id: int, reason: str) -> int:
    """Calls off what a run has not sent yet, as Undo does. Returns how many deliveries that is."""
    with write() as session:
        unsent = sa.select(Delivery).where(Delivery.run_id == run_id, Delivery.status.in_(UNFINISHED))
        skipped = []
        for delivery in session.scalars(unsent.order_by(Delivery.id).with_for_update()).all():
            if delivery.status == DeliveryStatus.PENDING:
                delivery.skip(reason)
                skipped.append(delivery.id)
            else:
                delivery.called_off = reason
        count_as_told(skipped, False)
    return len(skipped)


def count_by_status(run_ids: Iterable[int]) -> dict[str, int]:
    counts = sa.select(Delivery.status, sa.func.count()).where(among(Delivery.run_id, run_ids))
    found = dict(db.session.execute(counts.group_by(Delivery.status)).all())
    return {status.value: found[status] for status in DeliveryStatus if status in found}


def _id_batches(where: Clause, counted: str | None) -> Iterator[Sequence[int]]:
    """Newest first, in transactions short enough to hold nobody up.

    The ids are read once, so that one which comes to match between two batches is not taken.
    """
    matching = _count(where)
    end_read()
    if counted is not None:
        matching.confirm(counted)
    return batches(reversed(matching.ids), _BATCH)
