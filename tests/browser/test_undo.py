import pytest
from playwright.sync_api import expect

from models.assets import Asset
from models.findings import Finding
from tests.factories import all_of, make_asset, make_findings, make_organization, make_user
from tests.support import package_reports as packages
from tests.support.reports import save
from tests.support.scans import decide

pytestmark = pytest.mark.databases("sqlite")


def test_a_writer_uploads_to_the_wrong_asset_and_only_the_record_is_left(
    page, sign_in, check_accessibility, tmp_path
):
    sign_in(make_user("writer", writes=[make_organization("Default")]))
    page.goto("/imports")
    page.locator("[type=file]").set_input_files(save(packages.trivy(3), tmp_path, "image.json"))
    page.get_by_role("combobox", name="Asset", exact=True).fill("ledger")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator(".uploads li")).to_contain_text("3 created")
    page.goto("/findings/1")
    page.get_by_label("Write a note").fill("Looking into it")
    page.get_by_role("region", name="Notes").get_by_role("button").click()
    expect(page.locator(".timeline-entry").first).to_contain_text("Looking into it")

    page.goto("/imports/1")
    page.get_by_role("link", name="Undo…").click()
    expect(page.locator("#verdict")).to_have_text("Removes 2 Findings")
    expect(page.locator("#decided tbody tr")).to_have_count(1)
    check_accessibility()
    page.get_by_role("link", name="Remove these too").click()
    expect(page.locator("#verdict")).to_have_text("Removes 3 Findings")
    page.get_by_role("button", name="Undo import #1").click()
    expect(page.locator("#run-status")).to_contain_text("It removed the Test, Engagement and Asset")
    check_accessibility()
    assert (all_of(Finding), all_of(Asset)) == ([], [])

    page.get_by_role("link", name="Import #1").click()
    expect(page.locator(".notice")).to_contain_text("It had gone to ledger, main")
    expect(page.get_by_role("link", name="Undo…")).to_have_count(0)
    page.goto("/imports")
    expect(page.locator("#imports tbody tr")).to_contain_text(["Undone"])
    check_accessibility()


def test_an_analyst_undoes_a_bulk_edit_and_is_asked_again_when_its_number_has_moved(
    page, sign_in, check_accessibility
):
    asset = make_asset("shop")
    make_findings(3, asset=asset)
    sign_in(make_user("analyst", writes=[asset]))
    page.goto("/findings")
    page.get_by_role("button", name="Edit all").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("This changes 3 Findings")
    dialog.get_by_label("Severity").select_option("Info")
    dialog.get_by_role("button", name="Apply").click()
    page.locator("#toasts").get_by_role("link", name="Undo…").click()
    expect(page.locator("#verdict")).to_have_text("Puts back 3 Findings")

    decide(2, severity="High")
    page.locator("#undo").click()
    expect(page.locator("#toasts")).to_contain_text("The number has moved from 3 to 2.")
    expect(page.locator("#staying-finding tbody tr")).to_have_count(1)
    check_accessibility()
    page.locator("#undo").click()
    expect(page.locator("#run-status")).to_contain_text("Changed 2 Findings and left 1 Finding alone.")
    assert [each.severity for each in all_of(Finding)] == ["Medium", "High", "Medium"]
    page.goto("/findings/1")
    expect(page.locator(".timeline-entry")).to_contain_text(["analyst, undoing edit #", "Undone by #1"])
    check_accessibility()
