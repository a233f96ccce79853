import csv
import io
import re

import pytest

from jobs.runs.start import run_now
from models.times import utc_today
from tests.factories import make_admin, make_findings, make_user
from tests.graphs import make_rule, manual, node, on_finding, run_graph, run_rule, tag
from tests.support.pages import counted_queries, links_in, sign_in, text_of


def listed(page):
    return [int(id) for id in re.findall(r'<tr id="run-(\d+)"', page.text)]


@pytest.fixture
def history(client):
    """Run 1 changes two Findings and wakes run 2; run 3 changes nothing; run 4 fails."""
    admin = make_admin("admin")
    make_findings(2, title="A secret title")
    sweep = make_rule(admin, manual(), tag("seen"), name="=Sweep")
    make_rule(admin, on_finding("updated"), name="Listener", enabled=True)
    run_rule(admin, sweep)
    run_rule(make_admin("analyst"), sweep)
    run_graph(admin, manual(), node("flow.fail", message="{{finding.title}}"))
    sign_in(client, admin)
    return admin


def test_each_filter_and_order_gives_its_runs(client, history):
    today = utc_today()
    expected = {
        "": [4, 3, 2, 1],
        "rule=1": [3, 1],
        "status=error&status=queued": [4],
        "trigger=finding.updated": [2],
        "triggered_by=analyst": [3],
        "changed=true": [1],
        "changed=false&sort=id": [2, 3, 4],
        "source_run=1": [2],
        f"date_from={today}&finished_to={today}&sort=-changed": [1, 4, 3, 2],
        "date_to=2020-01-01": [],
        "held=true": [],
        "kept_by_deliveries=false&deleted_from=0001-01-01&deleted_to=9999-12-31": [4, 3, 2, 1],
        f"deleted_to={today}": [],
    }
    assert {query: listed(client.get(f"/runs?{query}")) for query in expected} == expected
    assert text_of(client.get("/filters/run/trigger")) == "finding.updated manual"
    assert "status must be one of" in text_of(client.get("/runs?status=done"))


def test_both_counts_lead_to_their_items(client, history):
    links = links_in(client.get("/runs"))
    assert {"/findings?changed_by_run=1", "/findings?left_alone_by_run=3"} <= set(links)
    left_alone = text_of(client.get("/findings?left_alone_by_run=3"))
    assert "2 Findings" in left_alone
    assert "its scope as it stands now" in left_alone
    assert "that entered it" in text_of(client.get("/findings?left_alone_by_run=2"))
    assert "not on record" in text_of(client.get("/findings?changed_by_run=99"))


@pytest.mark.settings(chunk_size=3)
def test_the_list_and_its_export_quote_an_item_only_to_who_may_read_it(client, history):
    assert "A secret title" in client.get("/runs").text
    sign_in(client, make_user(rule_view=True))
    export = client.get("/runs/export.csv").text
    assert "A secret title" not in client.get("/runs").text + export
    rows = list(csv.DictReader(io.StringIO(export)))
    assert [row["status"] for row in rows] == ["success", "success", "success", "error"]
    assert rows[0]["rule_name"] == "'=Sweep"


def test_the_list_polls_quickly_only_while_a_run_is_in_progress(client, history):
    assert "every 1s" not in client.get("/runs").text
    run_now(history, 1)
    rows = client.get("/runs", headers={"HX-Request": "true"})
    assert "every 1s" in rows.text
    assert "<html" not in rows.text


def test_the_queries_do_not_grow_with_the_rows(client, history):
    for address in ("/runs?id=1", "/runs"):
        with counted_queries() as queries:
            client.get(address)
        assert len(queries) == 5


def test_rules_and_runs_need_rule_view(client, history):
    sign_in(client, make_user())
    for address in (
        "/rules",
        "/runs",
        "/runs/export.csv",
        "/runs/1",
        "/runs/1/export.json",
        "/filters/run/rule",
    ):
        assert client.get(address).status_code == 403
