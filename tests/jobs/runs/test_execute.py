import pytest
import sqlalchemy as sa

from jobs.nodes.flow import Limit
from jobs.rules.save import update_rule
from jobs.runs import apply
from jobs.runs.start import retry, run_now
from models.changes import checked_fields, edit_one, edits
from models.database import db, write
from models.errors import Conflict
from models.fields import ASSET, FINDING
from models.filters import in_scope
from models.findings import Finding, Note
from models.lookups import finding_tags
from models.provenance import Cause, Provenance
from models.runs import Run
from models.users import Grant
from tests.factories import all_of, entries_of, fresh, make_admin, make_asset, make_findings, make_user
from tests.graphs import graph, make_rule, manual, node, on_finding, run_graph, run_rule, tag, trace_of, when

pytestmark = [pytest.mark.usefixtures("app"), pytest.mark.settings(chunk_size=2)]
RAISE = node("finding.set_severity", "raise", severity="Critical")


@pytest.fixture
def owner(app):
    return make_admin("owner")


@pytest.fixture
def meanwhile(monkeypatch):
    """Runs an action once, after a plan has been made and before it is applied."""

    def arrange(action):
        real, pending = apply.write, [action]

        def write_after_the_action():
            while pending:
                pending.pop()()
            return real()

        monkeypatch.setattr(apply, "write", write_after_the_action)

    return arrange


def listed(user, **scope):
    return [finding.id for finding in all_of(Finding, in_scope(FINDING, scope, user))]


def test_a_run_records_who_what_and_when_and_a_trace_that_totals_all_chunks(owner):
    make_findings([{"component_name": "log4j-core"}] * 3 + [{"component_name": "flask"}, {}])
    run = run_graph(owner, manual(), when("finding.component_name", "contains", "LOG4J"), RAISE, name="Log4j")

    assert (run.status, run.trigger, run.triggered_by.username, run.owner_id) == (
        "success",
        "manual",
        "owner",
        owner.id,
    )
    assert (run.rule_name, run.version.number, run.mode, run.depth, run.source_run_id) == (
        "Log4j",
        1,
        "simulate",
        0,
        None,
    )
    assert run.queued <= run.started <= run.finished
    assert (run.items_changed, run.items_left_alone) == (3, 2)
    assert [(row.order, row.node_id, row.status, row.items_in, row.items_out) for row in run.trace] == [
        (1, "start", "success", 5, {"out": 5}),
        (2, "check", "success", 5, {"true": 3, "false": 2}),
        (3, "raise", "success", 3, {"out": 3}),
    ]
    assert run.trace[1].conditions == [
        {"text": "finding.component_name contains LOG4J", "held": 3, "empty": 1, "unreadable": 0}
    ]
    assert run.trace[2].summary == {"changed": 3, "unchanged": 0}


def test_a_change_is_on_the_timeline_with_its_rule_run_and_node(owner):
    (finding_id,) = make_findings(1)
    run = run_graph(owner, manual(), RAISE, tag("urgent"), name="Escalate")
    _, raised, tagged = entries_of(finding_id)
    cause = raised.cause
    assert (cause.rule_id, cause.rule_name, cause.run_id, cause.node_id) == (
        run.rule_id,
        "Escalate",
        run.id,
        "raise",
    )
    assert cause.username is None
    assert set(raised.changes) == {"severity", "sla_expiration_date"}
    assert tagged.changes == {"tags": {"before": [], "after": ["urgent"], "truncated": False}}


def test_a_repeated_sweep_writes_nothing(owner):
    make_findings(3)
    rule = make_rule(
        owner, manual(), RAISE, tag("a"), node("finding.add_note", note="Seen {{finding.title}}")
    )
    run_rule(owner, rule)
    entries = len(all_of(Provenance))
    again = run_rule(owner, rule)
    assert (again.items_changed, again.items_left_alone) == (0, 3)
    assert (len(all_of(Provenance)), len(all_of(Note)), {f.version for f in all_of(Finding)}) == (
        entries,
        3,
        {2},
    )


def test_ties_in_the_order_go_by_the_node_list_and_later_nodes_see_earlier_edits(owner):
    make_findings(1)
    nodes = [when("finding.severity", "eq", "Critical", "late"), manual(), RAISE, tag("x", "second")]
    run = run_graph(owner, graph(nodes, "start>second", "start>raise", "second>late"))
    assert [row.node_id for row in run.trace] == ["start", "raise", "second", "late"]
    assert trace_of(run)["late"].items_out == {"true": 1, "false": 0}


