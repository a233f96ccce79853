from datetime import date, timedelta

import pytest
import sqlalchemy as sa

from models.assets import Asset, SlaConfiguration
from models.changes import (
    checked_fields,
    create_asset,
    edit_by_hand,
    edit_one,
    edits,
    open_door,
    set_sla_days,
)
from models.changes.records import decisions
from models.columns import Frozen
from models.database import db
from models.errors import Conflict, Forbidden, NotFound, Refused
from models.fields import ASSET, FINDING
from models.filters import matching
from models.findings import Finding
from models.times import utc_now
from tests.factories import (
    SETUP,
    all_of,
    entries_of,
    fresh,
    make_admin,
    make_asset,
    make_finding,
    make_findings,
    make_user,
    stored,
)

pytestmark = pytest.mark.usefixtures("app")
FOUND = date(2026, 3, 1)


def set_by_hand(user, finding_id, **fields):
    return edit_one(user, FINDING, finding_id, checked_fields(user, FINDING, fields))


@pytest.mark.parametrize(
    ("severity", "days"), [("Critical", 7), ("High", 30), ("Medium", 90), ("Low", 120), ("Info", None)]
)
def test_a_new_finding_gets_the_sla_date_of_its_severity(severity, days):
    finding = make_finding(severity=severity, date=FOUND)
    assert finding.sla_expiration_date == (days and FOUND + timedelta(days=days))


def test_an_edit_stores_the_value_the_version_the_entry_and_who_decided():
    user, finding = make_admin("analyst"), make_finding(date=FOUND)
    assert set_by_hand(user, finding.id, severity="critical")

    finding = fresh(Finding, finding.id)
    assert (finding.severity, finding.version, finding.sla_expiration_date) == (
        "Critical",
        2,
        date(2026, 3, 8),
    )
    assert decisions(finding.decided)["severity"][:3] == ("user", "analyst", user.id)
    created, edited = entries_of(finding.id)
    assert (created.action, edited.action, edited.cause.username) == ("created", "updated", "analyst")
    assert edited.changes == {
        "severity": {"before": "Medium", "after": "Critical", "truncated": False},
        "sla_expiration_date": {"before": "2026-05-30", "after": "2026-03-08", "truncated": False},
    }


def test_an_edit_that_changes_nothing_writes_nothing():
    finding = make_finding(tags=["web"])
    assert not edit_one(make_admin(), FINDING, finding.id, edits.add_tags(["WEB"]))
    assert (fresh(Finding, finding.id).version, len(entries_of(finding.id))) == (1, 1)


def test_tags_stay_searchable_as_they_are_added_and_removed():
    user, (first, second) = make_admin(), make_findings(2, tags=["Old"])
    edit_one(user, FINDING, first, edits.together(edits.add_tags(["Émigré"]), edits.remove_tags(["old"])))
    assert [f.id for f in all_of(Finding, matching(FINDING, {"tag": "old"}))] == [second]
    assert [f.tags for f in all_of(Finding, matching(FINDING, {"tag": "éMIGRÉ"}))] == [("Émigré",)]


def test_a_long_value_is_truncated_around_the_part_that_changed():
    finding = make_finding(description="a" * 2000)
    set_by_hand(make_admin(), finding.id, description="a" * 2000 + " and more")
    change = entries_of(finding.id)[-1].changes["description"]
    assert change["truncated"]
    assert change["after"].endswith("a and more")
    assert max(len(change["before"]), len(change["after"])) <= 500
    assert len(fresh(Finding, finding.id).details.description) == 2009


def test_nul_characters_never_reach_the_database():
    finding = make_finding(title="a\x00b")
    set_by_hand(make_admin(), finding.id, impact="c\x00d")
    finding = fresh(Finding, finding.id)
    assert (finding.title, finding.details.impact) == ("ab", "cd")


def test_a_bulk_edit_counts_what_the_user_may_only_see_and_ignores_what_they_may_not(settings):
    settings.chunk_size = 2
    writable, readable, hidden = make_asset(), make_asset(), make_asset()
    user = make_user(writes=[writable.organization], reads=[readable])
    mine = make_findings([{}, {}, {}, {"tags": ["x"]}], asset=writable)
    make_findings(2, asset=readable), make_findings(5, asset=hidden)
    assert edit_by_hand(user, FINDING, sa.true(), edits.add_tags(["x"]))[:3] == (3, 1, 2)
    assert [f.id for f in all_of(Finding) if f.tags] == mine


def test_one_edit_is_refused_by_rights():
    readable = make_asset()
    user = make_user(reads=[readable])
    with pytest.raises(Forbidden):
        set_by_hand(user, make_finding(asset=readable).id, severity="Low")
    with pytest.raises(NotFound):
        set_by_hand(user, make_finding().id, severity="Low")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"severity": "Urgent"}, "severity must be one of Critical"),
        ({"title": " "}, "title cannot be empty"),
        ({"titel": "x"}, 'Did you mean "title"'),
        ({"active": False}, "not a field that can be edited"),
        ({"assignee": "nobody"}, "is not an active user"),
        ({"cvssv3_score": "11"}, "between 0 and 10"),
        ({"date": "2024"}, "must be a date"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(fields, message):
    with pytest.raises(Refused, match=message):
        checked_fields(make_admin(), FINDING, fields)


def test_handing_back_lifts_only_what_a_person_set():
    user, finding = make_admin(), make_finding()
    set_by_hand(user, finding.id, severity="Low", title="Mine")
    assert edit_one(user, FINDING, finding.id, edits.hand_back())
    assert set(fresh(Finding, finding.id).decided) == {"title"}
    assert not edit_one(user, FINDING, finding.id, edits.hand_back())


def test_sla_dates_follow_the_assets_configuration_and_its_days():
    user, asset = make_admin(), make_asset()
    strict = stored(SlaConfiguration(name="Strict", days=Frozen(Medium=5)))
    finding, elsewhere = make_finding(asset=asset, date=FOUND), make_finding(date=FOUND)
    edit_one(user, ASSET, asset.id, checked_fields(user, ASSET, {"sla_configuration_id": strict.id}))
    assert fresh(Finding, finding.id).sla_expiration_date == date(2026, 3, 6)
    assert set_sla_days(user, strict.id, {"Medium": 1}) == 1
    assert fresh(Finding, finding.id).sla_expiration_date == date(2026, 3, 2)
    assert fresh(Finding, elsewhere.id).version == 1


def test_two_assets_cannot_share_a_name():
    user, first, second = make_admin(), make_asset("shop"), make_asset("blog")
    with pytest.raises(Conflict):
        create_asset(SETUP, {"name": "shop", "organization_id": first.organization_id})
    with pytest.raises(Conflict):
        edit_one(user, ASSET, second.id, checked_fields(user, ASSET, {"name": "shop"}))
    with pytest.raises(Refused, match="at most 500"):
        checked_fields(user, ASSET, {"name": "x" * 501})
    assert [asset.name for asset in all_of(Asset)] == ["shop", "blog"]


def test_touching_leaves_no_version_or_entry():
    finding, now = make_finding(), utc_now()
    with open_door(SETUP, [finding.asset_id]) as door:
        door.touch(FINDING, ["last_seen", "epss_score"], [(now, 0.25, finding.id)])
    finding = fresh(Finding, finding.id)
    assert (finding.last_seen, finding.epss_score, finding.version, len(entries_of(finding.id))) == (
        now,
        0.25,
        1,
        1,
    )


def test_objects_cannot_be_written_outside_a_transaction():
    make_finding().title = "Sneaked in"
    with pytest.raises(RuntimeError, match="inside write"):
        db.session.flush()
