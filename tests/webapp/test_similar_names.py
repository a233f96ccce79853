"""Pages ask before they create an Asset with almost the name of another."""

import io

import pytest

from models.assets import Asset
from models.imports import Import
from models.similar_names import similar_assets
from tests.factories import all_of, make_admin, make_asset, make_user
from tests.support.importing import Api, generic
from tests.support.pages import sign_in, text_of
from tests.support.reports import as_bytes


def names():
    return [asset.name for asset in all_of(Asset)]


def upload(client, **fields):
    return client.post("/imports", data=fields | {"file": (io.BytesIO(as_bytes(generic("A"))), "a.json")})


def test_case_spacing_and_one_slip_are_alike_but_numbers_and_short_names_are_not(app):
    admin = make_admin()
    for name in ("shop", "web-shop", "api", "node-1", "Straße"):
        make_asset(name)
    alike = {
        "shop": ["Shop", "s hop", "shp", "shoop", "shpo", "shap", "shops"],
        "web-shop": ["Web Shop", "web_shop", "webshop"],
        "api": ["API"],
        "Straße": ["STRASSE"],
    }
    for expected, typed in alike.items():
        for name in typed:
            assert [other for _, other in similar_assets(admin, name)] == [expected], name
    for name in ("shop", "ship-it", "spoh", "app", "node-2", "shop2", "--"):
        assert similar_assets(admin, name) == [], name


def test_it_names_no_asset_that_the_user_may_not_see(app):
    seen, _ = make_asset("shop"), make_asset("SHOP")
    assert similar_assets(make_user(reads=[seen]), "Shop") == [(seen.id, "shop")]


def test_an_upload_waits_for_an_answer_about_that_very_name(client):
    make_asset("<shop>"), sign_in(client, make_admin())
    asked = upload(client, product_name="Shop")
    assert (asked.status_code, "Import into “<shop>”" in text_of(asked)) == (409, True)
    assert upload(client, product_name="SHOP", new_asset="Shop").status_code == 409
    assert (names(), all_of(Import)) == (["<shop>"], [])
    assert upload(client, product_name="Shop", new_asset="Shop").status_code == 200
    assert upload(client, product_name="Shop").status_code == 200
    assert names() == ["<shop>", "Shop"]


@pytest.mark.parametrize(("answer", "expected"), [({}, ["shop"]), ({"new_asset": "Shop"}, ["shop", "Shop"])])
def test_so_does_the_form_for_a_new_asset(client, answer, expected):
    make_asset("shop"), sign_in(client, make_admin())
    client.post("/assets", data={"name": " Shop ", "organization": "Unit", **answer})
    assert names() == expected


def test_the_api_matches_exactly_and_does_not_ask(client):
    make_asset("shop")
    Api(client, make_admin()).upload(generic("A"), product_name="Shop")
    assert names() == ["shop", "Shop"]
