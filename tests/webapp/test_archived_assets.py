"""An archived Asset is out of sight with all its Findings, until it is restored or scanned again."""

from datetime import timedelta

import pytest

from models.assets import Asset
from models.audit import AuditEntry
from models.findings import Finding
from models.runs import Run
from models.times import utc_now
from tests.factories import all_of, entries_of, fresh, make_admin, make_user
from tests.graphs import make_rule, manual, node, on_finding, run_graph, tag
from tests.scanning import failed_scan, scan
from tests.support.importing import Api, changes, findings, generic, imported
from tests.support.pages import links_in, sign_in, text_of
from tests.support.scans import Vulnerable, active, trivy
from webapp.items.asset_summary import MOST_ENGAGEMENTS
from webapp.overview.findings import tally_findings


@pytest.fixture
def admin(client):
    sign_in(client, user := make_admin())
    return user


@pytest.fixture
def api(client, admin):
    return Api(client, admin)


def test_a_writer_takes_it_out_of_lists_and_counts_and_nothing_counts_as_fixed(client, admin):
    imported(generic("A", "B")), imported(generic("C"), product_name="other")
    make_rule(admin, on_finding("any"), tag("x"), enabled=True)
    sign_in(client, writer := make_user("wanda", writes=all_of(Asset)))
    api = Api(client, writer)

    client.post("/assets/1/archive")

    assert (api.ids("findings/"), api.ids("findings/?archived=true")) == ([3], [1, 2])
    assert (api.ids("products/"), api.ids("products/?archived=true")) == ([2], [1])
    assert "/assets/1" not in links_in(client.get("/assets"))
    assert "/assets/1" in links_in(client.get("/assets?archived=true"))
    assert tally_findings(writer)[0].amount == 1
    assert "This Asset is archived" in text_of(client.get("/assets/1"))
    assert "Its Asset is archived" in text_of(client.get("/findings/1"))
    assert (active("id"), len(entries_of(1))) == ([1, 2, 3], 1)

    assert api.patch("products/1/", archived=False).json["archived"] is False
    assert (api.ids("findings/"), api.ids("products/"), all_of(Run)) == ([1, 2, 3], [1, 2], [])
    assert [(each.username, each.text) for each in all_of(AuditEntry, AuditEntry.topic == "asset")] == [
        ("wanda", 'Archived the Asset "shop".'),
        ("wanda", 'Restored the Asset "shop".'),
    ]


def test_no_rule_takes_it_or_misses_its_scans(admin, api):
    for name in ("shop", "other"):
        scan(name, ago=timedelta(days=10))
    api.patch("products/1/", archived=True)
    run_graph(admin, manual(), tag("swept"))
    run_graph(admin, manual("assets"), node("asset.add_tags", tags="swept"))
    for expected in ([], ["SARIF"]):
        missing = node("trigger.scan_absence", scan_types=expected)
        run_graph(admin, missing, node("asset.add_tags", tags=f"late{len(expected)}"))
    assert [each.tags for each in all_of(Asset)] == [(), ("swept", "late0", "late1")]
    assert {each.asset_id for each in findings() if "swept" in each.tags} == {2}


def test_no_rule_misses_a_scan_that_only_an_archived_engagement_had(admin, api, time_machine):
    imported(generic("A")), imported(trivy(Vulnerable()), engagement_name="release")
    time_machine.move_to(utc_now() + timedelta(days=10))
    imported(generic("A"))
    missing = node("trigger.scan_absence")
    for archived, overdue in ((True, 0), (False, 1)):
        api.patch("engagements/2/", archived=archived)
        assert run_graph(admin, missing, node("asset.add_tags", tags="late")).items_changed == overdue


def test_a_client_finds_it_by_name_and_an_upload_restores_all_but_an_archived_engagement(api):
    imported(generic("A")), imported(generic("B"), engagement_name="release")
    imported(generic("C"), engagement_name="old")
    api.patch("engagements/3/", archived=True), api.patch("products/1/", archived=True)
    assert [api.ids(f"products/?{query}") for query in ("name=shop", "name_exact=shop", "id=1")] == [[1]] * 3
    assert api.ids("products/?name=shop&archived=false") == []

    failed_scan()
    assert fresh(Asset, 1).archived
    assert changes(imported(generic("A"))) == {"untouched": 1}
    assert (api.ids("products/"), api.ids("findings/")) == ([1], [1, 2])
    assert all_of(AuditEntry)[-1].text == 'Restored the Asset "shop" by uploading a report.'


def test_changing_its_engagements_shows_nothing_until_it_is_restored(api):
    for name, severity in (("main", "Low"), ("release", "Low"), ("old", "Critical")):
        imported(trivy(Vulnerable(severity=severity)), engagement_name=name)
    api.patch("engagements/3/", archived=True), api.patch("products/1/", archived=True)
    for engagement_id, change in ((3, {"archived": False}), (2, {"is_default": True})):
        api.patch(f"engagements/{engagement_id}/", **change)
        assert findings(~Finding.archived) == []
    api.patch("products/1/", archived=False)
    assert active("id", "engagement", "severity", "archived") == [(1, "release", "Critical", False)]


def test_a_refused_change_does_not_archive_it(api):
    imported(generic("A")), imported(generic("B"), product_name="other")
    assert api.patch("products/1/", name="other", archived=True).status_code == 400
    assert api.ids("products/") == [1, 2]


def test_an_archived_engagement_can_be_reached_among_many(client, api):
    imported(generic("A")), imported(generic("B"), engagement_name="old")
    api.patch("engagements/2/", archived=True)
    for number in range(MOST_ENGAGEMENTS):
        api.post("engagements/", name=f"pr-{number}", product=1)
    page = client.get("/assets/1")
    [show_all] = (link for link in links_in(page) if "all_engagements" in link)
    assert "/engagements/2/restore" not in page.text
    assert "/engagements/2/restore" in client.get(f"/assets/1{show_all}").text
