"""What others meet while a run is halfway through writing its changes."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from jobs.runs.cancel import cancel_run
from jobs.runs.heartbeat import Heartbeat
from models.accounts import user_named
from models.changes import edit_one, edits
from models.errors import Conflict
from models.fields import FINDING
from models.findings import Finding
from models.provenance import Provenance
from models.runs import Run
from tests.factories import all_of, make_admin, make_findings
from tests.graphs import manual, run_graph, tag

pytestmark = pytest.mark.settings(chunk_size=1)


@pytest.fixture
def halfway(app, monkeypatch):
    """Runs a rule over two Findings, and starts the action on another connection between them."""

    def in_its_own_context(action):
        with app.app_context():
            return action()

    def run_with(action, patience):
        started = []

        def applying(self, done, total):
            if done == 1:
                started.append(pool.submit(in_its_own_context, action))
                started.append(not wait(started, patience).done)

        make_findings(2)
        monkeypatch.setattr("jobs.engine.plan.CHUNKS_PER_LIGHT_BATCH", 1)
        monkeypatch.setattr(Heartbeat, "applying", applying)
        with ThreadPoolExecutor(1) as pool:
            assert run_graph(make_admin("admin"), manual(), tag("rule")).status == "success"
        outcome, had_to_wait = started
        return outcome, had_to_wait

    return run_with


def test_a_reader_sees_none_of_it_and_does_not_wait(halfway):
    def look():
        tags = [finding.tags for finding in all_of(Finding)]
        return tags, {entry.action for entry in all_of(Provenance)}, all_of(Run)[0].status

    seen, had_to_wait = halfway(look, patience=60)

    assert (seen.result(), had_to_wait) == (([(), ()], {"created"}, "running"), False)


def test_an_edit_waits_its_turn_and_builds_on_what_the_run_wrote(halfway):
    edited, had_to_wait = halfway(
        lambda: edit_one(user_named("admin"), FINDING, 2, edits.add_tags(["mine"])), patience=0.5
    )

    assert (edited.result(), had_to_wait) == (True, True)
    assert [finding.tags for finding in all_of(Finding)] == [("rule",), ("rule", "mine")]


def test_it_is_too_late_to_cancel(halfway):
    cancelled, _ = halfway(lambda: cancel_run(user_named("admin"), 1), patience=0.5)

    with pytest.raises(Conflict, match="started to commit"):
        cancelled.result()
    assert [finding.tags for finding in all_of(Finding)] == [("rule",), ("rule",)]
