import hmac
import json
from datetime import timedelta
from io import BytesIO
from urllib.parse import urlsplit

import pytest
import sqlalchemy as sa
from limits import parse
from standardwebhooks import Webhook

from jobs.rules.receivers import add_receiver, address_of, change_receiver
from jobs.rules.save import update_rule
from models.audit import AuditEntry
from models.database import write
from models.errors import Refused
from models.findings import Finding
from models.receivers import Receipt, Receiver
from models.rules import Rule
from models.runs import Run
from models.times import utc_now
from tests.factories import all_of, fresh, make_admin, make_asset, make_findings, make_user
from tests.graphs import make_rule, node, tag
from tests.support.importing import Api
from tests.support.pages import counted_queries, sign_in, text_of
from webapp.pages import hooks

MEGABYTE = 1024 * 1024
SECRET = "whsec_c2lnbmluZy1zZWNyZXQtZm9yLXRlc3Rz"


@pytest.fixture
def owner(app):
    return make_user("owner", rule_edit=True, writes=[make_asset("shop")])


@pytest.fixture
def inbox(owner):
    return add_receiver(owner, "inbox")


@pytest.fixture
def path(inbox):
    return urlsplit(address_of(inbox)).path


def listening_rule(owner, receiver="inbox", **fields):
    look_up = node("lookup.finding", value="{{webhook.id}}")
    return make_rule(owner, node("trigger.webhook", receiver=receiver), look_up, tag("hit"), **fields)


def hub_signature(body, secret=SECRET):
    return f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"


def test_a_post_needs_no_session_and_starts_only_the_enabled_rules_of_its_receiver(client, path, drain):
    admin, [finding] = make_admin(), make_findings(1)
    add_receiver(admin, "other")
    rule = listening_rule(admin, enabled=True)
    listening_rule(admin), listening_rule(admin, "other", enabled=True)
    reply = client.post(path, json={"id": finding})
    drain()
    [receipt] = all_of(Receipt)
    assert (reply.status_code, reply.json) == (202, {"receipt": receipt.id, "repeat": False})
    assert [(run.rule_id, run.triggered_by_id) for run in receipt.runs] == [(rule.id, None)]
    assert len(all_of(Run)) == 1
    assert fresh(Finding, finding).tags == ("hit",)


def test_a_wrong_or_replaced_secret_answers_404(client, owner, inbox, path):
    assert client.post(path[:-1], json={}).status_code == 404
    change_receiver(owner, inbox.id, new_address=True)
    assert client.post(path, json={}).status_code == 404
    assert all_of(Receipt) == []
    assert client.post(urlsplit(address_of(fresh(Receiver, inbox.id))).path, json={}).status_code == 202


def test_a_repeat_is_one_receipt_and_one_run(client, owner, path):
    listening_rule(owner, enabled=True)

    def post(minutes_later, **headers):
        with write() as session:
            for receipt in session.scalars(sa.select(Receipt)):
                receipt.received -= timedelta(minutes=minutes_later)
        return client.post(path, json={"id": 1}, headers=headers).status_code

    assert [post(0), post(9), post(2)] == [202, 200, 202]
    first, second = {"X-GitHub-Delivery": "a"}, {"X-GitHub-Delivery": "b"}
    assert [post(0, **first), post(9000, **first), post(0, **second)] == [202, 200, 202]
    assert [receipt.repeats for receipt in all_of(Receipt)] == [1, 0, 1, 0]
    assert len(all_of(Run)) == 4


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        ({"data": b'\xef\xbb\xbf{"a": "\\u0000"}'}, 202),
        ({"data": {"payload": '{"a": "b + c & é"}'}}, 202),
        ({"data": b'"' + b"x" * (MEGABYTE - 2) + b'"'}, 202),
        ({"data": b'"' + b"x" * (MEGABYTE - 1) + b'"'}, 413),
        ({"data": b""}, 400),
        ({"data": b'{"a": '}, 400),
        ({"data": b'"\xff"'}, 400),
        ({"data": b'"\\ud800"'}, 400),
        ({"data": b"[" * 150 + b"]" * 150}, 400),
        ({"data": b"[" * 100_000}, 400),
    ],
    ids=["marked", "form", "full", "over", "empty", "cut", "not-utf-8", "surrogate", "deep", "deeper"],
)
def test_a_body_is_json_of_at_most_a_megabyte(client, inbox, path, sent, status):
    reply = client.post(path, **sent)
    assert reply.status_code == status
    assert fresh(Receiver, inbox.id).refusal == reply.json.get("detail")
    assert len(all_of(Receipt)) == (status == 202)
    if isinstance(sent["data"], dict):
        assert all_of(Receipt)[0].body == sent["data"]["payload"]


