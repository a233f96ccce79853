import csv
import io

import pytest

from jobs.runs.heartbeat import Heartbeat
from jobs.runs.start import run_now
from models.database import write
from models.findings import Finding
from models.runs import Run, RunStatus, move_run
from tests.factories import all_of, fresh, make_admin, make_asset, make_findings, make_user
from tests.graphs import make_rule, manual, node, on_finding, run_graph, tag, when
from tests.support.pages import counted_queries, links_in, sign_in, text_of

MARKUP = '<img src=x onerror="alert(1)">'


@pytest.fixture
def admin(client):
    user = make_admin("admin")
    sign_in(client, user)
    return user


def test_the_poll_shows_position_then_progress_then_counts_and_stops(client, admin, drain):
    make_findings(3)
    rule = make_rule(admin, manual(), tag("seen"))
    first, second = run_now(admin, rule.id), run_now(admin, rule.id)
    waiting = client.get(f"/runs/{second}/status")
    assert "Behind 1 run of this rule." in text_of(waiting)
    assert "No worker is running." in text_of(waiting)
    assert 'hx-trigger="every' in waiting.text

    with write():
        move_run(first, RunStatus.QUEUED, RunStatus.RUNNING)
    Heartbeat(first).planning(1000, 2500)
    assert "1,000 of 2,500. Last heartbeat" in text_of(client.get(f"/runs/{first}/status"))

    client.post(f"/runs/{first}/cancel")
    assert "Cancelled by admin. Nothing was changed or sent." in text_of(client.get(f"/runs/{first}"))
    drain("runs")
    finished = client.get(f"/runs/{second}/status")
    assert "Add Tags seen Success 3 changed" in text_of(finished)
    assert 'hx-trigger="every' not in finished.text


def test_the_trace_points_at_the_condition_that_never_held(client, admin):
    make_findings([{"component_name": "lodash"}, {}, {}])
    run = run_graph(admin, manual(), when("finding.component_name", "eq", "log4j"))
    text = text_of(client.get(f"/runs/{run.id}"))
    assert "3 in, 0 true, 3 false" in text
    assert "log4j 0 2" in text


def test_the_failed_node_is_open_and_its_item_is_named_only_to_who_may_see_it(client, admin):
    [finding_id] = make_findings(1, title=f"Secret {MARKUP}")
    failing = node("flow.fail", MARKUP, message="{{finding.title}}") | {"name": MARKUP}
    run = run_graph(
        admin, {"nodes": [manual(), failing], "edges": [{"source": "start", "target": MARKUP}]}, name=MARKUP
    )
    page = client.get(f"/runs/{run.id}")
    assert "Secret" in page.text.partition("<details open>")[2]
    assert f"/findings/{finding_id}" in links_in(page)
    assert "<img src=x" not in page.text

    page = sign_in(client, make_user(rule_view=True)).get(f"/runs/{run.id}")
    assert "Secret" not in page.text + client.get(f"/runs/{run.id}/export.json").text
    assert f"/findings/{finding_id}" not in links_in(page)
    assert "Retry" not in text_of(page)
    assert client.post(f"/runs/{run.id}/retry").status_code == 403


def test_a_run_stopped_by_the_guard_fails_again_on_retry_and_passes_on_run_anyway(client, admin, drain):
    make_findings(3)
    run = run_graph(admin, manual(), tag("seen"), change_guard=2)
    assert "Run anyway" in text_of(client.get(f"/runs/{run.id}"))
    client.post(f"/runs/{run.id}/retry")
    drain("runs")
    client.post(f"/runs/{run.id}/retry", data={"ignore_guard": "true"})
    drain("runs")
    assert [(each.status, each.items_changed) for each in all_of(Run)] == [
        ("error", 0),
        ("error", 0),
        ("success", 3),
    ]


