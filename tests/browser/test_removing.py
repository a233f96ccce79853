import pytest
from playwright.sync_api import expect

from models.assets import Asset
from tests.factories import all_of, make_admin
from tests.support.importing import generic, imported
from tests.support.reports import save

pytestmark = pytest.mark.databases("sqlite")


def forget_conflicts(page):
    page.problems[:] = [problem for problem in page.problems if "409" not in problem]


def test_an_asset_is_archived_found_and_restored(page, sign_in, check_accessibility):
    imported(generic("Weak cipher")), imported(generic("Open port"), product_name="billing")
    sign_in(make_admin())
    page.goto("/assets/1")
    page.get_by_role("button", name="More actions").click()
    page.get_by_role("button", name="Archive", exact=True).click()
    page.get_by_role("dialog").get_by_role("button", name="Archive").click()
    expect(page.get_by_text("This Asset is archived")).to_be_visible()
    check_accessibility()
    for path, left in (("/findings", "Open port"), ("/assets", "billing")):
        page.goto(path)
        expect(page.locator("#rows .row-title")).to_have_text([left])

    page.goto("/assets?archived=true")
    page.get_by_role("link", name="shop", exact=True).click()
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("link", name="Weak cipher")).to_be_visible()
    page.goto("/findings")
    expect(page.locator("#rows .row-title")).to_have_count(2)


def test_an_asset_is_deleted_once_what_goes_has_been_seen(page, sign_in, check_accessibility):
    imported(generic("A")), imported(generic("B"), product_name="billing")
    sign_in(make_admin())
    page.goto("/assets/1")
    page.get_by_role("button", name="More actions").click()
    page.get_by_role("link", name="Delete…").click()
    expect(page.get_by_role("link", name="Findings 1")).to_be_visible()
    imported(generic("A", "C", "D"))
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("the numbers have moved")).to_be_visible()
    expect(page.get_by_role("link", name="Findings 3")).to_be_visible()
    forget_conflicts(page)
    check_accessibility()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text('Deleted the Asset "shop".')).to_be_visible()
    expect(page.locator("#rows .row-title")).to_have_text(["billing"])


def test_a_mistyped_name_is_asked_about_and_the_files_are_kept(page, sign_in, check_accessibility, tmp_path):
    imported(generic("A"))
    sign_in(make_admin())
    page.goto("/imports")
    for typed, answer, outcome in (
        ("Shop", "Import into “shop”", "1 created"),
        ("shops", "Create “shops”", "2 created"),
    ):
        page.locator("[type=file]").set_input_files(save(generic("A", "B"), tmp_path))
        page.get_by_role("combobox", name="Asset", exact=True).fill(typed)
        page.get_by_role("button", name="Import", exact=True).click()
        expect(page.get_by_text("Nothing is imported yet.")).to_be_visible()
        check_accessibility()
        page.get_by_role("button", name=answer).click()
        expect(page.locator(".uploads li")).to_contain_text([outcome])

    page.goto("/assets")
    page.get_by_role("button", name="Add an Asset").click()
    dialog = page.get_by_role("dialog", name="Add an Asset")
    dialog.get_by_label("Name").fill("SHOP")
    dialog.get_by_label("Organization").fill("Default")
    dialog.get_by_role("button", name="Add", exact=True).click()
    dialog.get_by_label("Add it all the same").check()
    check_accessibility()
    dialog.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_text("Added the Asset.")).to_be_visible()
    assert [asset.name for asset in all_of(Asset)] == ["shop", "shops", "SHOP"]
    forget_conflicts(page)
