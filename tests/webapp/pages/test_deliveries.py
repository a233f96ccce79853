import csv
import io
import re

import pytest
import sqlalchemy as sa

from jobs.deliveries.connections import remove_connection
from jobs.deliveries.manage import skip_pending
from models.alerts import Alert, unread_alerts
from models.audit import AuditEntry
from models.database import write
from models.deliveries import Delivery
from models.runs import Run
from models.users import Grant
from tests.factories import all_of, make_asset, make_findings, make_user
from tests.graphs import manual, node, run_graph
from tests.sending import after, connect, dispatch, send_live
from tests.support.pages import counted_in, counted_queries, links_in, sign_in, text_of

pytest_plugins = ["tests.standins.fixtures"]
HOOK = node("notify.webhook", connection="webhook", per_item=True)
TITLE = "=cmd() <img src=x> confidential"


def statuses():
    return [delivery.status for delivery in all_of(Delivery)]


def listed(response):
    return [int(id) for id in re.findall(r'<tr id="delivery-(\d+)"', response.text)]


@pytest.fixture
def run(client, owner, receiver):
    """One delivery sent, and two refused."""
    make_findings(3, title=TITLE)
    receiver.script += [None, *[(400, TITLE)] * 2]
    sign_in(client, owner)
    return send_live(owner, HOOK)


def test_the_list_filters_and_refuses_an_unknown_filter(client, run):
    assert listed(client.get(f"/deliveries?run={run.id}&rule={run.rule_id}&connection=webhook")) == [3, 2, 1]
    assert listed(client.get("/deliveries?status=failed&channel=webhook&date_from=2020-01-01")) == [3, 2]
    assert listed(client.get("/deliveries?channel=slack")) == []
    assert client.get("/deliveries?staus=failed").status_code == 400


def test_a_delivery_shows_its_message_payload_response_and_items_as_text(client, run):
    page = client.get("/deliveries/2")
    assert "<img src=x>" not in page.text
    assert f'"title": "{TITLE}"' in text_of(page) and f"400 {TITLE}" in text_of(page)
    assert "/findings/2" in links_in(page) and "/findings/1" not in links_in(page)


def test_the_export_keeps_a_formula_as_text(client, owner, run):
    run_graph(owner, manual(), node("notify.alert", title="{{finding.title}}"))
    rows = list(csv.DictReader(io.StringIO(client.get("/deliveries/export.csv?status=simulated").text)))
    assert [row["title"] for row in rows] == [f"'{TITLE}"]


def test_nothing_that_quotes_an_item_reaches_another_rule_viewer(client, run):
    sign_in(client, make_user(rule_edit=True))
    for path in ("", "/2", "/export.csv", f"/of-run/{run.id}"):
        page = client.get(f"/deliveries{path}")
        assert "answered 400" in page.text and "confidential" not in page.text
    assert [client.post(f"/deliveries/2/{verb}").status_code for verb in ("replay", "delete")] == [403, 403]
    assert client.post("/deliveries/replay", data={"id": [2, 3]}).status_code == 400
    assert statuses() == ["sent", "failed", "failed"]


def test_a_failed_send_never_reads_as_sent_on_the_timeline(client, run):
    assert "sent a delivery" in text_of(client.get("/findings/1"))
    failed = text_of(client.get("/findings/2"))
    assert "Failed, not sent" in failed and "sent a delivery" not in failed


def test_replay_takes_ticked_rows_or_all_that_match_and_never_a_sent_one(client, run, receiver):
    assert client.post("/deliveries/1/replay").status_code == 409
    client.post("/deliveries/replay", data={"id": [1, 2]})
    assert statuses() == ["sent", "pending", "failed"]
    actions = client.get(f"/deliveries/actions?run={run.id}")
    assert "Replay 1" in text_of(actions)
    client.post(f"/deliveries/replay?run={run.id}", data=counted_in(actions))
    assert [each.status for each in dispatch()] == ["sent"] * 3 and len(receiver.accepted) == 3