def test_an_item_that_arrives_twice_counts_twice_and_is_edited_once(owner):
    (finding_id,) = make_findings(1)
    append = node("finding.set_field", "end", field="impact", mode="append", value="!")
    run = run_graph(
        owner, graph([manual(), tag("a", "a"), tag("b", "b"), append], "start>a", "start>b", "a>end", "b>end")
    )
    assert (trace_of(run)["end"].items_in, trace_of(run)["end"].summary) == (
        2,
        {"changed": 1, "unchanged": 0},
    )
    assert fresh(Finding, finding_id).details.impact == "!"


def test_a_node_that_nothing_feeds_and_an_empty_scope_still_leave_trace_rows(owner):
    run = run_graph(owner, graph([manual(), node("flow.fail")]))
    assert [(row.status, row.items_in) for row in run.trace] == [("success", 0), ("success", 0)]


def test_a_rule_that_edits_the_field_its_scope_filters_on_misses_nothing(owner):
    make_findings(7)
    assert run_graph(owner, manual(severity="Medium"), RAISE).items_changed == 7


def test_a_failure_in_the_last_chunk_leaves_everything_as_it_was_and_names_the_node(owner):
    ids = make_findings([{}] * 4 + [{"title": "Poison"}])
    make_rule(owner, on_finding("any"), tag("woken"), enabled=True)
    tables = [Finding.__table__, Note.__table__, Provenance.__table__, Cause.__table__, finding_tags]
    before = [db.session.execute(sa.select(table)).all() for table in tables]

    stop = node("flow.fail", "stop", message="Cannot handle {{finding.title}}")
    note = node("finding.add_note", note="Noted")
    run = run_graph(
        owner, manual(), RAISE, tag("x"), note, when("finding.title", "eq", "poison"), stop, tag("y", "after")
    )

    assert [db.session.execute(sa.select(table)).all() for table in tables] == before
    assert [other.id for other in all_of(Run)] == [run.id]
    assert (run.status, run.items_changed, run.error_item_id) == ("error", 0, ids[-1])
    assert [row.status for row in run.trace] == ["success"] * 5 + ["error", "not_run"]
    assert (
        run.error_for(owner)
        == f'Node "Stop With an Error" (stop) failed on Finding {ids[-1]}: Cannot handle Poison'
    )
    assert (
        run.error_for(make_user(rule_view=True)) == 'Node "Stop With an Error" (stop) failed: Cannot handle …'
    )


def test_a_crash_inside_a_node_is_pinned_on_it_without_leaking_its_text(owner, monkeypatch):
    make_findings(1)
    monkeypatch.setattr(Limit, "run", lambda *_: {}["secret title"])
    run = run_graph(owner, manual(), RAISE, node("flow.limit"))
    assert (run.status, trace_of(run)["limit"].status) == ("error", "error")
    assert "unexpected KeyError" in run.error
    assert "secret" not in run.error_for(owner)


def test_a_crash_while_applying_rolls_back_the_chunks_already_written(owner, monkeypatch):
    make_findings(9)
    monkeypatch.setattr(apply, "move_run", lambda *_, **__: 1 / 0)
    run = run_graph(owner, manual(), RAISE)
    assert (run.status, {finding.severity for finding in all_of(Finding)}) == ("error", {"Medium"})


def test_an_edit_made_during_a_run_is_never_overwritten(owner, meanwhile):
    first, _ = make_findings(2)
    by_hand = edits.together(edits.add_tags(["mine"]), edits.set_fields(FINDING, {"severity": "Low"}))
    meanwhile(lambda: edit_one(owner, FINDING, first, by_hand))
    run = run_graph(owner, manual(), RAISE, tag("rule"))
    assert [(f.severity, f.tags) for f in all_of(Finding)] == [
        ("Low", ("mine", "rule")),
        ("Critical", ("rule",)),
    ]
    assert trace_of(run)["raise"].summary == {"changed": 1, "unchanged": 0, "kept": 1}


def test_a_change_to_the_asset_during_a_run_is_noticed(owner, meanwhile):
    public, private = make_asset(internet_accessible=True), make_asset()
    make_findings(1, asset=public), make_findings(1, asset=private)

    def swap():
        for asset, value in ((public, False), (private, True)):
            edit_one(owner, ASSET, asset.id, checked_fields(owner, ASSET, {"internet_accessible": value}))

    meanwhile(swap)
    run_graph(owner, manual(), when("product.internet_accessible", "eq", True), RAISE)
    assert [finding.severity for finding in all_of(Finding)] == ["Medium", "Critical"]


