import csv
import io
import re

import pytest

from models.findings import Finding
from tests.factories import all_of, make_admin, make_asset, make_findings, make_organization, make_user
from tests.support.pages import counted_in, counted_queries, links_in, sign_in, text_of

MARKUP = '<img src=x onerror="alert(1)">'


def listed(page):
    return [int(id) for id in re.findall(r'class="row-title" href="/findings/(\d+)"', page.text)]


def test_paging_keeps_the_filter_and_the_order_and_misses_nothing(client):
    ids = make_findings([{"severity": ("Low", "High", "Critical")[n % 3]} for n in range(120)])
    first = sign_in(client, make_admin()).get("/findings?severity=High&severity=Critical&sort=-severity")
    second = client.get(next(link for link in links_in(first) if "after=" in link))
    assert listed(first) + listed(second) == ids[2::3][::-1] + ids[1::3][::-1]
    assert text_of(client.get("/findings/total?severity=High&severity=Critical")).startswith("80 Findings")


def test_the_list_its_total_its_export_and_its_pickers_show_only_what_is_granted(client):
    granted = make_asset("granted")
    seen = make_findings(2, asset=granted)
    hidden = make_asset("hidden")
    make_findings(3, asset=hidden)
    sign_in(client, make_user(reads=[granted]))
    assert listed(client.get("/findings")) == seen[::-1]
    assert text_of(client.get("/findings/total")).startswith("2 Findings")
    assert len(client.get("/findings/export.csv").text.splitlines()) == 3
    assert text_of(client.get("/filters/finding/product")) == "granted"
    assert "hidden" not in text_of(client.get(f"/findings?product={hidden.id}"))


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("severity=Urgent", "severity must be one of"),
        ("severty=High", 'Did you mean "severity"?'),
        ("sort=colour", 'not by "colour"'),
        ("after=nonsense", "page link is damaged"),
        ("date_from=soon&product=%00", "date_from must be a date"),
    ],
)
def test_a_bad_address_names_its_cause_and_lists_nothing(client, query, cause):
    make_findings(1)
    page = sign_in(client, make_admin()).get(f"/findings?{query}")
    assert (page.status_code, listed(page)) == (400, [])
    assert cause in text_of(page)


def test_the_queries_do_not_grow_with_the_rows(client):
    sign_in(client, make_admin())
    for assets in (1, 12):
        for _ in range(assets):
            make_findings(5, tags=["a"])
        with counted_queries() as queries:
            client.get("/findings")
        assert len(queries) == 6


def test_the_queries_do_not_grow_with_the_assets_that_a_user_is_granted(client):
    organization = make_organization()
    sign_in(client, make_user(reads=[organization]))
    for assets in (1, 12):
        for number in range(assets):
            make_findings(5, asset=make_asset(f"asset {assets} {number}", organization))
        with counted_queries() as queries:
            client.get("/findings")
        assert len(queries) == 8


def test_text_stays_text_in_the_list_and_in_its_export(client):
    make_findings([{"title": f"={MARKUP}", "tags": [MARKUP], "file_path": MARKUP}], asset=make_asset(MARKUP))
    sign_in(client, make_admin())
    page = client.get("/findings", query_string={"q": MARKUP, "tag": MARKUP})
    assert "<img src=x" not in page.text
    assert f"={MARKUP}" in text_of(page)
    [row] = csv.DictReader(io.StringIO(client.get("/findings/export.csv").text))
    assert (row["Title"], row["Asset"], row["Active"]) == (f"'={MARKUP}", MARKUP, "true")


def test_the_filters_become_a_new_rule_for_those_who_may_write_one(client):
    link = "/rules/new?severity=High&kind=finding"
    assert link in links_in(
        sign_in(client, make_user(rule_edit=True)).get("/findings?severity=High&sort=date")
    )
    assert link not in links_in(sign_in(client, make_user()).get("/findings?severity=High"))


def test_a_bulk_edit_of_a_selection_says_what_it_could_not_change(client):
    writable, readable = make_asset(), make_asset()
    ids = make_findings([{}, {"severity": "High"}, {}], asset=writable) + make_findings(1, asset=readable)
    unseen = make_findings(1)
    sign_in(client, make_user(writes=[writable], reads=[readable]))
    form = {"id": [ids[0], ids[1], ids[3], *unseen], "set.severity": "High"}
    page = client.post("/findings/edit", data=form, follow_redirects=True)
    assert "Changed 1 Finding. 1 needed no change. You may not edit 1." in text_of(page)
    assert [each.severity for each in all_of(Finding)] == ["High", "High", "Medium", "Medium", "Medium"]


def test_a_bulk_edit_of_all_that_match_reaches_past_the_page(client):
    make_findings([{"severity": "Low"}] * 60 + [{"severity": "High"}])
    counted = counted_in(sign_in(client, make_admin()).get("/findings/counted?severity=Low"))
    form = counted | {"status": "false_positive", "add_tags": "noise, old"}
    client.post("/findings/edit?severity=Low", data=form)
    states = [(each.false_p, each.tags) for each in all_of(Finding)]
    assert states == [(True, ("noise", "old"))] * 60 + [(False, ())]


@pytest.mark.parametrize(
    ("address", "form"),
    [
        ("/findings/edit", {"add_tags": "x"}),
        ("/findings/edit?severty=Low", {"counted": "", "add_tags": "x"}),
        ("/findings/edit", {"counted": "", "add_tags": "x", "status": "risk_accepted"}),
        ("/findings/edit", {"counted": "", "add_tags": "x", "set.assignee": "nobody"}),
        ("/findings/edit", {"counted": "", "set.active": "false"}),
        ("/findings/edit", {"counted": "", "hand_back": "true", "set.severity": "Low"}),
        ("/findings/edit", {"counted": ""}),
    ],
)
def test_an_unclear_bulk_edit_is_refused_and_changes_nothing(client, address, form):
    make_findings(2)
    assert sign_in(client, make_admin()).post(address, data=form).status_code == 400
    assert [each.version for each in all_of(Finding)] == [1, 1]
