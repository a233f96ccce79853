import pytest

from jobs.queues import redis
from jobs.runs import inquiries, outlook
from jobs.runs.preview import Preview, preview, preview_everything
from models.database import write
from models.errors import Forbidden, Refused
from tests.factories import make_asset, make_findings, make_user
from tests.graphs import chain, make_rule, manual, node, on_finding, run_rule, tag
from tests.sending import dispatch
from tests.support.snapshots import items_now, row_counts

pytest_plugins = ["tests.standins.fixtures"]

RAISING = chain(manual(), node("finding.set_severity", severity="High"))


def test_it_looks_at_25_items_says_so_and_lists_each_change(owner):
    ids = make_findings(30)
    seen = preview(owner, RAISING)
    assert (seen.scope_total, seen.truncated, seen.trace[0].summary) == (30, True, {"not_looked_at": 5})
    assert [item.id for item in seen.outlook.sample] == ids[:25]
    assert seen.outlook.sample[0].changes["severity"] == {
        "before": "Medium",
        "after": "High",
        "truncated": False,
    }
    assert not preview(owner, RAISING, limit=100).truncated
    with pytest.raises(Refused, match="1 to 100"):
        preview(owner, RAISING, limit=101)


def test_it_leaves_no_edit_run_event_or_delivery_and_shows_the_message(owner, slack):
    ids = make_findings(2)
    make_rule(owner, on_finding("any"), tag("heard"), enabled=True)
    rule = make_rule(owner, manual(), tag("hot"), node("notify.slack", connection="slack"), mode="live")
    before = row_counts(), items_now(ids)
    seen = preview(owner, rule.graph, rule.id)
    assert (seen.message_total, seen.messages[0]["item_count"]) == (1, 2)
    assert dispatch() == []
    assert (row_counts(), items_now(ids)) == before


def test_a_graph_that_would_fail_shows_the_error_and_no_changes(owner):
    make_findings(2, title="Old TLS")
    seen = preview(owner, chain(manual(), tag("hot"), node("flow.fail", message="Not {{finding.title}}")))
    assert "Not Old TLS" in seen.error
    assert (seen.outlook.items_changed, seen.outlook.sample) == (0, [])


def test_it_knows_what_the_saved_rule_has_done_once_already(owner):
    make_findings(1)
    rule = make_rule(owner, manual(), node("finding.add_note", note="Look"))
    run_rule(owner, rule)
    assert preview(owner, rule.graph, rule.id).outlook.items_changed == 0


def test_it_has_the_owners_access_only_for_those_who_control_the_rule(owner):
    theirs, mine = make_asset(), make_asset()
    (their_id,), (my_id,) = make_findings(1, asset=theirs), make_findings(1, asset=mine)
    rule = make_rule(make_user(rule_edit=True, writes=[theirs]), RAISING)

    def shown_to(user):
        return [item.id for item in preview(user, RAISING, rule.id).outlook.sample]

    assert shown_to(owner) == [their_id]
    assert shown_to(make_user(rule_edit=True, writes=[mine])) == [my_id]
    with pytest.raises(Forbidden):
        shown_to(make_user(rule_view=True, writes=[theirs]))


@pytest.mark.settings(chunk_size=7)
def test_everything_is_counted_exactly_however_many_values_there_are(owner, drain, monkeypatch):
    monkeypatch.setattr(outlook, "_COUNTED_PER_FIELD", 15)
    make_findings([{"severity": "Low"}] * 10 + [{}] * 110)
    token = preview_everything(owner, chain(*RAISING["nodes"], tag("id-{{finding.id}}")))
    assert inquiries.look_up(owner, token, Preview).is_open
    drain("runs")
    inquiry = inquiries.look_up(owner, token, Preview)
    groups = inquiry.answer.outlook.groups
    assert (inquiry.done, inquiry.total, len(inquiry.answer.outlook.sample)) == (120, 120, 25)
    assert [(each.count, each.change["severity"]["before"]) for each in groups[:2]] == [
        (110, "Medium"),
        (10, "Low"),
    ]
    assert [each.count for each in groups if each.field == "tags"] == [1] * 12 + [108]
    assert inquiries.look_up(make_user(rule_edit=True), token, Preview) is None


@pytest.mark.settings(chunk_size=1)
def test_cancelling_stops_the_worker_at_the_next_chunk(owner, drain, monkeypatch):
    make_findings(5)
    token, chunks = preview_everything(owner, RAISING), []

    def cancel_after_two(self, items, step):
        chunks.append(items)
        if len(chunks) == 2:
            inquiries.cancel(owner, token)
        return {"out": items}

    monkeypatch.setattr("jobs.nodes.finding_decisions.SetSeverity.run", cancel_after_two)
    drain("runs")
    assert (len(chunks), inquiries.look_up(owner, token, Preview)) == (2, None)


def test_a_person_occupies_one_worker_at_most(owner, drain):
    first, second = preview_everything(owner, RAISING), preview_everything(owner, RAISING)
    drain("runs")
    assert "asked for something else" in inquiries.look_up(owner, first, Preview).error
    assert inquiries.look_up(owner, second, Preview).answer.scope_total == 0


def test_an_inquiry_whose_worker_has_died_says_so(owner):
    token = preview_everything(owner, RAISING)
    redis().set(f"triage:inquiry:{owner.id}:{token}", f'{{"token": "{token}", "worker": "gone:1:1"}}')
    assert inquiries.look_up(owner, token, Preview).error == "The worker stopped before it had the answer."


def test_a_worker_answers_nothing_for_a_user_who_was_deactivated_meanwhile(owner, drain):
    token = preview_everything(owner, RAISING)
    with write():
        owner.is_active = False
    drain("runs")
    inquiry = inquiries.look_up(owner, token, Preview)
    assert (inquiry.answer, inquiry.error) == (None, "Your account is no longer active.")
