"""Undo's page: what it would do, and the button that does it."""

from collections import Counter

import sqlalchemy as sa
from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from jobs.deliveries.manage import count_by_status
from jobs.rules.access import controls
from jobs.runs.inquiries import QUICK_ITEMS
from jobs.runs.undo.outlook import UndoOutlook, undo_outlook
from jobs.runs.undo.start import MOST_RUNS, distinct_ids, newest_first, undo, undoable_run
from models.changes.records import Decision
from models.database import db
from models.errors import NotFound, Refused
from models.fields import KINDS
from models.runs import MAX_DEPTH, UNFINISHED, Run
from webapp.access import rule_edit_required, viewer
from webapp.answers import answer_to
from webapp.items.timeline import field_changes
from webapp.replies import go
from webapp.runs.latest import successful_undos

blueprint = Blueprint("undo", __name__)


@blueprint.get("/undo")
@rule_edit_required
def show() -> str:
    runs, refusals = _chosen_runs()
    ids = [run.id for run in runs]
    is_slow = sum(run.items_changed for run in runs) > QUICK_ITEMS
    cascade = _cascade_of(ids)
    undone_before = successful_undos(ids)
    return render_template(
        "undo/show.html",
        runs=runs,
        refusals=refusals,
        inquiry=answer_to(undo_outlook, UndoOutlook, ids, slow=is_slow, as_of=len(undone_before)),
        deliveries=Counter(count_by_status(ids)),
        cascade=cascade,
        with_cascade=[*ids, *(run.id for run in cascade if run.is_finished and controls(viewer(), run.rule))],
        most_runs=MOST_RUNS,
        undone_before=undone_before,
        enabled_rules={run.rule.id: run.rule for run in runs if run.rule and run.rule.enabled}.values(),
        kinds=KINDS,
        field_changes=field_changes,
        decision=lambda record: record and Decision(*record),
    )


@blueprint.post("/undo")
@rule_edit_required
def start() -> ResponseReturnValue:
    run_ids = request.form.getlist("run", type=int)
    undo_id = undo(viewer(), run_ids, request.form.getlist("disable", type=int))
    in_turn = "The runs are undone one after another, newest first. This is the first."
    return go(url_for("runs.show", run_id=undo_id), in_turn if len(run_ids) > 1 else None)


def _chosen_runs() -> tuple[list[Run], list[str]]:
    """A selection may hold runs that cannot be undone. It is refused only if it holds no others."""
    runs, refusals = [], dict[int, Refused]()
    for run_id in distinct_ids(abs(each) for each in request.args.getlist("run", type=int)):
        try:
            runs.append(undoable_run(viewer(), run_id))
        except Refused as refusal:
            refusals[run_id] = refusal
    if not runs:
        raise next(iter(refusals.values()), NotFound("There is no such run."))
    named = [
        each.message if f"#{run_id}" in each.message else f"Run #{run_id}: {each.message}"
        for run_id, each in refusals.items()
    ]
    return newest_first(runs), named


def _cascade_of(run_ids: list[int]) -> list[Run]:
    """The runs that these woke, at any depth, and that changed something or still may."""
    sources = [sa.select(Run.id).where(Run.id.in_(run_ids))]
    for _ in range(MAX_DEPTH):
        sources.append(sa.select(Run.id).where(Run.source_run_id.in_(sources[-1])).correlate(None))
    woken = Run.id.in_(sa.union_all(*sources[1:])) & Run.id.not_in(run_ids)
    matters = (Run.items_changed > 0) | Run.status.in_(UNFINISHED)
    return list(db.session.scalars(sa.select(Run).where(woken, matters).order_by(Run.id).limit(MOST_RUNS)))
