"""Creating and changing webhook receivers."""

import hashlib
import secrets

import sqlalchemy as sa

from jobs.links import page_url
from jobs.nodes import Graph
from jobs.nodes.webhook import OnWebhook
from jobs.rules.access import require_rule_edit
from jobs.rules.payloads import json_text
from jobs.rules.save import disable_rule
from models.audit import audit
from models.columns import storable
from models.database import db, lock_name, write
from models.errors import Conflict, Forbidden, NotFound, Refused
from models.receivers import Receiver, may_use_receiver
from models.rules import Rule
from models.secrets import decrypt, encrypt
from models.users import User

HOOK_PATH = "/api/webhooks/"
LONGEST_NAME = 100


def visible_receiver(user: User, receiver_id: int) -> Receiver:
    require_rule_edit(user)
    receiver = db.session.scalar(
        sa.select(Receiver).where(Receiver.id == receiver_id, may_use_receiver(user))
    )
    if receiver is None:
        raise NotFound("There is no such receiver.")
    return receiver


def managed_receiver(user: User, receiver_id: int) -> Receiver:
    receiver = visible_receiver(user, receiver_id)
    if not receiver.is_managed_by(user):
        raise Forbidden("Only the receiver's owner or a superuser may do that.")
    return receiver


def receiver_at(token: str) -> Receiver:
    receiver = db.session.scalar(sa.select(Receiver).where(Receiver.token_hash == _hashed(token)))
    if receiver is None:
        raise NotFound("There is nothing here.")
    return receiver


def address_of(receiver: Receiver) -> str | None:
    token = _token_of(receiver)
    return token and page_url(HOOK_PATH + token)


def signing_secret_of(receiver: Receiver) -> str:
    return _secrets_of(receiver)["signing"] if receiver.checks_signature else ""


def rules_of(receiver: Receiver) -> list[Rule]:
    rules = db.session.scalars(sa.select(Rule).where(Rule.trigger_type == OnWebhook.type).order_by(Rule.id))
    return [rule for rule in rules if listens_to(rule, receiver)]


def listens_to(rule: Rule, receiver: Receiver) -> bool:
    trigger = Graph(rule.graph).trigger
    return isinstance(trigger, OnWebhook) and trigger.receiver == receiver.name


def add_receiver(
    user: User, name: str, *, signing_secret: str = "", sample: str = "", shared: bool = False
) -> Receiver:
    require_rule_edit(user)
    name = " ".join(storable(name).split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise Refused(f"Give the receiver a name of at most {LONGEST_NAME} characters.", "name")
    receiver = Receiver(name=name, owner_id=user.id, shared=shared, sample=_sample(sample))
    _set_secrets(receiver, secrets.token_hex(24), signing_secret)
    with write() as session:
        lock_name(f"receiver {name}")
        if session.scalar(sa.select(Receiver.id).where(Receiver.name == name)):
            raise Conflict("Another receiver already has that name.", "name")
        session.add(receiver)
        audit(user, "receiver", f'Added receiver "{name}".')
    return receiver


def change_receiver(
    user: User,
    receiver_id: int,
    *,
    sample: str | None = None,
    shared: bool | None = None,
    signing_secret: str | None = None,
    new_address: bool = False,
) -> None:
    """What is None stays as it is. A blank signing secret ends the check."""
    with write():
        lock_name(f"receiver {receiver_id}")
        receiver, did = managed_receiver(user, receiver_id), []
        if sample is not None:
            receiver.sample = _sample(sample)
        if shared is not None and shared != receiver.shared:
            receiver.shared = shared
            did.append("Shared" if shared else "Stopped sharing")
        if new_address or signing_secret is not None:
            # Under another secret key the old address cannot be read, and so cannot be kept.
            token = None if new_address else _token_of(receiver)
            new_address, token = not token, token or secrets.token_hex(24)
            _set_secrets(
                receiver, token, signing_secret_of(receiver) if signing_secret is None else signing_secret
            )
            did.append("Replaced the address of" if new_address else "Changed the signature check of")
        for words in did:
            audit(user, "receiver", f'{words} receiver "{receiver.name}".')


def delete_receiver(user: User, receiver_id: int) -> None:
    with write() as session:
        receiver = managed_receiver(user, receiver_id)
        # Someone else could otherwise take the name, and with it set those rules off.
        for rule in rules_of(receiver):
            if rule.owner and receiver.is_usable_by(rule.owner):
                raise Conflict(
                    f'The rule "{rule.name}" names this receiver. Change or delete that rule first,'
                    " or replace the address to shut the sender out."
                )
            disable_rule(user, rule.id)
        session.delete(receiver)
        audit(user, "receiver", f'Deleted receiver "{receiver.name}" and its receipts.')


def _sample(text: str) -> str | None:
    return json_text(storable(text).encode(), "sample") if text.strip() else None


def _secrets_of(receiver: Receiver) -> dict[str, str]:
    return decrypt(receiver.encrypted_secrets, f'the receiver "{receiver.name}"')


def _token_of(receiver: Receiver) -> str | None:
    try:
        return _secrets_of(receiver)["token"]
    except Conflict:
        return None


def _hashed(token: str) -> str:
    return hashlib.sha256(storable(token).encode()).hexdigest()


def _set_secrets(receiver: Receiver, token: str, signing_secret: str) -> None:
    signing = storable(signing_secret).strip()
    receiver.token_hash, receiver.checks_signature = _hashed(token), bool(signing)
    receiver.encrypted_secrets = encrypt({"token": token, "signing": signing})
