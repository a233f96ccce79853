import sqlalchemy as sa

from models import lookups
from models.assets import Asset
from models.changes import edit_one, edits, open_door, removal
from models.database import db
from models.deliveries import Delivery
from models.fields import ASSET, FINDING
from models.findings import Finding, FindingDetails, Note
from models.imports import Import
from models.tickets import Ticket
from models.times import utc_now
from models.users import Grant
from tests.factories import SETUP, all_of, entries_of, fresh, make_admin, make_user, stored
from tests.support.importing import generic, imported


def looked_up(table):
    return db.session.scalars(sa.select(table.c.item_id)).all()


def test_a_finding_goes_with_all_that_hangs_on_it_and_nothing_else(app):
    imported(generic(*({"title": each, "tags": ["X"], "vulnerability_ids": ["CVE-2024-1"]} for each in "AB")))
    for finding_id in (1, 2):
        stored(Note(finding_id=finding_id, author="ada", text="Seen"))
        ticket = stored(Ticket(finding_id=finding_id, connection_name="jira", current_as_of=utc_now()))
        sent = {"rule_name": "r", "mode": "live", "channel": "jira", "send_id": "s"}
        stored(Delivery(ticket_id=ticket.id, status="failed", **sent))

    with open_door(SETUP, [1]) as door:
        door.touch(FINDING, ["resembles_id"], [(1, 2)])
        removal.remove_findings([1])

    assert [(each.id, each.resembles_id) for each in all_of(Finding)] == [(2, None)]
    assert [each.id for each in all_of(FindingDetails)] == [2]
    assert [each.finding_id for each in (*all_of(Note), *all_of(Ticket))] == [2, 2]
    assert [(each.ticket_id, each.status) for each in all_of(Delivery)] == [(None, "skipped"), (2, "failed")]
    assert looked_up(lookups.finding_tags) == looked_up(lookups.finding_vulnerability_ids) == [2]
    assert (len(entries_of(1)), len(entries_of(2)), len(entries_of(1, "asset"))) == (0, 1, 1)


def test_an_emptied_asset_goes_and_the_record_of_its_import_stays(app):
    record = imported(generic("A"))
    imported(generic("B"), product_name="other")
    edit_one(make_admin(), ASSET, 1, edits.set_fields(ASSET, {"tags": ["x"]}))
    make_user(reads=all_of(Asset))

    with open_door(SETUP, [1]):
        removal.remove_findings([1])
        removal.remove_test(1)
        removal.remove_engagement(1)
        removal.remove_asset(1)

    record = fresh(Import, record.id)
    assert (record.asset_id, record.engagement_id, record.test_id) == (None, None, None)
    assert [each.name for each in all_of(Asset)] == ["other"]
    assert [each.asset_id for each in all_of(Grant)] == [2]
    assert (looked_up(lookups.asset_tags), entries_of(1, "asset")) == ([], [])
