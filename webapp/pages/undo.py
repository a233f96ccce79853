"""Undo's page: what undoing runs, an edit or an import would do, and the button that does it."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa
from flask import Blueprint, flash, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from jobs.deliveries.manage import count_by_status
from jobs.rules.access import controls_run, require_rule_edit
from jobs.runs.inquiries import QUICK_ITEMS
from jobs.runs.undo.outlook import UndoOutlook, undo_outlook
from jobs.runs.undo.start import MOST_RUNS, distinct_ids, newest_first, undo
from jobs.runs.undo.targets import Target, undoable, undoable_import, undoable_run
from models.change_sets import ChangeSet
from models.changes.records import Decision
from models.database import db
from models.errors import NotFound, Refused
from models.fields import KINDS
from models.runs import MAX_DEPTH, UNFINISHED, Run
from webapp.access import viewer
from webapp.answers import answer_to
from webapp.items.timeline import field_changes
from webapp.replies import go

blueprint = Blueprint("undo", __name__)


@blueprint.get("/undo")
def show() -> str:
    targets, refusals = _chosen(request.args)
    ids, remove_decided = [each.change_set.id for each in targets], "remove_decided" in request.args
    runs = [each.run for each in targets if each.run]
    woken = _woken_by(targets) if viewer().may_view_rules else []
    as_of = [each.change_set.undo_run_id for each in targets]
    return render_template(
        "undo/show.html",
        targets=targets,
        refusals=refusals,
        remove_decided=remove_decided,
        inquiry=answer_to(
            undo_outlook, UndoOutlook, ids, remove_decided, slow=_is_slow(targets), as_of=as_of
        ),
        deliveries=Counter(count_by_status([run.id for run in runs])),
        woken=woken,
        undoable_woken=[run.id for run in woken if run.is_finished and controls_run(viewer(), run)],
        most_runs=MOST_RUNS,
        enabled_rules={run.rule.id: run.rule for run in runs if run.rule and run.rule.enabled}.values(),
        kinds=KINDS,
        field_changes=field_changes,
        decision=lambda record: record and Decision(*record),
    )


@blueprint.post("/undo")
def start() -> ResponseReturnValue:
    form, user = request.form, viewer()
    targets, _ = _chosen(form)
    ids, remove_decided = [each.change_set.id for each in targets], "remove_decided" in form
    expected = form.get("expected", type=int)
    # The undo itself checks again, under its locks. This spares a failed run where the answer is quick.
    is_quick = expected is not None and not _is_slow(targets)
    if is_quick and (total := undo_outlook(user, ids, remove_decided).total) != expected:
        flash(f"The number has moved from {expected:,} to {total:,}. Nothing was undone.", "warning")
        return go(url_for(".show", change_set=ids, remove_decided=1 if remove_decided else None))
    disabled = form.getlist("disable", type=int)
    undo_id = undo(user, ids, disable_rule_ids=disabled, remove_decided=remove_decided, expected=expected)
    in_turn = "The runs are undone one after another, newest first. This is the first."
    return go(url_for("runs.show", run_id=undo_id), in_turn if len(targets) > 1 else None)


def _is_slow(targets: Sequence[Target]) -> bool:
    return sum(each.size for each in targets) > QUICK_ITEMS


def _chosen(given: MultiDict[str, str]) -> tuple[list[Target], list[str]]:
    """A selection may hold runs that cannot be undone. It is refused only if it holds no others."""
    if import_id := given.get("import", type=int):
        return [undoable_import(viewer(), abs(import_id))], []
    if ids := given.getlist("change_set", type=int):
        return newest_first(undoable(viewer(), each) for each in distinct_ids(map(abs, ids))), []
    require_rule_edit(viewer())
    targets, refusals = [], dict[int, Refused]()
    for run_id in distinct_ids(abs(each) for each in given.getlist("run", type=int)):
        try:
            targets.append(undoable_run(viewer(), run_id))
        except Refused as refusal:
            refusals[run_id] = refusal
    if not targets:
        raise next(iter(refusals.values()), NotFound("There is no such run."))
    named = [
        each.message if f"#{run_id}" in each.message else f"Run #{run_id}: {each.message}"
        for run_id, each in refusals.items()
    ]
    return newest_first(targets), named


def _woken_by(targets: Sequence[Target]) -> list[Run]:
    """The runs that they woke, at any depth, and that changed or sent something, or still may."""
    levels = [sa.select(Run.id).where(Run.woken_by_id.in_([each.change_set.id for each in targets]))]
    if imported := targets[0].imported:
        levels = [sa.select(Run.id).where(Run.import_id == imported.id)]
    elif run_ids := [each.run.id for each in targets if each.run]:
        levels = [sa.select(Run.id).where(Run.source_run_id.in_(run_ids))]
    for _ in range(MAX_DEPTH):
        levels.append(sa.select(Run.id).where(Run.source_run_id.in_(levels[-1])).correlate(None))
    woken = Run.id.in_(sa.union_all(*levels)) & Run.id.not_in([each.run.id for each in targets if each.run])
    is_undone = sa.exists().where(ChangeSet.id == Run.change_set_id, ChangeSet.undone.is_not(None))
    matters = (Run.change_set_id.is_not(None) & ~is_undone) | Run.status.in_(UNFINISHED)
    return list(db.session.scalars(sa.select(Run).where(woken, matters).order_by(Run.id).limit(MOST_RUNS)))
