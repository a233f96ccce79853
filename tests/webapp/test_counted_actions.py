"""An action on all that match takes what its dialog counted, or asks again."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from jobs.runs.start import retry, run_now
from models.assets import Asset
from models.changes import edit_one, edits
from models.database import db, write
from models.fields import FINDING
from models.findings import Finding
from models.runs import Run
from tests.factories import all_of, fresh, make_admin, make_asset, make_findings, make_user
from tests.graphs import make_rule, manual, tag
from tests.support.pages import counted_in, sign_in, text_of
from tests.support.waiting import wait_for


@pytest.fixture
def admin(client):
    sign_in(client, user := make_admin())
    return user


def tagging_form(client, address):
    return counted_in(client.get(address)) | {"add_tags": "x"}


@pytest.mark.parametrize(
    ("items", "model", "add"),
    [("findings", Finding, lambda: make_findings(1)), ("assets", Asset, make_asset)],
)
def test_an_edit_is_refused_with_the_new_count_when_more_have_come(client, admin, items, model, add):
    add()
    form = tagging_form(client, f"/{items}/counted")
    add()
    refusal = client.post(f"/{items}/edit", data=form)
    assert refusal.status_code == 409 and f"moved from 1 to 2 {items.title()}." in text_of(refusal)
    assert [each.tags for each in all_of(model)] == [(), ()]
    client.post(f"/{items}/edit", data=form | {"counted": refusal.headers["X-Counted"]})
    assert [each.tags for each in all_of(model)] == [("x",), ("x",)]


def test_an_edit_is_refused_when_as_many_match_but_not_the_same(client, admin):
    leaves, joins = make_findings([{"severity": "Low"}, {"severity": "High"}])
    form = tagging_form(client, "/findings/counted?severity=Low")
    edit_one(admin, FINDING, leaves, edits.set_fields(FINDING, {"severity": "High"}))
    edit_one(admin, FINDING, joins, edits.set_fields(FINDING, {"severity": "Low"}))
    refusal = client.post("/findings/edit?severity=Low", data=form)
    assert refusal.status_code == 409 and "still 1 Finding, but" in text_of(refusal)
    assert [each.tags for each in all_of(Finding)] == [(), ()]


def test_an_edit_that_is_applied_before_the_count_has_loaded_asks_first(client, admin):
    make_findings(2)
    refusal = client.post("/findings/edit", data=tagging_form(client, "/findings"))
    assert refusal.status_code == 409 and "The count was not ready. It is 2 Findings." in text_of(refusal)


def test_only_what_the_user_may_edit_is_counted(client):
    own, other = make_asset(), make_asset()
    make_findings(2, asset=own)
    sign_in(client, make_user(writes=[own], reads=[other]))
    form = tagging_form(client, "/findings/counted")
    make_findings(1, asset=other)
    assert text_of(client.get("/findings/counted")) == "2 Findings"
    page = client.post("/findings/edit", data=form, follow_redirects=True)
    assert "Changed 2 Findings. You may not edit 1." in text_of(page)


@pytest.mark.databases("postgresql")
def test_the_count_includes_what_commits_while_the_edit_waits_for_its_lock(client, admin):
    asset = make_asset()
    first, second = make_findings([{"severity": "Low"}, {"severity": "High"}], asset=asset)
    form = tagging_form(client, "/findings/counted?severity=Low")
    waiting = sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted")
    with ThreadPoolExecutor() as pool:
        with write():
            edit_one(admin, FINDING, second, edits.set_fields(FINDING, {"severity": "Low"}))
            reply = pool.submit(client.post, "/findings/edit?severity=Low", data=form)
            wait_for(lambda: db.session.scalar(waiting), "the edit to wait")
        assert reply.result().status_code == 409
    assert fresh(Finding, first).tags == fresh(Finding, second).tags == ()


def test_run_anyway_stops_again_when_it_would_change_more_than_it_said(admin, drain):
    make_findings(3)
    stopped = run_now(admin, make_rule(admin, manual(), tag("x"), change_guard=2).id)
    drain()
    make_findings(2)
    again = retry(admin, stopped, ignore_guard=True)
    drain()
    assert fresh(Run, again).error == "It would change 5 Findings, and Run anyway was confirmed for 3."
    last = retry(admin, again, ignore_guard=True)
    drain()
    assert fresh(Run, last).items_changed == 5
