import pytest

from jobs.runs.start import run_now
from models.database import write
from models.rules import Rule
from models.runs import Run
from tests.factories import all_of, fresh, make_admin, make_findings, make_user
from tests.graphs import make_rule, manual, node, run_rule, tag
from tests.support.pages import counted_queries, links_in, sign_in, text_of

HTMX = {"HX-Request": "true"}


@pytest.fixture
def owner(app):
    return make_user(rule_edit=True)


@pytest.fixture
def rule(owner):
    return make_rule(owner, manual(), tag("seen"), name="<i>Tagger</i>")


def test_run_now_says_what_it_will_do_then_links_to_the_run(client, owner, rule):
    page = sign_in(client, owner).get("/rules")
    assert "Run Now Sweeps the whole scope. Edits are real; messages and tickets are held." in text_of(page)
    assert "<i>" not in page.text
    reply = client.post(f"/rules/{rule.id}/run-now", headers=HTMX)
    [run] = all_of(Run)
    assert (links_in(reply), run.status, run.triggered_by_id) == ([f"/runs/{run.id}"], "queued", owner.id)
    assert "No worker is running" in text_of(client.get("/rules"))


@pytest.mark.parametrize("action", ["run-now", "apply-to-all", "enable", "cancel-queue", "delete"])
def test_another_editor_is_neither_offered_nor_allowed_the_owners_actions(client, rule, action):
    assert f"/{action}" not in sign_in(client, make_user(rule_edit=True)).get("/rules").text
    assert client.post(f"/rules/{rule.id}/{action}").status_code == 403


def test_taking_a_rule_over_disables_it(client, owner, rule):
    sign_in(client, owner).post(f"/rules/{rule.id}/enable")
    assert fresh(Rule, rule.id).enabled
    other = make_user(rule_edit=True)
    sign_in(client, other).post(f"/rules/{rule.id}/take-ownership")
    rule = fresh(Rule, rule.id)
    assert (rule.owner_id, rule.enabled) == (other.id, False)


def test_a_rule_that_changed_since_the_list_was_drawn_is_not_enabled(client, owner, rule):
    assert sign_in(client, owner).post(f"/rules/{rule.id}/enable", data={"version": 0}).status_code == 409


def test_the_list_polls_only_until_the_queue_is_cancelled(client, owner, rule):
    run_now(owner, rule.id)
    run_now(owner, rule.id)
    assert "every 1s" in sign_in(client, owner).get("/rules").text
    page = client.post(f"/rules/{rule.id}/cancel-queue", data={"runs": "1 2"}, follow_redirects=True)
    assert "Cancelled 2 runs." in text_of(page)
    assert "every 1s" not in page.text


def test_cancelling_a_queue_leaves_runs_that_came_after_the_count(client, owner, rule):
    counted = run_now(owner, rule.id)
    run_now(owner, rule.id)
    page = sign_in(client, owner).post(
        f"/rules/{rule.id}/cancel-queue", data={"runs": counted}, follow_redirects=True
    )
    assert "Cancelled 1 run. The queue still has 1 run" in text_of(page)
    assert client.post(f"/rules/{rule.id}/cancel-queue", data={"runs": counted}).status_code == 409
    assert [run.status for run in all_of(Run)] == ["cancelled", "queued"]


def test_a_deleted_rules_run_and_entries_still_show_its_name(client, rule):
    admin, [finding_id] = make_admin(), make_findings(1)
    sign_in(client, admin).post(f"/rules/{rule.id}/take-ownership")
    rule_id, run_id = rule.id, run_rule(admin, rule).id
    assert "No rules yet" in text_of(client.post(f"/rules/{rule_id}/delete", follow_redirects=True))
    for address in ("/runs", f"/runs/{run_id}", f"/findings/{finding_id}"):
        page = client.get(address)
        assert "<i>Tagger</i>" in text_of(page)
        assert "<i>" not in page.text
    assert f"/rules/{rule_id}" not in links_in(client.get(f"/runs/{run_id}"))


def test_an_enabled_rule_that_cannot_run_says_why(client, owner):
    make_rule(make_admin(), node("trigger.schedule"), enabled=True)
    make_rule(owner, manual(), enabled=True)
    with write():
        owner.is_active = False
    text = text_of(sign_in(client, make_user(rule_view=True)).get("/rules"))
    assert "It has no schedule. Cannot run" in text
    assert "It has no active owner." in text


def test_filters_narrow_the_list(client, owner, rule):
    make_rule(make_admin(), manual(), name="Theirs", enabled=True)
    sign_in(client, owner)
    for query, names in (
        ("mine=true", ["Tagger"]),
        ("mine=false", ["Theirs"]),
        ("q=HEIR&enabled=true", ["Theirs"]),
    ):
        text = text_of(client.get(f"/rules?{query}"))
        assert [name for name in ("Tagger", "Theirs") if name in text] == names


def test_each_rule_shows_its_latest_twelve_runs_with_the_same_queries(client, owner, rule):
    with counted_queries() as few:
        sign_in(client, owner)
        few.clear()
        client.get("/rules")
    quiet = run_rule(owner, make_rule(owner, manual())).id
    ids = [run_rule(owner, rule).id for _ in range(14)]
    with counted_queries() as many:
        page = client.get("/rules")
    assert {link for link in links_in(page) if link.startswith("/runs/")} == {
        f"/runs/{id}" for id in (quiet, *ids[2:])
    }
    assert len(few) == len(many) == 9


@pytest.mark.parametrize(
    ("mode", "sends"),
    [("simulate", "messages and tickets are held"), ("live", "so are messages and tickets")],
)
def test_the_list_and_the_editor_both_say_what_the_mode_means_for_run_now(client, mode, sends):
    owner = make_user(rule_edit=True)
    rule = make_rule(owner, manual(), mode=mode)

    for page in ("/rules", f"/rules/{rule.id}"):
        assert f"Edits are real; {sends}." in text_of(sign_in(client, owner).get(page))
