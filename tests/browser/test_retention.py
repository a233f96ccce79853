from datetime import timedelta

import pytest
from playwright.sync_api import expect

from models.times import utc_now, utc_today
from tests.factories import make_admin
from tests.graphs import make_rule, manual
from tests.support.history import finished_run
from webapp.ui.formats import day

pytestmark = pytest.mark.databases("sqlite")


def test_an_admin_shortens_a_window_sees_what_it_takes_and_holds_a_run(page, sign_in, check_accessibility):
    admin = make_admin()
    rule = make_rule(admin, manual(), name="Nightly")
    held, taken, _recent = (finished_run(rule, utc_now() - timedelta(days=age)) for age in (90, 60, 5))
    in_a_week = day(utc_today() + timedelta(days=7))
    listed = page.locator("#runs .row-title")
    sign_in(admin)

    page.goto("/admin/retention")
    page.get_by_label("Days to keep runs").fill("30")
    page.keyboard.press("Enter")
    expect(listed).to_have_text([f"Nightly #{taken}", f"Nightly #{held}"])
    check_accessibility()

    page.get_by_role("button", name=f"Hold run #{held}").click()
    page.get_by_role("textbox", name="Reason").fill("The yearly audit")
    page.keyboard.press("Enter")
    expect(listed).to_have_text([f"Nightly #{taken}"])
    expect(page.get_by_text("This would delete")).to_contain_text(f"1 run and 0 deliveries on {in_a_week}")

    page.get_by_role("button", name="Save the windows").click()
    expect(page.get_by_text("The new window for runs")).to_contain_text(in_a_week)
    expect(page.get_by_role("group", name="Runs on hold")).to_contain_text("The yearly audit")
    check_accessibility()

    page.get_by_role("link", name="the runs that go by that day").click()
    expect(page.locator("tr[id^=run-]")).to_have_count(1)
    page.goto(f"/runs/{taken}")
    expect(page.locator("#retention")).to_contain_text(f"Will be deleted on {in_a_week}")