def test_a_body_of_undeclared_length_is_not_cut_to_fit(client, path):
    chunked = {"wsgi.input_terminated": True, "CONTENT_LENGTH": ""}
    reply = client.post(path, input_stream=BytesIO(b"{}" + b" " * 3 * MEGABYTE), environ_overrides=chunked)
    assert reply.status_code == 413


def test_a_signing_secret_lets_in_only_what_is_signed_with_it(client, owner, inbox, path):
    change_receiver(owner, inbox.id, signing_secret=SECRET)
    body = b'{"id": 1}'

    def standard(at):
        signature = Webhook(SECRET).sign("m1", at, body.decode())
        return {"webhook-id": "m1", "webhook-timestamp": int(at.timestamp()), "webhook-signature": signature}

    for headers in (
        {},
        {"X-Hub-Signature-256": hub_signature(body, "other")},
        {"X-Hub-Signature-256": hub_signature(b"{}")},
        {"X-Hub-Signature": "sha256=é"},
        {"webhook-signature": "nonsense"},
        standard(utc_now() - timedelta(hours=1)),
        standard(utc_now()) | {"webhook-timestamp": "1e999"},
    ):
        assert client.post(path, data=body, headers=headers).status_code == 401
    assert all_of(Receipt) == []
    from_github = {"X-Hub-Signature-256": hub_signature(body), "X-Hub-Signature": "sha1=0"}
    for headers in (from_github, {"X-Hub-Signature": hub_signature(body)}, standard(utc_now())):
        assert client.post(path, data=body, headers=headers).status_code in (200, 202)


def test_a_flood_is_refused_and_harms_no_other_sender(client, owner, inbox, path, monkeypatch):
    monkeypatch.setattr(hooks, "ACCEPTED", parse("3 per minute"))
    change_receiver(owner, inbox.id, signing_secret=SECRET)
    assert {client.post(path, json=0).status_code for _ in range(5)} == {401}
    bodies = [str(number).encode() for number in range(4)]
    replies = [
        client.post(path, data=body, headers={"X-Hub-Signature": hub_signature(body)}) for body in bodies
    ]
    assert [reply.status_code for reply in replies] == [202, 202, 202, 429]
    assert replies[-1].headers["Retry-After"] == "60"
    assert client.post(urlsplit(address_of(add_receiver(owner, "other"))).path, json=0).status_code == 202


@pytest.mark.settings(redis_url="")
def test_a_post_is_kept_while_redis_is_down(client, owner, path):
    listening_rule(owner, enabled=True)
    assert client.post(path, json={}).status_code == 202
    assert [run.status for run in all_of(Run)] == ["queued"]


def test_secrets_are_neither_stored_nor_logged_in_the_clear(
    app, client, owner, inbox, path, monkeypatch, caplog
):
    change_receiver(owner, inbox.id, signing_secret=SECRET)
    app.config["PROPAGATE_EXCEPTIONS"] = False
    monkeypatch.setattr(hooks, "receive", lambda *_, **__: 1 / 0)
    assert client.post(path, json={}).status_code == 500
    assert "/api/webhooks/<secret>" in caplog.text
    kept = f"{caplog.text} {vars(fresh(Receiver, inbox.id))} {[entry.text for entry in all_of(AuditEntry)]}"
    assert path.rpartition("/")[2] not in kept
    assert SECRET not in kept + sign_in(client, owner).get(f"/receivers/{inbox.id}").text


def test_a_receiver_is_private_until_shared_and_its_address_always_is(client, owner, inbox, path):
    receipt = client.post(path, json={"text": "<b>hello</b>"}).json["receipt"]
    page, receipt_page = f"/receivers/{inbox.id}", f"/receivers/{inbox.id}/receipts/{receipt}"
    assert sign_in(client, make_user(rule_view=True)).get("/receivers").status_code == 403
    sign_in(client, make_user(rule_edit=True))
    assert "inbox" not in text_of(client.get("/receivers"))
    assert [client.get(page).status_code, client.get(receipt_page).status_code] == [404, 404]
    change_receiver(owner, inbox.id, shared=True)
    assert "&lt;b&gt;hello" in client.get(receipt_page).text
    assert "inbox" in client.get(page).text
    assert path not in client.get(page).text
    for url in (page, f"{page}/delete", f"{receipt_page}/sample"):
        assert client.post(url, data={"new_address": "true"}).status_code == 403
    assert path in sign_in(client, make_admin()).get(page).text


