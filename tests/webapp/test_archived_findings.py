"""Archived Findings are out of sight everywhere, unless they are asked for."""

import csv
import io
import re
from datetime import date

import pytest

from jobs.rules.receivers import add_receiver
from jobs.runs.receipts import receive
from models.changes import edit_one, edits, open_door
from models.fields import FINDING
from models.findings import Finding
from models.runs import Run
from tests.factories import SETUP, all_of, fresh, make_admin, make_asset, make_findings
from tests.graphs import make_rule, manual, node, on_finding, run_graph, tag, when
from tests.support.importing import Api, generic, imported
from tests.support.pages import counted_in, sign_in, text_of
from webapp.items.asset_summary import active_counts, most_urgent
from webapp.overview.findings import tally_findings


@pytest.fixture
def admin(client):
    sign_in(client, user := make_admin())
    return user


def archive(finding_id):
    with open_door(SETUP, [fresh(Finding, finding_id).asset_id]) as door:
        door.touch(FINDING, ["archived"], [(True, finding_id)])


def tagged(name):
    return [finding.id for finding in all_of(Finding) if name in finding.tags]


def test_the_list_its_total_its_export_and_the_api_agree_on_when_to_show_them(client, admin):
    imported(generic("A", "B", "C", "D"))
    run = run_graph(admin, manual(id=[1, 2, 3, 4]), when("finding.id", "lte", 2), tag("x"))
    archive(2), archive(4)
    expected = {
        "": [1, 3],
        "archived=": [1, 3],
        "id=": [1, 3],
        "active=true": [1, 3],
        "test=1": [1, 3],
        "tag=x": [1],
        f"changed_by_rule={run.rule_id}": [1],
        "archived=false": [1, 3],
        "archived=true": [2, 4],
        "archived=true,false": [1, 2, 3, 4],
        "id=1,2": [1, 2],
        "id=1,2&active=true": [1, 2],
        "id=1,2&archived=false": [1],
        "import=1": [1, 2, 3, 4],
        f"changed_by_run={run.id}": [1, 2],
        f"left_alone_by_run={run.id}": [3, 4],
    }
    api = Api(client, admin)
    for query, ids in expected.items():
        reply = api.get(f"findings/?{query}").json
        assert (reply["count"], [each["id"] for each in reply["results"]]) == (len(ids), ids), query
        listed = re.findall(
            r'class="row-title" href="/findings/(\d+)"', client.get(f"/findings?{query}").text
        )
        assert sorted(map(int, listed)) == ids, query
        assert text_of(client.get(f"/findings/total?{query}")).startswith(f"{len(ids)} Finding"), query
        _, *rows = csv.reader(io.StringIO(client.get(f"/findings/export.csv?{query}").text))
        assert [int(row[0]) for row in rows] == ids, query
    assert client.get("/findings/2").status_code == api.get("findings/2/").status_code == 200


def test_home_and_the_asset_pages_do_not_count_them(admin):
    asset = make_asset()
    overdue = {"severity": "High", "date": date(2020, 1, 1), "known_exploited": True}
    shown, _ = make_findings([{}, {"archived": True}], asset=asset, assignee=admin.username, **overdue)
    assert [tally.amount for tally in tally_findings(admin)] == [1, 0, 1, 1, 1, 1]
    assert active_counts([asset.id]) == {asset.id: {"High": 1, "total": 1, "overdue": 1}}
    assert [finding.id for finding in most_urgent(asset.id)] == [shown]


def test_a_bulk_edit_reaches_them_only_when_ticked_or_filtered_for(client, admin):
    shown, archived = make_findings([{}, {"archived": True}])
    for query, name in (("", "all"), ("archived=true", "filtered")):
        counted = counted_in(client.get(f"/findings/counted?{query}"))
        client.post(f"/findings/edit?{query}", data=counted | {"add_tags": name})
    client.post("/findings/edit", data={"id": archived, "add_tags": "ticked"})
    assert [tagged(name) for name in ("all", "filtered", "ticked")] == [[shown], [archived], [archived]]


def test_a_sweep_takes_them_only_when_its_scope_asks_and_why_not_says_so(client, admin):
    shown, archived = make_findings([{}, {"archived": True}])
    run = run_graph(admin, manual(active=True), tag("usual"))
    run_graph(admin, manual(archived=True), tag("asked"))
    assert (tagged("usual"), tagged("asked")) == ([shown], [archived])
    assert Api(client, admin).ids(f"findings/?left_alone_by_run={run.id}") == []
    why_not = f"/why-not?rule={run.rule_id}&finding="
    assert "It is shut out by Archived: No" in text_of(client.get(f"{why_not}{archived}"))
    assert "Archived" not in text_of(client.get(f"{why_not}{shown}"))


def test_they_wake_no_rule_and_leave_a_run_that_is_waiting(admin, drain):
    make_rule(admin, on_finding("any"), tag("seen"), enabled=True)
    shown, archived = make_findings(2)
    archive(archived)
    drain()
    edit_one(admin, FINDING, archived, edits.set_fields(FINDING, {"severity": "High"}))
    assert (tagged("seen"), len(all_of(Run))) == ([shown], 1)


@pytest.mark.parametrize(("match_by", "value", "found"), [("tag", "x", [1]), ("id", "2", [2])])
def test_a_webhook_finds_one_by_its_id_but_not_by_searching(admin, drain, match_by, value, found):
    make_findings([{}, {"archived": True}], tags=["x"])
    receiver = add_receiver(admin, "inbox")
    look_up = node("lookup.finding", match_by=match_by, value=value)
    make_rule(admin, node("trigger.webhook", receiver="inbox"), look_up, tag("found"), enabled=True)
    receive(receiver, b"{}", {})
    drain()
    assert tagged("found") == found
