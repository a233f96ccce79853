"""One of everything that an address can name, twice: on a team's own Asset, and on one hidden from them."""

import json

import sqlalchemy as sa
from flask import current_app

from jobs.deliveries.connections import add_connection
from jobs.imports.feeds.download import configure
from jobs.imports.formats import format_named
from jobs.rules.gallery.adopt import READY_RULES
from jobs.rules.receivers import add_receiver, address_of
from jobs.rules.save import update_rule
from jobs.runs.holds import hold_run
from jobs.runs.preview import preview_everything
from jobs.runs.receipts import receive
from jobs.runs.start import run_now
from models.accounts import create_token
from models.alerts import Alert
from models.assets import SlaConfiguration
from models.changes import edit_one
from models.changes.edits import add_note
from models.database import write
from models.deliveries import Delivery
from models.fields import FINDING
from models.findings import Finding
from models.users import Token
from tests.factories import all_of, make_admin, make_asset, make_organization, make_user, stored
from tests.graphs import chain, make_rule, manual, node, on_finding, run_graph, run_rule, tag, when
from tests.standins.service import Service
from tests.support.draining import drain_queues
from tests.support.importing import generic, imported

# In every text of the hidden side that a person or a scanner wrote.
SECRET = "zq7hidden"
PASSWORD = "long enough"
CATALOGUE = json.dumps({"vulnerabilities": [{"cveID": "CVE-2026-0001", "dueDate": "2026-02-01"}]})


class Outside(Service):
    """Takes any message, and serves a KEV catalogue."""

    def answer(self, request):
        return 200, CATALOGUE


class World:
    """`own` and `hidden` map the same names to ids. `shared` has what belongs to neither."""

    def __init__(self, outside):
        own_asset, hidden_asset = _asset("shop"), _asset(SECRET)
        self.users = {
            "no grants": make_user(),
            "reader": make_user(reads=[own_asset]),
            "writer": make_user(writes=[own_asset.organization]),
            "rule viewer": make_user(reads=[own_asset], rule_view=True),
            "rule editor": make_user("editor", writes=[own_asset.organization], rule_edit=True),
            "superuser": make_admin("admin", password=PASSWORD),
        }
        self.keys = {kind: create_token(user) for kind, user in self.users.items()}
        admin, colleague = (
            self.users["superuser"],
            make_user("colleague", reads=[own_asset], password=PASSWORD),
        )
        for name in ("hook", "spare"):
            add_connection(None, name, "webhook", {"url": outside.url, "allow_private": True})
        configure(admin, "kev", daily=False, url=outside.url, allow_private=True)
        self.own = _side("shop", own_asset, self.users["rule editor"])
        self.hidden = _side(SECRET, hidden_asset, admin)
        for side in (self.own, self.hidden):
            hold_run(admin, side["held_run"], "An audit")
            side["waiting_run"] = run_now(admin, side["rule"])
        self.shared = {
            "colleague": colleague.id,
            "sla": stored(SlaConfiguration(name="Unused", days={})).id,
            "ready_rule": next(iter(READY_RULES)),
            "test_type": format_named("SARIF").id,
            "outside": outside.url,
            "hook": self.own.pop("hook"),
        }


def _asset(text):
    return make_asset(
        text, make_organization(f"{text} unit"), description=text, tags=[text], meta={"team": text}
    )


def _side(text, asset, owner):
    details = dict.fromkeys(("description", "component_name", "file_path", "mitigation"), text)
    record = imported(
        generic(*({"title": f"{text} {number}", "tags": [text]} | details for number in range(2))),
        product_name=asset.name,
        **dict.fromkeys(("engagement_name", "test_title", "service", "version"), text),
    )
    finding = all_of(Finding, Finding.asset_id == asset.id)[0]
    edit_one(owner, FINDING, finding.id, add_note(text))

    sweep = manual(product=[asset.id])
    steps = [
        when("finding.severity", "eq", "Medium"),
        tag("{{product.name}}-seen"),
        node("finding.add_note", note="About {{finding.title}}"),
        node("notify.webhook", connection="hook", per_item=True),
        node("notify.alert", title="About {{finding.title}}"),
    ]
    rule = make_rule(owner, sweep, mode="live")
    update_rule(owner, rule.id, {"graph": chain(sweep, *steps)})
    run = run_rule(owner, rule)
    with write() as session:
        session.execute(sa.update(Delivery).filter_by(channel="webhook").values(status="dead"))
    stopped = run_graph(owner, sweep, tag("too-many"), change_guard=1)
    failed = run_graph(owner, sweep, node("flow.fail", message="Stopped at {{finding.title}}"), enabled=True)
    listener = make_rule(owner, on_finding("created", product=[asset.id]), tag("new"))
    receiver = add_receiver(owner, f"receiver of {owner.username}", sample=json.dumps({"key": text}))
    make_rule(owner, node("trigger.webhook", receiver=receiver.name), enabled=True)
    inquiry = preview_everything(owner, chain(sweep, *steps))
    drain_queues(current_app._get_current_object(), "runs")
    return {
        "inquiry": inquiry,
        "organization": asset.organization_id,
        "asset": asset.id,
        "engagement": record.engagement_id,
        "test": record.test_id,
        "finding": finding.id,
        "import": record.id,
        "change_set": record.change_set_id,
        "rule": rule.id,
        "listener": listener.id,
        "run": run.id,
        "stopped_run": stopped.id,
        "held_run": failed.id,
        "delivery": all_of(Delivery, Delivery.run_id == run.id, Delivery.channel == "webhook")[0].id,
        "alert": all_of(Alert, Alert.run_id == run.id)[0].id,
        "receiver": receiver.id,
        "receipt": receive(receiver, json.dumps({"key": text}).encode(), {}).id,
        "hook": address_of(receiver).rpartition("/")[2],
        "owner": owner.id,
        "token": all_of(Token, Token.user_id == owner.id)[0].id,
    }
