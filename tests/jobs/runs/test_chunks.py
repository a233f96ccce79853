"""A run works a chunk at a time, and shows signs of life as it goes."""

import tracemalloc

import pytest

from jobs.deliveries.asking import Asker
from jobs.nodes.flow import Limit
from jobs.runs import heartbeat
from models.deliveries import Delivery
from tests.factories import all_of, entries_of, make_findings
from tests.graphs import graph, make_rule, manual, node, run_graph, run_rule, tag, when

pytest_plugins = ["tests.standins.fixtures"]
pytestmark = pytest.mark.databases("sqlite")


@pytest.fixture
def beats(monkeypatch):
    stamped = []
    monkeypatch.setattr(heartbeat, "_SHORTEST_BEAT_SECONDS", 0)
    monkeypatch.setattr(
        heartbeat, "_store", lambda _, beat: stamped.append((beat.phase, beat.done, beat.total))
    )
    return stamped


def test_a_run_covers_its_whole_scope_a_thousand_items_at_a_time(owner, monkeypatch):
    make_findings(2001)
    sizes = []
    monkeypatch.setattr(Limit, "run", lambda _, items, step: sizes.append(len(items)) or {"out": items})

    run = run_graph(owner, manual(), node("flow.limit"), tag("seen"))

    assert (sizes, run.items_changed) == ([1000, 1000, 1], 2001)
    assert all(row.seconds > 0 for row in run.trace)


@pytest.mark.settings(chunk_size=10)
def test_four_times_the_scope_takes_about_the_same_memory(owner):
    rule = make_rule(owner, manual(), when("finding.description", "contains", "x"), tag("{{ctx.run_id}}"))

    def peak_with(more):
        make_findings(more, description="x" * 50_000)
        tracemalloc.start()
        try:
            assert run_rule(owner, rule).items_left_alone == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    run_rule(owner, rule)  # loads what any first run loads
    small, large = peak_with(50), peak_with(150)

    assert large < 1.5 * small


@pytest.mark.settings(chunk_size=2)
@pytest.mark.parametrize(("read", "batches"), [("title", (8, 9)), ("description", (2, 4, 6, 8, 9))])
def test_progress_is_stamped_after_each_chunk_and_batch_and_long_text_keeps_batches_small(
    owner, beats, read, batches
):
    make_findings(9, **{read: "x"})

    run_graph(owner, manual(), when(f"finding.{read}", "contains", "x"), tag("seen"))

    assert beats == [
        *(("planning", done, 9) for done in (0, 2, 4, 6, 8, 9)),
        *(("applying", done, 9) for done in batches),
    ]


def test_a_heartbeat_is_stamped_whenever_the_model_has_answered(owner, model, beats, monkeypatch):
    make_findings(6)
    answered = []
    monkeypatch.setattr(Asker, "_remember", lambda _, new: answered.extend([len(beats)] * len(new)))

    run_graph(owner, manual(), node("ai.ask", connection="ai", question="Is it real?"))

    # Each answer's next beat is one from within the chunk, not the one at its end.
    assert [beats[place] for place in answered] == [("planning", 0, 6)] * 6


@pytest.mark.parametrize("chunk_size", [1, 2, 1000])
def test_the_send_ceiling_takes_the_lowest_ids_once_each_at_any_chunk_size(
    owner, slack, settings, chunk_size
):
    settings.chunk_size, settings.max_per_item_sends = chunk_size, 3
    ids = make_findings(5)
    nodes = [manual(), tag("a", "a"), tag("b", "b"), node("notify.slack", connection="slack", per_item=True)]

    run = run_graph(owner, graph(nodes, "start>a", "start>b", "a>slack", "b>slack"))

    assert run.trace[-1].items_in == 10
    assert [delivery.status for delivery in all_of(Delivery)] == ["simulated"] * 3 + ["skipped"]
    assert [[entry.action for entry in entries_of(each)].count("notified") for each in ids] == [1, 1, 1, 0, 0]