def test_a_replay_that_stopped_at_its_cap_offers_all_existing(client, admin, drain):
    ids = make_findings(501)
    run = run_graph(admin, on_finding("created"), tag("seen"))
    assert "Apply to all existing" in text_of(client.get(f"/runs/{run.id}"))
    client.post(f"/rules/{run.rule_id}/apply-to-all")
    drain("runs")
    assert fresh(Finding, ids[-1]).tags == ("seen",)


def test_the_cascade_is_one_tree_from_any_of_its_runs_and_names_its_cuts(client, admin):
    make_findings(1)
    for step in range(1, 5):
        listener = on_finding("updated", tag=[f"step{step}"])
        make_rule(admin, listener, tag(f"step{step + 1}"), name=f"Step {step}", enabled=True)
    run_graph(admin, manual(), tag("step1"), name="Start")
    trees = {text_of(client.get(f"/runs/{run.id}/cascade")) for run in all_of(Run)}
    [tree] = trees
    assert tree.startswith("Cascade Run Now by admin Success Start #1 changed 1 Success Step 1 #2")
    assert "Step 4 was not run: the cascade had reached its greatest depth." in tree
    assert "Step 1 was not run: it has already run in this chain." in tree


@pytest.mark.settings(findings_per_event=1)
def test_a_wide_cascade_links_to_the_rest_and_still_shows_the_run_in_hand(client, admin):
    make_findings(15)
    make_rule(admin, on_finding("updated"), name="Listener", enabled=True)
    run_graph(admin, manual(), tag("seen"))
    text = text_of(client.get("/runs/16/cascade"))
    assert text.count("Listener #") == 13
    assert "Listener #16 changed 0 All 15 runs that it woke" in text


@pytest.mark.settings(chunk_size=2)
def test_exports_hold_every_change_that_the_user_may_see(client, admin):
    granted = make_asset()
    seen = make_findings(5, asset=granted, title="=Seen")
    make_findings(2, title="Unseen")
    run = run_graph(admin, manual(), tag("a"), node("finding.set_field", field="impact", value="None"))
    sign_in(client, make_user(rule_view=True, reads=[granted]))
    exported = client.get(f"/runs/{run.id}/export.json").json
    assert (exported["run"]["items_changed"], len(exported["trace"])) == (7, 3)
    assert [entry["item_id"] for entry in exported["provenance"]] == seen * 2
    rows = list(csv.DictReader(io.StringIO(client.get(f"/runs/{run.id}/changes.csv").text)))
    assert [(row["item"], row["field"], row["after"]) for row in rows] == [("'=Seen", "tags", "a")] * 5 + [
        ("'=Seen", "impact", "None")
    ] * 5


def test_the_timeline_names_rule_run_and_node_and_links_only_with_rule_view(client, admin):
    asset = make_asset()
    [finding_id] = make_findings(1, asset=asset)
    run = run_graph(admin, manual(), tag("seen"), name="Tagger")
    assert f"/runs/{run.id}?node=add_tags" in links_in(client.get(f"/findings/{finding_id}"))
    page = sign_in(client, make_user(reads=[asset])).get(f"/findings/{finding_id}")
    assert f"Run #{run.id} · Add Tags Tags + seen" in text_of(page)
    assert not [link for link in links_in(page) if link.startswith(("/runs", "/rules"))]


def test_the_queries_do_not_grow_with_the_graph(client, admin):
    make_findings(2)
    for size in (1, 20):
        run_id = run_graph(admin, manual(), *(tag(f"tag{n}", f"node{n}") for n in range(size))).id
        with counted_queries() as queries:
            client.get(f"/runs/{run_id}")
        assert len(queries) == 12


def test_the_trigger_names_its_asset_only_to_who_may_see_it(client, admin):
    asset = make_asset("payments")
    page = f"/runs/{run_graph(admin, manual(product=asset.id)).id}"

    assert "Asset: payments" in text_of(client.get(page))
    assert f"Asset: {asset.id} " in text_of(sign_in(client, make_user(rule_view=True)).get(page))
