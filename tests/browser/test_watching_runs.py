from itertools import combinations

import pytest
from playwright.sync_api import expect

from jobs.runs.start import run_now
from tests.factories import make_admin, make_findings
from tests.graphs import graph, make_rule, manual, run_graph, tag, when
from tests.support.server import Server

pytestmark = pytest.mark.databases("sqlite")


@pytest.fixture
def server(app, settings):
    """Pages only, so that each test decides when a run is worked on."""
    with Server(settings, command="web") as running:
        settings.base_url = running.url
        yield running


@pytest.fixture
def admin(sign_in):
    user = make_admin()
    sign_in(user)
    make_findings(3)
    return user


def test_a_runs_page_outlasts_a_server_error_and_stops_polling_at_the_end(page, admin, drain):
    page.clock.install()
    page.goto(f"/runs/{run_now(admin, make_rule(admin, manual(), tag('seen')).id)}")
    expect(page.locator("#run-status")).to_contain_text("No worker is running.")

    page.route(
        "**/status", lambda route: route.fulfill(status=502, body="Bad gateway", content_type="text/html")
    )
    expect(page.locator("#toasts")).to_contain_text("The server is not answering.")
    page.unroute_all(behavior="wait")
    drain("runs")
    expect(page.locator("[data-node=add_tags]")).to_contain_text("3 changed")
    expect(page.get_by_role("link", name="Undo")).to_be_visible()
    expect(page.locator("#toasts")).to_be_empty()
    page.problems[:] = [problem for problem in page.problems if "502" not in problem]

    polls = []
    page.on("request", lambda request: "/status" in request.url and polls.append(request))
    page.clock.run_for(10_000)
    page.get_by_role("link", name="3 Findings").click()
    assert polls == []


def test_the_live_list_keeps_selection_and_focus_until_the_session_ends(page, admin, drain):
    first = run_graph(admin, manual(), tag("seen"))
    run_now(admin, first.rule_id)
    page.goto("/runs")
    tick = page.get_by_label("Select run 1")
    tick.check()
    run_now(admin, first.rule_id)
    expect(page.locator("#run-3")).to_contain_text("Queued")
    expect(tick).to_be_checked()
    expect(tick).to_be_focused()
    expect(page.locator(".selection-bar")).to_be_visible()

    page.context.clear_cookies()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.problems[:] = [problem for problem in page.problems if "401" not in problem]


def test_cancelling_a_queue_asks_first_and_says_how_many(page, admin):
    rule = make_rule(admin, manual())
    run_now(admin, rule.id)
    run_now(admin, rule.id)
    page.goto("/rules")
    for answer, outcome in (("Go back", "Queued"), ("Cancel its queue", "Cancelled")):
        page.get_by_label("Actions for A rule").click()
        page.get_by_role("button", name="Cancel its queue").click()
        expect(page.get_by_role("dialog")).to_contain_text("This cancels 2 waiting or running runs.")
        page.get_by_role("dialog").get_by_role("button", name=answer).click()
        expect(page.locator("tbody")).to_contain_text(outcome)


def test_cancelling_a_queue_spares_a_run_that_the_list_learns_of_while_it_asks(page, admin):
    rule = make_rule(admin, manual())
    run_now(admin, rule.id)
    page.goto("/rules")
    page.get_by_label("Actions for A rule").click()
    page.get_by_role("button", name="Cancel its queue").click()
    run_now(admin, rule.id)
    expect(page.locator(".strip a")).to_have_count(2)
    page.get_by_role("dialog").get_by_role("button", name="Cancel its queue").click()
    expect(page.locator("#toasts")).to_contain_text("Cancelled 1 run. The queue still has 1 run")


def test_thirty_nodes_with_merges_are_drawn_apart_and_large_enough_to_read(page, admin):
    nodes, edges, ends = [manual()], [], ["start"]
    for step in range(9):
        nodes += [when("finding.id", "gt", 1, f"if{step}"), tag("yes", f"yes{step}"), tag("no", f"no{step}")]
        edges += [
            *(f"{end}>if{step}" for end in ends),
            f"if{step}.true>yes{step}",
            f"if{step}.false>no{step}",
        ]
        ends = [f"yes{step}", f"no{step}"]
    nodes += [tag("last", "last"), tag("aside", "aside")]
    edges += ["yes8>last", "start>aside", "aside>last"]
    page.goto(f"/runs/{run_graph(admin, graph(nodes, *edges)).id}")

    expect(page.locator(".graph-lines path")).to_have_count(len(edges))
    boxes = page.locator(".graph-node").evaluate_all(
        "nodes => nodes.map(node => node.getBoundingClientRect())"
    )
    assert len(boxes) == 30
    assert min(box["width"] for box in boxes) > 170
    for a, b in combinations(boxes, 2):
        assert (
            a["right"] < b["left"]
            or b["right"] < a["left"]
            or a["bottom"] < b["top"]
            or b["bottom"] < a["top"]
        )


def test_a_charts_bar_leads_to_its_runs_and_the_chosen_theme_follows(page, admin):
    run_graph(admin, manual(), tag("seen"))
    page.goto("/")
    page.get_by_role("button", name=admin.username).click()
    page.get_by_role("button", name="Dark").click()
    canvas = page.locator("canvas").first
    canvas.click(
        position=canvas.evaluate("c => Chart.getChart(c).getDatasetMeta(0).data.at(-1).getCenterPoint()")
    )
    expect(page.locator("#run-1")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("data-bs-theme", "dark")
