"""The trigger for what another system posts to a receiver."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar

import msgspec
import sqlalchemy as sa
from pydantic import Field

from jobs.engine.choices import offers
from jobs.engine.context import Context, Source
from jobs.engine.node import Lookups, Trigger
from jobs.engine.paths import ContextField, dig
from jobs.engine.settings import NotBlank, PlainText, Widget
from models.database import db
from models.errors import Refused
from models.fields import FINDING, FieldType, Kind
from models.receivers import Receipt, Receiver, may_use_receiver
from models.users import User

RECEIVED = "webhook.received"
MOST_ENTRIES = 5000


def usable_receivers(user: User) -> list[str]:
    return list(
        db.session.scalars(sa.select(Receiver.name).where(may_use_receiver(user)).order_by(Receiver.name))
    )


offers("receiver")(lambda user, of: usable_receivers(user))


def _receivers() -> dict[str, Receiver]:
    return {receiver.name: receiver for receiver in db.session.scalars(sa.select(Receiver))}


class OnWebhook(Trigger):
    """Runs when a receiver is posted to. Read the payload as `webhook.*`, and look up Findings by it."""

    type = "trigger.webhook"
    label = "On an Inbound Webhook"
    icon = "webhook"
    gives_entries = True
    no_run_now = (
        "A webhook rule has no Run Now. Use Preview, with the receiver's sample or a pasted payload,"
        " or replay a receipt from the Receivers page."
    )
    adds: ClassVar[Mapping[str, ContextField]] = {
        "receiver": ContextField("Receiver"),
        "receipt_id": ContextField("Receipt", FieldType.INTEGER),
    }

    receiver: Annotated[PlainText, NotBlank, Widget("receiver")]
    """The receiver's name."""
    items_from: PlainText = Field("", title="Items from")
    """The path to a list in the payload, such as `data.alerts`: `webhook.*` then reads each entry."""

    @property
    def kind(self) -> Kind:
        return FINDING

    def events(self) -> tuple[str, ...]:
        return (RECEIVED,)

    def describe(self) -> str:
        return f"{self.receiver}: each of {self.items_from}" if self.items_from else self.receiver

    def missing(self, lookups: Lookups) -> Iterator[str]:
        if self.receiver not in lookups.once(_receivers):
            yield f'There is no receiver named "{self.receiver}". Add it on the Receivers page.'

    def denied(self, owner: User, lookups: Lookups) -> Iterator[str]:
        receiver = lookups.once(_receivers).get(self.receiver)
        if receiver and not receiver.is_usable_by(owner):
            yield self._not_for(owner)

    def source(self, context: Context, given: Mapping[str, Any]) -> Source:
        payload = (
            given["payload"] if "payload" in given else self._stored(context.owner, given.get("receipt"))
        )
        path = self.items_from.strip().removeprefix("webhook.")
        found = dig(payload, path.split(".") if path else [])
        entries = found if isinstance(found, list) else [] if found is None else [found]
        if len(entries) > MOST_ENTRIES:
            raise Refused(
                f"The payload has {len(entries):,} entries, and a run takes at most {MOST_ENTRIES:,}."
            )
        return Source(
            # One chunk, since any two entries may lead to the same Finding.
            [[{"id": 0, "slot": slot, "webhook": entry} for slot, entry in enumerate(entries)]],
            len(entries),
            notice=None
            if entries
            else f'The payload has no entries at "{path}".'
            if path
            else "The payload is empty.",
            values={"receiver": self.receiver, "receipt_id": given.get("receipt")},
        )

    def _not_for(self, owner: User) -> str:
        return f'There is no receiver "{self.receiver}" that is {owner.username}\'s own or is shared.'

    def _stored(self, owner: User, receipt_id: int | None) -> Any:
        named = sa.select(Receiver).where(Receiver.name == self.receiver, may_use_receiver(owner))
        receiver = db.session.scalar(named)
        if receiver is None:
            raise Refused(self._not_for(owner))
        if receipt_id is None:
            if not receiver.sample:
                raise Refused(f'"{self.receiver}" has no sample payload. Give it one, or paste a payload.')
            return msgspec.json.decode(receiver.sample)
        body = db.session.scalar(sa.select(Receipt.body).filter_by(id=receipt_id, receiver_id=receiver.id))
        if body is None:
            raise Refused(
                f'"{self.receiver}" has no receipt {receipt_id}: it was pruned, or came to another receiver.'
            )
        return msgspec.json.decode(body)
