import pytest

from jobs.rules.save import update_rule
from models.findings import Finding
from models.receivers import Receiver
from models.rules import Rule
from models.runs import Run
from tests.factories import all_of, fresh, make_findings, make_user, stored
from tests.graphs import chain, make_rule, manual, node, on_finding, tag
from tests.support.editing import Editing
from tests.support.pages import sign_in, text_of


@pytest.fixture
def rule(admin):
    return make_rule(admin, manual(), tag("old"))


@pytest.fixture
def editing(client, rule):
    return Editing(client, f"/rules/{rule.id}?node=add_tags")


def saved_tags(rule):
    return fresh(Rule, rule.id).graph["nodes"][1]["config"]["tags"]


def test_saving_a_new_rule_makes_it_disabled_and_moves_to_its_address(new):
    new.type({"rule.name": "Mine", "rule.change_guard": "10"}).act("save")
    (rule,) = all_of(Rule)
    assert (rule.name, rule.change_guard, rule.enabled, rule.mode) == ("Mine", 10, False, "simulate")
    assert new.reply.headers["HX-Replace-Url"] == f"/rules/{rule.id}"
    assert new.act("save").view["version"] == 1


def test_a_refused_save_keeps_the_draft_and_opens_what_is_to_blame(editing, rule):
    editing.type({"set.tags": " "}).act("open", panel="rule").act("save")
    assert (editing.view["panel"], editing.view["node"]) == ("node", "add_tags")
    assert "Not saved. Tags: It cannot be blank." in text_of(editing.reply)
    editing.type({"set.tags": "new"}).act("open", panel="rule").type({"rule.name": ""})
    assert editing.act("select", node="start").act("save").view["panel"] == "rule"
    assert (editing.config("add_tags"), saved_tags(rule)) == ({"tags": "new"}, "old")


def test_run_now_saves_first_then_polls_and_shows_the_counts(client, editing, drain):
    make_findings(2)
    editing.act("run", {"set.tags": "new"})
    poll = f"/rules/editor/runs/{editing.view['run_id']}"
    assert f'hx-get="{poll}"' in editing.reply.text
    assert "HX-Trigger" not in client.get(poll).headers
    drain("runs")
    finished = client.get(poll)
    assert (finished.headers["HX-Trigger"], "hx-get" in finished.text) == ("answered", False)
    assert "2 changed" in text_of(editing.act().reply)
    assert all_of(Finding)[0].tags == ("new",)
    editing.act("select", node="add_tags").type({"set.tags": "newer"})
    assert "2 changed" not in text_of(editing.reply)


def test_preview_is_of_the_unsaved_graph_and_its_counts_last_until_that_changes(editing, rule, drain):
    make_findings(30)
    page = text_of(editing.act("preview", {"set.tags": "new"}).reply)
    assert "Would change 25 Findings Looked at the first 25 of 30 Findings in scope." in page
    assert "+ new" in page
    assert "No worker is running" in text_of(editing.act("preview_everything").reply)
    drain("runs")
    assert "30 would change" in text_of(editing.act("select", node="add_tags").reply)
    assert "would change" not in text_of(editing.type({"set.tags": "other"}).reply)
    assert (saved_tags(rule), all_of(Run)) == ("old", [])


def test_a_refused_preview_limit_does_not_spoil_the_next_preview(editing):
    make_findings(1)
    assert "1 to 100 items" in text_of(editing.act("preview", limit=101).reply)
    assert "Would change 1 Finding" in text_of(editing.act("preview").reply)


def test_preview_everything_can_be_cancelled(client, editing):
    progress = f"/inquiries/{editing.act('preview_everything').view['preview']}"
    assert "hx-get" in client.get(progress).text
    client.post(f"{progress}/cancel")
    assert client.get(progress).headers["HX-Trigger"] == "answered"
    assert "Cancel" not in text_of(editing.act().reply)


def test_a_save_over_a_newer_version_is_refused_and_the_work_can_be_kept_as_a_copy(editing, admin, rule):
    editing.type({"set.tags": "mine"})
    update_rule(admin, rule.id, {"graph": chain(manual(), tag("theirs"))})
    editing.act("switch", enabled=False).act("save")
    assert "yours cannot be saved over it" in text_of(editing.reply)
    assert saved_tags(rule) == "theirs"
    editing.act("save_copy")
    assert [saved_tags(each) for each in all_of(Rule)] == ["theirs", "mine"]


def test_a_version_that_was_not_on_the_screen_is_shown_instead_of_run(editing, admin, rule):
    update_rule(admin, rule.id, {"graph": chain(manual(), tag("theirs"))})
    assert editing.act("run").config("add_tags") == {"tags": "theirs"}
    assert all_of(Run) == []
    assert editing.act("run").view["run_id"] == all_of(Run)[0].id


def test_switching_on_saves_and_switching_off_leaves_the_draft_alone(editing, rule):
    editing.act("switch", {"set.tags": "seen"}, enabled=True).act("switch", mode="live")
    assert (saved_tags(rule), rule.enabled, rule.mode) == ("seen", True, "live")
    editing.act("switch", {"set.tags": ""}, enabled=False).act("switch", mode="simulate")
    assert (saved_tags(rule), rule.enabled, rule.mode) == ("seen", False, "simulate")
    assert editing.config("add_tags") == {"tags": ""}
    editing.act("save", {"set.tags": "later"})
    assert saved_tags(rule) == "later"


def test_an_event_rule_can_be_previewed_on_and_applied_to_all_existing(client, admin, drain):
    make_findings(501)
    editing = Editing(client, f"/rules/{make_rule(admin, on_finding('created'), tag('a')).id}")
    for all_existing, count in ((False, 500), (True, 501)):
        editing.act("preview_everything", all_existing=all_existing)
        drain("runs")
        assert f"Would change {count} Findings" in text_of(editing.act().reply)
    editing.act("run", all_existing=True)
    drain("runs")
    assert all_of(Run)[0].items_changed == 501


def test_a_webhook_rule_has_no_run_now_and_previews_the_sample_or_a_pasted_payload(client, admin):
    first, second = make_findings([{"title": "From the sample"}, {"title": "From the paste"}])
    stored(
        Receiver(
            name="tracker",
            token_hash="",
            encrypted_secrets="",
            owner_id=admin.id,
            sample=f'{{"id": {first}}}',
        )
    )
    nodes = node("trigger.webhook", receiver="tracker"), node("lookup.finding", value="{{webhook.id}}")
    editing = Editing(client, f"/rules/{make_rule(admin, *nodes, tag('a')).id}")
    assert 'id="run-now"' not in editing.reply.text
    assert "From the sample" in text_of(editing.act("preview").reply)
    assert "From the paste" in text_of(editing.act("preview", {"payload": f'{{"id": {second}}}'}).reply)
    assert "cannot be read" in text_of(editing.act("preview", {"payload": "{"}).reply)


@pytest.mark.parametrize("permission", ["rule_view", "rule_edit"])
def test_others_may_look_but_the_server_lets_them_change_and_run_nothing(client, rule, permission):
    editing = Editing(sign_in(client, make_user(**{permission: True})), f"/rules/{rule.id}?node=add_tags")
    assert 'id="run-now"' not in editing.reply.text
    assert editing.send("remove", node="add_tags").status_code == 400
    for do, details in [("run", {}), ("save", {}), ("switch", {"enabled": True})]:
        editing.act(do, {"draft": editing.form["draft"].replace("old", "new")}, **details)
    assert (fresh(Rule, rule.id).version, all_of(Run)) == (1, [])