def test_replaying_all_asks_again_when_older_deliveries_have_failed_since_the_count(client, run, receiver):
    client.post("/deliveries/2/replay")
    counted = counted_in(client.get("/deliveries/actions"))
    receiver.script.append((400, ""))
    dispatch()
    refusal = client.post("/deliveries/replay", data=counted)
    assert refusal.status_code == 409 and "moved from 1 to 2 deliveries" in text_of(refusal)
    assert statuses() == ["sent", "failed", "failed"]
    client.post("/deliveries/replay", data={"counted": refusal.headers["X-Counted"]})
    assert statuses() == ["sent", "pending", "pending"]


def test_a_replay_needs_the_connection_and_takes_a_new_one_of_that_name(client, run, receiver):
    remove_connection(None, "webhook")
    assert "gone or switched off" in text_of(client.post("/deliveries/2/replay"))
    connect("webhook", receiver)
    client.post("/deliveries/2/replay")
    assert dispatch()[1].status == "sent"


def test_deleting_all_takes_only_what_matched_when_it_was_counted_and_is_logged(client, run):
    assert client.post("/deliveries/delete").status_code == 400
    counted = counted_in(client.get("/deliveries/actions?status=sent"))
    assert client.post("/deliveries/delete?staus=sent", data=counted).status_code == 400
    assert client.post("/deliveries/delete", data=counted).status_code == 409
    client.post("/deliveries/delete?status=sent", data=counted)
    assert [each.id for each in all_of(Delivery)] == [2, 3]
    assert [each.text for each in all_of(AuditEntry, AuditEntry.topic == "delivery")] == [
        f"Deleted delivery 1 of run {run.id}."
    ]


def test_nothing_is_deleted_under_a_hold(client, run):
    with write() as session:
        session.execute(sa.update(Run).values(hold_reason="Audit"))
    assert client.post("/deliveries/1/delete").status_code == 409
    assert client.post("/deliveries/delete", data={"id": [1, 2, 3]}).status_code == 400
    assert len(statuses()) == 3


def test_an_owner_may_delete_only_simulated_deliveries(client, receiver):
    asset = make_asset()
    make_findings(1, asset=asset)
    owner = make_user(rule_edit=True, reads=[asset])
    run_graph(owner, manual(), HOOK)
    send_live(owner, HOOK)
    sign_in(client, owner).post("/deliveries/delete", data={"id": [1, 2]})
    assert statuses() == ["sent"]


def test_calling_off_a_run_skips_only_what_is_pending(owner, receiver):
    make_findings(2)
    receiver.script += [None, (500, "")]
    assert skip_pending(send_live(owner, HOOK).id, "Undone.") == 1
    assert [each.status for each in after(10_000)] == ["sent", "skipped"] and len(receiver.requests) == 2


def test_queries_do_not_grow_with_the_rows(client, owner, receiver):
    sign_in(client, owner)
    counts = []
    for more in (1, 30):
        make_findings(more)
        run = send_live(owner, HOOK, node("notify.alert", title="{{finding.title}}"))
        with counted_queries() as queries:
            for path in ("/deliveries", f"/deliveries/of-run/{run.id}", "/alerts", "/admin/connections"):
                assert client.get(path).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1] <= 23


def test_an_alert_is_its_recipients_alone_and_goes_blank_with_their_access(client, owner):
    asset = make_asset()
    make_findings(7, asset=asset, title=TITLE)
    analyst = make_user("analyst", reads=[asset])
    send_live(owner, node("notify.alert", recipients="analyst", title="{{finding.title}}"))
    [alert] = all_of(Alert)
    assert sign_in(client, owner).get(f"/alerts/{alert.id}").status_code == 404
    client.post(f"/alerts/read/{alert.id}")
    assert (
        "All 7 Findings" in text_of(sign_in(client, analyst).get("/alerts")) and unread_alerts(analyst) == 1
    )
    assert "/findings/7" in links_in(client.get(f"/alerts/{alert.id}"))
    client.post(f"/alerts/read/{alert.id}")
    assert unread_alerts(analyst) == 0
    with write() as session:
        session.execute(sa.delete(Grant))
    assert "confidential" not in client.get("/alerts").text + client.get(f"/alerts/{alert.id}").text
