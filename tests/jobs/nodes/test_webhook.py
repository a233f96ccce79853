import json

import pytest

from jobs.engine.context import Context
from jobs.engine.graph import InvalidGraph
from jobs.engine.plan import plan
from jobs.nodes import Graph, lookup_finding
from jobs.rules.receivers import add_receiver, change_receiver
from jobs.runs.receipts import receive
from models.findings import Finding
from models.runs import Run, RunItem
from models.tickets import Ticket
from models.times import utc_now
from tests.factories import all_of, make_admin, make_asset, make_findings, make_user, stored
from tests.graphs import chain, make_rule, manual, node, tag, trace_of


@pytest.fixture
def owner(app):
    return make_admin()


@pytest.fixture
def inbox(owner):
    return add_receiver(owner, "inbox")


@pytest.fixture
def run_on(owner, inbox, drain):
    def post(payload, *nodes, items_from="", as_user=owner):
        trigger = node("trigger.webhook", receiver="inbox", items_from=items_from)
        make_rule(as_user, trigger, *nodes, enabled=True)
        receive(inbox, json.dumps(payload).encode(), {})
        drain("runs")
        return all_of(Run)[-1]

    return post


def look_up(match_by="id", value="{{webhook.key}}"):
    return node("lookup.finding", "find", match_by=match_by, value=value)


def tags():
    return [finding.tags for finding in all_of(Finding)]


@pytest.mark.parametrize(
    ("match_by", "key"),
    [
        ("id", 2),
        ("id", " 02 "),
        ("ticket_key", "example/shop#7"),
        ("unique_id_from_tool", "Abc"),
        ("hash_code", "beef"),
        ("tag", "PAY"),
        ("vulnerability_id", "cve-2021-44228"),
    ],
)
def test_a_finding_is_looked_up_by_each_kind_of_key(run_on, match_by, key):
    wanted = {"unique_id_from_tool": "Abc", "hash_code": "beef", "vulnerability_ids": ["CVE-2021-44228"]}
    _, found = make_findings([{"unique_id_from_tool": "abc"}, wanted | {"tags": ["Pay"]}])
    stored(Ticket(finding_id=found, connection_name="github", key="Example/Shop#7", current_as_of=utc_now()))
    run = run_on([{"key": key}, {"key": "other"}, {}], look_up(match_by), tag("hit"))
    assert trace_of(run)["find"].items_out == {"found": 1, "not_found": 2}
    assert tags() == [(), ("Pay", "hit")]


def test_odd_keys_find_nothing_and_break_nothing(run_on):
    make_findings(1)
    keys = [None, "", " ", True, 1.5, -1, 10**30, "1 OR 1=1", "\u0661", "\x00", {"a": 1}, []]
    run = run_on([{"key": key} for key in keys], look_up(), tag("hit"))
    assert trace_of(run)["find"].items_out == {"found": 0, "not_found": len(keys)}


def test_a_key_with_an_empty_placeholder_finds_nothing(run_on):
    make_findings(1, tags=["team-"])
    assert run_on({}, look_up("tag", "team-{{webhook.team}}"), tag("hit")).items_changed == 0


def test_two_entries_about_one_finding_each_keep_their_own_payload(run_on):
    first, second, _ = make_findings(3)
    alerts = [{"key": second, "say": "b"}, {"key": first, "say": "a"}, {"key": second, "say": "c"}]
    run = run_on({"data": {"alerts": alerts}}, look_up(), tag("{{webhook.say}}"), items_from="data.alerts")
    assert tags() == [("a",), ("b", "c"), ()]
    assert (run.trigger, run.items_changed, run.items_left_alone) == ("webhook.received", 2, 0)
    assert [item.item_id for item in all_of(RunItem)] == [first, second]


def test_a_payload_with_nothing_at_the_path_is_a_run_that_says_so(run_on):
    run = run_on({"zen": "ping"}, items_from="alerts")
    assert (run.status, run.notice) == ("success", 'The payload has no entries at "alerts".')


def test_too_many_entries_fail_the_run(run_on):
    assert "5,001 entries" in run_on([0] * 5001).error


@pytest.mark.parametrize(("findings", "entries"), [(4, 1), (2, 2)])
def test_too_many_matches_fail_the_run_and_change_nothing(run_on, monkeypatch, findings, entries):
    monkeypatch.setattr(lookup_finding, "MOST_MATCHES", 3)
    make_findings(findings, tags=["wide"])
    run = run_on([{"key": "wide"}] * entries, look_up("tag"), tag("hit"))
    assert "more than 3 Findings" in run.error
    assert set(tags()) == {("wide",)}


def test_a_lookup_finds_only_what_the_owner_sees_and_edits_only_what_they_may(run_on, owner, inbox):
    assets = [make_asset() for _ in range(3)]
    ids = [make_findings(1, asset=asset)[0] for asset in assets]
    change_receiver(owner, inbox.id, shared=True)
    user = make_user(rule_edit=True, writes=assets[:1], reads=assets[1:2])
    run = run_on([{"key": each} for each in ids], look_up(), tag("hit"), as_user=user)
    assert trace_of(run)["find"].items_out == {"found": 2, "not_found": 1}
    assert tags() == [("hit",), (), ()]


def test_nobody_reads_the_payloads_of_a_receiver_that_is_no_longer_shared(owner, inbox, drain):
    change_receiver(owner, inbox.id, shared=True)
    nodes = node("trigger.webhook", receiver="inbox"), node("flow.fail", message="{{webhook.text}}")
    make_rule(make_user("stranger", rule_edit=True), *nodes, enabled=True)
    change_receiver(owner, inbox.id, shared=False)
    receive(inbox, b'{"text": "private"}', {})
    drain("runs")
    [run] = all_of(Run)
    assert "stranger's own or is shared" in run.error
    assert "private" not in run.private_error


def test_a_preview_takes_the_sample_or_a_pasted_payload(owner, inbox):
    ids = make_findings(2)
    rule = Graph(chain(node("trigger.webhook", receiver="inbox"), look_up(), tag("hit")))

    def previewed(given):
        with plan(rule, Context(owner, "Preview", limit=25), given) as planned:
            return planned.failure.error if planned.failure else planned.items_changed

    assert "no sample payload" in previewed({})
    change_receiver(owner, inbox.id, sample=json.dumps({"key": ids[0]}))
    assert previewed({}) == 1
    assert previewed({"payload": [{"key": each} for each in ids]}) == 2
    assert tags() == [(), ()]


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("trigger.webhook", receiver="gone")], 'no receiver named "gone"'),
        ([node("trigger.webhook", receiver="inbox"), tag("x")], "look one up before it"),
        ([manual(), look_up(value="1")], "must be On an Inbound Webhook"),
    ],
)
def test_a_graph_that_cannot_work_is_refused(owner, inbox, nodes, cause):
    with pytest.raises(InvalidGraph, match=cause):
        make_rule(owner, *nodes)