def test_rights_lost_during_a_run_are_not_used(app, meanwhile):
    asset = make_asset()
    user = make_user(rule_edit=True, writes=[asset])
    make_findings(2, asset=asset)

    def demote():
        with write() as session:
            session.execute(sa.update(Grant).values(role="reader"))

    meanwhile(demote)
    run = run_graph(user, manual(), RAISE)
    assert (run.status, run.items_changed, run.trace[1].summary["not_permitted"]) == ("success", 0, 2)


def test_a_rule_sees_what_its_owner_sees_and_edits_what_they_may_edit(app):
    writable, readable = make_asset(), make_asset()
    user = make_user(rule_edit=True, writes=[writable], reads=[readable.organization])
    mine = make_findings(1, asset=writable)
    make_findings(2, asset=readable), make_findings(4)
    run = run_rule(make_admin(), make_rule(user, manual(), RAISE))
    assert (run.trace[0].items_in, run.trace[1].items_out) == (3, {"out": 3})
    assert run.trace[1].summary == {"changed": 1, "unchanged": 0, "not_permitted": 2}
    assert listed(make_admin(), severity="Critical") == mine


def test_a_rule_with_no_active_owner_fails_and_says_why(owner):
    rule = make_rule(owner, manual(), RAISE)
    with write():
        owner.is_active = False
    run = run_rule(make_admin(), rule)
    assert (run.status, "no active owner" in run.error) == ("error", True)


def test_a_stored_scope_that_has_gone_bad_fails_the_run_and_never_widens(owner):
    make_findings(1)
    rule = make_rule(owner, manual(tag="x"), RAISE)
    run_id = run_now(owner, rule.id)
    with write():
        version = db.session.get(Run, run_id).version
        version.graph = graph([manual(tgs="x"), RAISE], "start>raise")
    run = run_rule(owner, rule)
    assert (run.status, run.trace[0].status, all_of(Finding)[0].severity) == ("error", "error", "Medium")
    assert 'no filter "tgs"' in run.error


def test_a_sweeps_left_alone_list_is_its_scope_now_minus_what_it_changed(owner):
    changed, stays, leaves, _ = make_findings([{"cwe": 79}, {}, {}, {"severity": "Low"}])
    run = run_graph(owner, manual(severity="Medium"), when("finding.cwe", "eq", 79), tag("xss"))
    edit_one(owner, FINDING, leaves, edits.set_fields(FINDING, {"severity": "High"}))
    (since,) = make_findings(1)
    assert listed(owner, changed_by_run=run.id) == listed(owner, changed_by_rule=run.rule_id) == [changed]
    assert listed(owner, left_alone_by_run=run.id) == [stays, since]


def test_another_runs_left_alone_list_is_what_entered_minus_what_it_changed(owner):
    _, entered = make_findings([{"cwe": 79}, {}])
    run = run_graph(owner, on_finding("created"), when("finding.cwe", "eq", 79), tag("xss"))
    make_findings(1)
    assert listed(owner, left_alone_by_run=run.id) == [entered]


def test_a_scope_that_names_its_own_run_does_not_loop(owner):
    make_findings(1)
    run = run_graph(owner, manual(left_alone_by_run=1), RAISE)
    assert (run.id, listed(owner, left_alone_by_run=1)) == (1, [])


def test_the_change_guard_stops_a_run_and_run_anyway_lifts_it_once(owner, drain):
    make_findings(3)
    rule = make_rule(owner, manual(), RAISE, change_guard=2)
    run = run_rule(owner, rule)
    assert (run.status, run.would_change, listed(owner, severity="Critical")) == ("error", 3, [])
    assert "would change 3 Findings, and the rule's change guard allows 2" in run.error

    anyway = retry(owner, run.id, ignore_guard=True)
    drain()
    assert (fresh(Run, anyway).items_changed, fresh(Run, anyway).retry_of_id) == (3, run.id)

    make_findings(3)
    stopped = run_rule(owner, rule)
    update_rule(owner, rule.id, {"graph": graph([manual(), tag("x")], "start>add_tags")})
    with pytest.raises(Conflict, match="graph has changed"):
        retry(owner, stopped.id, ignore_guard=True)
