import re

import pytest
from playwright.sync_api import expect

from models.findings import Finding
from tests.factories import all_of, make_admin, make_asset, make_findings

pytestmark = pytest.mark.databases("sqlite")


def test_an_analyst_filters_edits_in_bulk_and_hands_one_finding_back(page, sign_in, check_accessibility):
    make_findings([{"severity": "Low"}] * 55 + [{"severity": "High"}], asset=make_asset("shop"))
    make_findings(2, severity="Low", asset=make_asset("ledger"))
    sign_in(make_admin("analyst"))
    page.goto("/findings")

    page.get_by_role("button", name="Severity").click()
    page.get_by_role("checkbox", name="Low").check()
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"/findings\?severity=Low$"))
    page.get_by_role("button", name="Asset").click()
    page.get_by_role("searchbox", name="Search Asset").fill("sho")
    expect(page.locator("#filter-product [data-found]")).to_have_text("shop")
    page.get_by_role("checkbox", name="shop").check()
    check_accessibility()
    page.get_by_role("button", name="Apply").click()
    expect(page).to_have_url(re.compile(r"\?severity=Low&product=1$"))

    page.get_by_role("button", name="Edit all").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("This changes 55 Findings")
    dialog.get_by_label("Status").select_option("Accept the risk")
    dialog.get_by_label("Add tags").fill("legacy")
    dialog.get_by_role("button", name="Apply").click()
    expect(dialog.get_by_role("alert")).to_have_text("Give a reason for accepting the risk.")
    assert "400" in page.problems.pop()
    dialog.get_by_label("Reason").fill("Retired in March")
    dialog.get_by_role("button", name="Apply").click()
    expect(page.locator("#toasts")).to_contain_text("Changed 55 Findings.")
    assert len(all_of(Finding, Finding.risk_accepted)) == 55

    for key in "jxjx":
        page.keyboard.press(key)
    page.locator(".selection-bar").get_by_role("button", name="Edit").click()
    dialog.get_by_label("Severity").select_option("Info")
    dialog.get_by_role("button", name="Apply").click()
    expect(page.locator("#toasts")).to_contain_text("Changed 2 Findings.")
    assert [each.id for each in all_of(Finding, Finding.severity == "Info")] == [54, 55]

    page.set_viewport_size({"width": 375, "height": 800})
    page.goto("/findings/55")
    page.get_by_role("button", name="Remove the tag legacy").click()
    expect(page.locator(".timeline-entry").first).to_contain_text("legacy")
    page.get_by_role("button", name="Edit details").click()
    dialog.get_by_role("button", name="Save").click()
    expect(page.locator("#toasts")).to_contain_text("There was nothing to change.")
    page.get_by_role("button", name="Hand back to automation").click()
    expect(page.locator(".timeline-entry").first).to_contain_text("Rules may set its severity, status again.")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="Findings").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Findings")


def test_a_bulk_edit_whose_number_has_moved_asks_again_and_keeps_what_was_entered(
    page, sign_in, check_accessibility
):
    make_findings(3)
    sign_in(make_admin())
    page.goto("/findings")
    page.get_by_role("button", name="Edit all").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("This changes 3 Findings")
    dialog.get_by_label("Severity").select_option("Info")
    dialog.get_by_label("Add tags").fill("legacy")

    make_findings(47)
    dialog.get_by_role("button", name="Apply").click()
    expect(dialog.get_by_role("alert")).to_contain_text("The number has moved from 3 to 50 Findings.")
    assert "409" in page.problems.pop()
    expect(dialog).to_contain_text("This changes 50 Findings")
    assert all_of(Finding, Finding.severity == "Info") == []
    check_accessibility()

    dialog.get_by_role("button", name="Apply").click()
    expect(page.locator("#toasts")).to_contain_text("Changed 50 Findings.")
    assert {(each.severity, each.tags) for each in all_of(Finding)} == {("Info", ("legacy",))}


def test_markup_that_a_refusal_quotes_stays_text(page, sign_in):
    make_findings(1, title="Weak hash")
    sign_in(make_admin())
    page.goto("/findings/1")
    page.get_by_role("button", name="Edit details").click()
    dialog = page.get_by_role("dialog")
    markup = "<title>Mine</title><hx-partial hx-target=h1><i>Mine</i></hx-partial>"
    dialog.get_by_label("Line").fill(markup)
    dialog.get_by_role("button", name="Save").click()

    expect(dialog.get_by_role("alert")).to_contain_text(markup)
    expect(dialog.get_by_role("button", name="Save")).to_be_enabled()
    assert "400" in page.problems.pop()
    assert (page.title(), page.locator("h1").inner_html()) == ("Weak hash · Triage", "Weak hash")
