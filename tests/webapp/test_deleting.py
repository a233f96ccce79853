"""Deleting an Asset, an Engagement or a Test, on its page and by the API."""

import re

import pytest
import sqlalchemy as sa

from jobs.deleting.delete import delete_for_good
from jobs.deliveries.connections import add_connection
from jobs.deliveries.manage import skip_pending
from jobs.runs import execute
from jobs.runs.holds import hold_run, release_run
from jobs.runs.start import run_now
from models.alerts import Alert
from models.assets import Asset
from models.audit import AuditEntry
from models.database import Base, db
from models.deliveries import Delivery
from models.runs import Run
from tests.factories import all_of, fresh, make_admin
from tests.graphs import make_rule, manual, node, on_finding, run_graph, tag
from tests.support.importing import Api, findings, generic, imported
from tests.support.pages import links_in, sign_in, text_of
from tests.support.routes import listed_routes
from tests.support.walker import Walker
from tests.support.world import SECRET, Outside, World

PATHS = {"asset": "products/1/", "engagement": "engagements/1/", "test": "tests/1/"}
GENERIC = "Generic Findings Import"


@pytest.fixture
def admin(client):
    sign_in(client, user := make_admin("root"))
    return user


def form_of(page):
    return dict(re.findall(r'<input type="hidden" name="(\w+)" value="(\d+)">', page.text))


def titles():
    return [finding.title for finding in findings()]


@pytest.mark.parametrize(
    ("level", "left", "logged"),
    [
        ("asset", ["D"], 'Asset "shop" for good: 2 Engagements, 3 Tests, 3 imports and 3 Findings.'),
        ("engagement", ["C", "D"], 'Engagement "main" of "shop" for good: 1 Engagement, 2 Tests, 2 imports'),
        ("test", ["B", "C", "D"], 'Test "web" of "shop" for good: 1 Test, 1 import and 1 Finding.'),
    ],
)
def test_the_api_deletes_that_and_no_more_and_logs_it(client, admin, level, left, logged):
    imported(generic("A"), test_title="web"), imported(generic("B"))
    imported(generic("C"), engagement_name="release"), imported(generic("D"), product_name="other")
    api = Api(client, admin)
    assert api.call("DELETE", PATHS[level]).status_code == 204
    assert titles() == left
    assert api.get(PATHS[level]).status_code == api.call("DELETE", PATHS[level]).status_code == 404
    entry = all_of(AuditEntry)[-1]
    assert (entry.username, entry.text.startswith(f"Deleted the {logged}")) == ("root", True), entry.text


def test_the_page_asks_again_when_an_upload_has_landed_since_it_counted(client, admin):
    imported(generic("A"))
    first = client.get("/assets/1/delete")
    assert "Engagements 1 Tests 1 Imports 1 Findings 1" in text_of(first)
    imported(generic("A", "B", "C"))
    assert client.post("/assets/1/delete").status_code == 409
    second = client.post("/assets/1/delete", data=form_of(first))
    assert (second.status_code, len(findings())) == (409, 3)
    assert "numbers have moved" in text_of(second)
    assert "Imports 2 Findings 3" in text_of(second)
    assert client.post("/assets/1/delete", data=form_of(second)).location == "/assets"
    assert all_of(Asset) == []


@pytest.mark.parametrize("level", PATHS)
def test_a_hold_blocks_it_only_if_the_run_changed_its_items(client, admin, level):
    imported(generic("A")), imported(generic("B"), product_name="other")
    own, other = (run_graph(admin, manual(product=name), tag("x")) for name in ("shop", "other"))
    for run in (own, other):
        hold_run(admin, run.id, "An audit")
    api, page = Api(client, admin), client.get(f"/{level}s/1/delete")
    refused = api.call("DELETE", PATHS[level])
    assert (refused.status_code, f"hold on run {own.id} first" in refused.json["detail"]) == (409, True)
    assert (f"/runs/{own.id}" in links_in(page), "Delete for good" in text_of(page)) == (True, False)
    assert client.post(f"/{level}s/1/delete", data=form_of(page)).status_code == 409
    release_run(admin, own.id)
    assert (api.call("DELETE", PATHS[level]).status_code, titles()) == (204, ["B"])


