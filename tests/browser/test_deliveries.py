import pytest
from playwright.sync_api import expect

from jobs.runs.start import run_now
from tests.factories import make_admin, make_findings
from tests.graphs import make_rule, manual, node
from tests.standins.messaging import Receiver


@pytest.mark.databases("sqlite")
def test_an_admin_sets_up_a_webhook_and_replays_what_it_refused(page, sign_in, check_accessibility):
    admin = make_admin()
    sign_in(admin)
    with Receiver() as receiver:
        page.goto("/admin/connections")
        page.get_by_role("link", name="Webhook").click()
        page.get_by_label("Name").fill("hook")
        page.get_by_label("URL").fill(receiver.settings()["url"])
        page.get_by_label("Signing secret").fill(receiver.secret)
        page.get_by_label("Allow private networks").check()
        page.get_by_role("button", name="Add", exact=True).click()
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_text("A test message was sent")).to_be_visible()
        check_accessibility()

        make_findings([{"title": "SQL injection"}, {"title": "Weak hash"}, {"title": "Open redirect"}])
        receiver.script += [(404, "No such hook")] * 3
        sends = node("notify.webhook", connection="hook", per_item=True), node("notify.alert")
        run_id = run_now(admin, make_rule(admin, manual(), *sends, mode="live").id)
        page.goto(f"/runs/{run_id}")
        page.get_by_role("link", name="3 failed").click()
        expect(page.get_by_role("button", name="Replay 3")).to_be_visible()
        check_accessibility()

        page.goto("/deliveries/3")
        receiver.script.append((429, "", {"Retry-After": 1}))
        page.get_by_role("button", name="Replay").click()
        expect(page.locator("#delivery-status")).to_have_text("Pending")
        expect(page.locator("#delivery-status")).to_have_text("Sent")
        page.get_by_text("Exact payload").click()
        expect(page.get_by_text('"title": "Open redirect"')).to_be_visible()
        check_accessibility()

        page.goto("/deliveries?status=failed")
        page.get_by_label("Select delivery 1").check()
        page.get_by_role("button", name="Replay", exact=True).click()
        page.get_by_role("button", name="Replay 1").click()
        page.get_by_role("dialog").get_by_role("button", name="Replay").click()
        expect(page.get_by_text("No deliveries match")).to_be_visible()

    page.get_by_role("link", name="Alerts").click()
    expect(page.get_by_role("link", name="Weak hash")).to_be_visible()
    check_accessibility()
    page.get_by_role("button", name="Mark all read").click()
    expect(page.get_by_text("New", exact=True)).to_be_hidden()
