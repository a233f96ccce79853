from itertools import combinations

import pytest
from playwright.sync_api import expect

from models.findings import Finding
from models.rules import Rule
from models.runs import Run
from tests.factories import all_of, make_admin, make_findings
from tests.graphs import make_rule, manual, on_finding, tag
from tests.support.editing import thirty_nodes

pytestmark = pytest.mark.databases("sqlite")


@pytest.fixture
def admin(sign_in):
    user = make_admin()
    sign_in(user)
    return user


def settle(page):
    page.wait_for_selector("body:not([aria-busy])")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def tab_to(page, target, key="Tab"):
    target.wait_for()
    for _ in range(80):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press(key)
    raise AssertionError(f"the keyboard cannot reach {target}")


def add_node(page, search):
    press(page, "a")
    expect(page.get_by_label("Search nodes")).to_be_focused()
    page.keyboard.type(search)
    press(page, "Enter")


def test_a_rule_is_built_previewed_run_questioned_and_undone_by_keyboard_alone(
    page, admin, check_accessibility
):
    make_findings([{"severity": "High"}, {"severity": "Low"}, {"severity": "Low"}])
    make_findings(1, severity="Critical", title="Critical already")
    page.goto("/rules/new")
    page.keyboard.type("Escalate")
    press(page, "Escape")
    add_node(page, "filter")
    tab_to(page, page.get_by_label("Value"))
    page.keyboard.type("High")
    press(page, "Escape")
    add_node(page, "severity")
    page.keyboard.type("Critical")
    press(page, "Escape", "ArrowUp")
    add_node(page, "add tags")
    page.keyboard.type("later")
    press(page, "Control+Enter")
    expect(page.locator("#panel")).to_contain_text("Would change 3 Findings and leave 1 alone")
    assert all_of(Rule) == []
    check_accessibility()

    tab_to(page, page.get_by_role("button", name="Run Now"), "Shift+Tab")
    press(page, "Enter")
    expect(page.locator("[data-node=set_severity]")).to_contain_text("1 changed")
    expect(page.locator("[data-node=add_tags]")).to_contain_text("2 changed")
    expect(page.get_by_role("heading", level=1)).to_have_text("Escalate")
    rule_page = page.url

    tab_to(page, page.locator("#why-not"))
    press(page, "Enter")
    tab_to(page, page.get_by_role("link", name="Critical already"))
    press(page, "Enter")
    expect(page.locator("main")).to_contain_text("Set Severity finds nothing to change.")
    expect(page.locator("[data-node=add_tags]")).to_contain_class("off-path")
    check_accessibility()

    tab_to(page, page.get_by_role("link", name="Escalate"))
    press(page, "Enter")
    expect(page).to_have_url(rule_page)
    tab_to(page, page.get_by_role("link", name="Undo"))
    press(page, "Enter")
    expect(page.locator("main")).to_contain_text("Puts back 3 Findings")
    check_accessibility()
    tab_to(page, page.get_by_role("button", name="Undo run"))
    press(page, "Enter")
    expect(page.locator("[data-node=add_tags]")).to_contain_text("2 put back")
    assert [(each.severity, each.tags) for each in all_of(Finding)] == [
        (severity, ()) for severity in ("High", "Low", "Low", "Critical")
    ]


def test_by_mouse_the_scope_is_counted_a_field_inserted_and_an_edit_taken_back(
    page, admin, check_accessibility
):
    make_findings([{"severity": "High"}, {"severity": "Low"}])
    page.goto(f"/rules/{make_rule(admin, manual(), tag('seen')).id}")
    expect(page.locator(".scope-count")).to_have_text("2 Findings in scope now.")
    page.get_by_role("button", name="Severity").click()
    page.get_by_label("High").check()
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".scope-count")).to_have_text("1 Finding in scope now.")
    check_accessibility()

    page.get_by_role("button", name="Insert a node between").click()
    page.get_by_role("button", name="Add Note").click()
    page.get_by_label("Note", exact=True).fill("About ")
    page.get_by_role("button", name="Insert field").click()
    page.get_by_role("button", name="finding.title").click()
    expect(page.locator("[data-node=add_note]")).to_contain_text("About {{finding.title}}")
    page.get_by_role("button", name="Remove this node").click()
    expect(page.locator("[data-node=add_note]")).to_have_count(0)
    page.get_by_role("button", name="Undo the last edit").click()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#rule-state")).to_have_text("Saved, version 2")
    nodes = all_of(Rule)[0].graph["nodes"]
    assert (nodes[0]["config"]["scope"], nodes[2]["config"]) == (
        {"severity": ["High"]},
        {"note": "About {{finding.title}}"},
    )
    page.goto(f"{page.url}/versions")
    check_accessibility()