def test_a_receipt_is_replayed_for_the_rules_that_the_user_controls(client, owner, inbox, path, drain):
    replay = f"/receivers/{inbox.id}/receipts/{client.post(path, json={'id': 1}).json['receipt']}/replay"
    own, others = listening_rule(owner), listening_rule(make_admin(), enabled=True)
    sign_in(client, owner)
    assert "No enabled rule of yours" in text_of(client.post(replay))
    assert client.post(replay, data={"rule": others.id}).status_code == 400
    assert client.post(replay, data={"rule": own.id}).location == "/runs/1"
    drain()
    update_rule(owner, own.id, {"enabled": True})
    client.post(replay)
    drain()
    runs = all_of(Receipt)[0].runs
    assert [(run.rule_id, run.triggered_by_id, run.status) for run in runs] == [
        (own.id, owner.id, "success")
    ] * 2


def test_the_pages_add_change_and_delete_a_receiver(client, owner):
    sign_in(client, owner)
    page = client.post("/receivers", data={"name": " jira "}).location
    assert client.post("/receivers", data={"name": "jira"}).status_code == 409
    assert client.post("/receivers", data={"name": " "}).status_code == 400
    assert "not JSON" in text_of(client.post(page, data={"sample": "{"}))
    client.post(page, data={"sample": '{"a": 1}'})
    client.post(page, data={"signing_secret": "s"})
    assert client.post(page, data={"signing_secret": " "}).status_code == 400
    [receiver] = all_of(Receiver)
    assert (json.loads(receiver.sample), receiver.checks_signature) == ({"a": 1}, True)
    rule = listening_rule(owner, "jira")
    assert "A rule" in text_of(client.post(f"{page}/delete"))
    update_rule(owner, rule.id, {"graph": {"nodes": [node("trigger.manual")]}})
    client.post(f"{page}/delete")
    assert all_of(Receiver) == []


def test_a_receiver_stored_under_another_key_can_be_mended(client, settings, owner, inbox):
    change_receiver(owner, inbox.id, signing_secret=SECRET)
    settings.secret_key = "another key"
    page = f"/receivers/{inbox.id}"
    assert "another TRIAGE_SECRET_KEY" in sign_in(client, owner).get(page).text
    client.post(page, data={"signing_secret": SECRET})
    assert "/api/webhooks/" in client.get(page).text


def test_more_receipts_take_no_more_queries(client, owner, inbox, path):
    listening_rule(owner, enabled=True)
    sign_in(client, owner)
    counts = []
    for numbers in (range(1), range(1, 8)):
        for number in numbers:
            client.post(path, json=number)
        with counted_queries() as queries:
            assert client.get(f"/receivers/{inbox.id}").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_rule_cannot_name_a_receiver_that_its_owner_may_not_use(client, inbox):
    stranger = make_user("stranger", rule_edit=True)
    with pytest.raises(Refused, match="stranger's own or is shared"):
        listening_rule(stranger)
    rule, listening = make_rule(stranger, node("trigger.manual")), listening_rule(make_admin()).graph
    with pytest.raises(Refused, match="stranger's own or is shared"):
        update_rule(make_admin(), rule.id, {"graph": listening})
    assert (
        "stranger's own"
        in Api(client, stranger).post("rules_engine_v2/rules/validate/", graph=listening).text
    )


def test_a_rule_that_lost_a_receiver_says_so_and_is_disabled_when_that_is_deleted(client, owner, inbox):
    change_receiver(owner, inbox.id, shared=True)
    rule = listening_rule(make_user("stranger", rule_edit=True), enabled=True)
    sign_in(client, owner)
    assert client.post(f"/receivers/{inbox.id}/delete").status_code == 409
    change_receiver(owner, inbox.id, shared=False)
    for page in ("/", f"/rules/{rule.id}"):
        assert "stranger's own or is shared" in text_of(client.get(page))
    client.post(f"/receivers/{inbox.id}/delete")
    assert (all_of(Receiver), all_of(Rule)[0].enabled) == ([], False)
