"""Preview everything, Why not? and Undo, each held against a real run of a random rule."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.runs import inquiries
from jobs.runs.preview import Preview, preview_everything
from jobs.runs.undo.outlook import undo_outlook
from jobs.runs.undo.start import undo_runs
from jobs.runs.why_not import explain
from models.changes import edit_one, edits
from models.fields import FINDING
from models.findings import Finding
from models.runs import Run
from tests import strategies
from tests.factories import all_of, entries_of, fresh, make_asset, make_findings, make_test, make_user
from tests.graphs import make_rule, run_rule
from tests.support.snapshots import items_now, row_counts

by_hand = st.none() | strategies.statuses.map(edits.set_status)
by_hand |= strategies.severities.map(lambda severity: edits.set_fields(FINDING, {"severity": severity}))
worlds = st.tuples(
    st.lists(st.tuples(strategies.findings, st.integers(0, 4), by_hand), min_size=4, max_size=8),
    st.sampled_from([1, 2, 3, 1000]),
)


def build(app, world):
    """An owner of their own for each example, so that it sees only that example's Findings."""
    rows, app.config["SETTINGS"].chunk_size = world
    writable, readable = make_test(make_asset()), make_test(make_asset())
    owner = make_user(rule_edit=True, writes=[writable.engagement.asset], reads=[readable.engagement.asset])
    ids = []
    for fields, lot, edit in rows:
        ids += make_findings([fields], test=readable if lot == 4 else writable)
        if edit and lot != 4:
            edit_one(owner, FINDING, ids[-1], edit)
    return owner, ids


def counts_of(trace):
    return [(row.node_id, row.status, row.items_in, row.items_out, dict(row.summary)) for row in trace]


def recorded_changes(item_id, run):
    """What the timeline says that the run did to the item: its net changes, and the notes."""
    entries = [entry.changes for entry in entries_of(item_id) if entry.cause.run_id == run.id]
    net = {}
    for changes in entries:
        for name, change in changes.items():
            net[name] = change | {"before": net.get(name, change)["before"]}
    net = {
        name: change for name, change in net.items() if name != "note" and change["before"] != change["after"]
    }
    notes = [changes["note"]["after"] for changes in entries if "note" in changes]
    return (without_the_time(net), notes) if entries else None


def predicted_changes(item):
    return item and (without_the_time(item.changes), [added for _, added in item.notes])


def without_the_time(changes):
    return {name: change for name, change in changes.items() if name != "mitigated"}


def test_preview_everything_predicts_the_run_exactly_and_writes_nothing(app, drain):
    changing = Counter()

    @settings(max_examples=30)
    @given(strategies.graphs(), worlds)
    def predicts(graph, world):
        owner, ids = build(app, world)
        rule = make_rule(owner, graph)

        def stored():
            return (
                row_counts(),
                items_now(ids),
                [each.version for each in all_of(Finding, Finding.id.in_(ids))],
            )

        before = stored()
        token = preview_everything(owner, graph, rule.id)
        drain("runs")
        seen = inquiries.look_up(owner, token, Preview).answer
        assert stored() == before

        run = run_rule(owner, rule)
        changing[run.items_changed > 0] += 1
        assert counts_of(seen.trace) == counts_of(run.trace)
        assert seen.error == run.error_for(owner)
        assert (seen.outlook.items_changed, seen.items_left_alone) == (
            run.items_changed,
            run.items_left_alone,
        )
        sample, actual = (
            {item.id: item for item in seen.outlook.sample},
            [recorded_changes(each, run) for each in ids],
        )
        assert [predicted_changes(sample.get(item_id)) for item_id in ids] == actual
        severities = [changes["severity"] for changes, _ in filter(None, actual) if "severity" in changes]
        assert Counter((each["before"], each["after"]) for each in severities) == {
            (group.change["severity"]["before"], group.change["severity"]["after"]): group.count
            for group in seen.outlook.groups
            if group.field == "severity"
        }

    predicts()
    assert changing[True] >= 8, "the examples should often change something"


def test_why_not_tells_of_each_item_what_the_run_then_does(app):
    compared = Counter()

    @settings(max_examples=30)
    @given(strategies.graphs(), worlds)
    def agrees(graph, world):
        owner, ids = build(app, world)
        rule = make_rule(owner, graph)
        answers = [explain(owner, rule.id, item_id) for item_id in ids]
        run = run_rule(owner, rule)
        assert any(answer.error for answer in answers) == (run.status == "error")
        if run.status == "success":
            compared[any(answer.items_before for answer in answers)] += 1
            assert [predicted_changes(each.changes) for each in answers] == [
                recorded_changes(item_id, run) for item_id in ids
            ]
            for position, row in enumerate(run.trace):
                parts = [answer.trace[position] for answer in answers if answer.rows]
                assert sum(part.items_in for part in parts) == row.items_in
                assert sum((Counter(part.items_out) for part in parts), Counter()) == +Counter(row.items_out)

    agrees()
    assert min(compared[True], compared[False]) >= 3, "some should have a Limit or De-duplicate, and some not"


def test_runs_followed_by_their_undo_restore_every_item(app, drain):
    changing = Counter()

    @settings(max_examples=30)
    @given(st.lists(strategies.graphs(), min_size=1, max_size=2), worlds)
    def restores(graphs, world):
        owner, ids = build(app, world)
        before = items_now(ids)
        runs = [run_rule(owner, make_rule(owner, graph)) for graph in graphs]
        runs = [run for run in runs if run.change_set_id]
        changing[items_now(ids) != before] += 1
        if runs:
            shown = undo_outlook(owner, [run.change_set_id for run in runs]).by_kind["finding"]
            first = undo_runs(owner, [run.id for run in runs])
            drain("runs")
            assert (fresh(Run, first).status, shown.stays) == ("success", [])
            put_back = {
                item_id for item_id in ids if any(entry.cause.by == "undo" for entry in entries_of(item_id))
            }
            assert {item.id for item in shown.outlook.sample} == put_back
        assert items_now(ids) == before

    restores()
    assert changing[True] >= 8, "the examples should often change something"