def test_typing_survives_a_slow_reply_and_unsaved_work_survives_leaving(page, admin):
    page.goto(f"/rules/{make_rule(admin, manual(), tag('seen')).id}?node=add_tags")
    held, tags = [], page.get_by_label("Tags", exact=True)
    page.route("**/rules/editor", lambda route: held.append(route), times=1)
    with page.expect_request("**/rules/editor"):
        tags.fill("first")
    tags.fill("first, second")
    page.get_by_label("Node name").fill("Mark it")
    held[0].continue_()
    expect(page.locator("[data-node=add_tags]")).to_contain_text("Mark it first, second")
    settle(page)

    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    tags.click()
    page.reload()
    assert asked == ["beforeunload"]
    page.get_by_role("button", name="Restore them").click()
    expect(tags).to_have_value("first, second")
    press(page, "Control+s")
    page.reload()
    expect(page.locator("#rule-state")).to_have_text("Saved, version 2")
    expect(page.locator("#recovered")).to_be_hidden()
    assert asked == ["beforeunload"]


def test_a_double_click_starts_one_run_and_apply_to_all_asks_first(page, admin):
    page.goto(f"/rules/{make_rule(admin, on_finding('created'), tag('seen')).id}")
    page.get_by_role("button", name="Run Now").dblclick(delay=200)
    page.get_by_role("button", name="More").click()
    page.get_by_role("button", name="Apply to all existing").click()
    assert len(all_of(Run)) == 1
    page.get_by_role("dialog").get_by_role("button", name="Apply to all existing").click()
    settle(page)
    assert [run.input for run in all_of(Run)] == [{}, {"all_existing": True}]


def test_thirty_nodes_with_merges_are_drawn_apart_and_large_enough_to_read(page, admin):
    page.goto(f"/rules/{make_rule(admin, thirty_nodes()).id}")
    expect(page.locator(".graph-lines path")).to_have_count(len(thirty_nodes()["edges"]))
    boxes = page.locator(".graph-card").evaluate_all("all => all.map(each => each.getBoundingClientRect())")
    view = page.locator(".graph-view").bounding_box()

    def overlap(a, b):
        return (
            a["left"] < b["right"]
            and b["left"] < a["right"]
            and a["top"] < b["bottom"]
            and b["top"] < a["bottom"]
        )

    assert len(boxes) == 30
    assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
    assert all(view["x"] <= box["left"] and box["right"] <= view["x"] + view["width"] for box in boxes)
    assert min(box["width"] for box in boxes) > 170
    points = page.locator(".graph-lines path").evaluate_all(
        """lines => lines.flatMap(line => Array.from({length: 40}, (_, at) =>
            line.getPointAtLength(line.getTotalLength() * (at + 2) / 48)
                .matrixTransform(line.getScreenCTM())))
            .map(({x, y}) => ({left: x, right: x, top: y, bottom: y}))"""
    )
    assert not any(overlap(point, box) for point in points for box in boxes)


def test_a_chosen_time_zone_stays_while_the_schedule_is_empty(page, admin):
    page.goto("/rules/new")
    page.get_by_role("button", name="Node", exact=True).click()
    page.get_by_label("Trigger", exact=True).select_option("trigger.schedule")
    with page.expect_response(lambda reply: "Tokyo" in (reply.request.post_data or "")):
        page.get_by_label("Time zone").select_option("Asia/Tokyo")
    settle(page)
    assert page.get_by_label("Time zone").input_value() == "Asia/Tokyo"
