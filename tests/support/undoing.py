"""Undoing in a test, through the real queue."""

from flask import current_app

from jobs.runs.undo.outlook import undo_outlook
from jobs.runs.undo.start import undo_edit, undo_import, undo_runs
from models.imports import Import
from models.runs import Run
from tests.factories import fresh
from tests.support.draining import drain_queues


def undone(user, done, *, remove_decided=False):
    """Undoes a run, an import or the result of an edit, and checks that it does what its summary said."""
    promised = undo_outlook(user, [done.change_set_id], remove_decided).total
    if isinstance(done, Import):
        run_id = undo_import(user, done.id, remove_decided)
    else:
        run_id = undo_runs(user, [done.id]) if isinstance(done, Run) else undo_edit(user, done.change_set_id)
    drain_queues(current_app._get_current_object(), "runs")
    run = fresh(Run, run_id)
    assert (run.status, run.error, run.items_changed) == ("success", None, promised)
    return run