def test_a_hold_on_a_run_over_assets_blocks_only_the_asset(client, admin):
    imported(generic("A"))
    hold_run(admin, run_graph(admin, manual("assets"), node("asset.add_tags", tags="x")).id, "An audit")
    api = Api(client, admin)
    assert [api.call("DELETE", PATHS[level]).status_code for level in ("asset", "test")] == [409, 204]


@pytest.mark.parametrize("kind", ["findings", "assets"])
def test_a_pending_delivery_blocks_it_only_if_it_is_about_its_items(client, admin, kind):
    imported(generic("A")), imported(generic("B"), product_name="other")
    with Outside() as outside:
        add_connection(None, "webhook", "webhook", {"url": outside.url, "allow_private": True})
        send = node("notify.webhook", connection="webhook")
        own, _ = (run_graph(admin, manual(kind, id=[each]), send, mode="live") for each in (1, 2))
    api = Api(client, admin)
    refused = api.call("DELETE", "products/1/")
    assert (refused.status_code, "Wait for delivery 1 " in refused.json["detail"]) == (409, True)
    skip_pending(own.id, "Called off")
    assert api.call("DELETE", "products/1/").status_code == 204
    assert [(each.status, bool(each.payload)) for each in all_of(Delivery)] == [
        ("skipped", False),
        ("pending", True),
    ]


def test_an_alert_stops_quoting_it_even_where_its_delivery_has_gone(client, admin):
    imported(generic("Leaked key")), imported(generic("Other"), product_name="other")
    alert = node("notify.alert", title="{{finding.title}}")
    run_graph(admin, manual(), alert, mode="live")
    api = Api(client, admin)
    assert api.call("DELETE", "rules_engine_v2/deliveries/1/").status_code == 204
    api.call("DELETE", "products/1/")
    assert [each.title for each in all_of(Alert)] == [
        "An alert about Findings, of which some were deleted",
        "Other",
    ]


def test_no_table_quotes_a_deleted_asset_and_no_page_breaks(app, tmp_path):
    with Outside() as outside:
        world = World(outside)
        admin = world.users["superuser"]
        delete_for_good(admin, "asset", world.hidden["asset"])
        quoting = {
            name
            for name, table in Base.metadata.tables.items()
            if SECRET in str(db.session.execute(sa.select(table)).all())
        }
        # The log, its Organization, what a webhook receiver was sent, and the tag that a run would undo.
        assert quoting <= {"audit_entries", "organizations", "receivers", "receipts", "change_records"}
        walker = Walker(app, world, tmp_path / "snapshot")
        for route in (each for each in listed_routes() if each.method == "GET"):
            hidden = [name for name in route.names if name in world.hidden]
            assert walker.call("superuser", route, hidden).status < 500, route
    assert fresh(Delivery, world.hidden["delivery"]).status == "skipped"
    assert fresh(Delivery, world.own["delivery"]).payload


@pytest.mark.parametrize("level", PATHS)
def test_runs_that_were_waiting_for_it_end_well(admin, drain, level):
    group = node("trigger.import_group", scan_types=[GENERIC, "SARIF"])
    make_rule(admin, on_finding("created"), tag("x"), enabled=True)
    make_rule(admin, node("trigger.import"), node("asset.add_tags", tags="x"), enabled=True)
    waiting = make_rule(admin, group, enabled=True)
    imported(generic("A"))
    run_now(admin, waiting.id)
    imported(generic("A"))
    delete_for_good(admin, level, 1)
    drain()
    assert [(run.status, run.items_changed) for run in all_of(Run)] == [("success", 0)] * 4


@pytest.mark.parametrize("level", ["asset", "test"])
def test_a_run_that_has_planned_changes_to_it_plans_again(app, admin, monkeypatch, level):
    imported(generic("A")), imported(generic("B"), product_name="other")
    plan_run, admin_id = execute.plan_run, admin.id

    def plan_then_delete(*arguments, offline):
        plan = plan_run(*arguments, offline=offline)
        if not offline:
            with app.app_context():
                delete_for_good(db.session.get(type(admin), admin_id), level, 1)
        return plan

    monkeypatch.setattr(execute, "plan_run", plan_then_delete)
    run = run_graph(admin, manual(), node("finding.add_note", note="Seen"))
    assert (run.status, run.items_changed, titles()) == ("success", 1, ["B"])
