"""Where an unfinished run stands, and what may be done about a finished one. Templates call these."""

from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from jobs.nodes import NODES
from jobs.presence import live_workers
from jobs.rules.access import controls, controls_run
from jobs.runs.heartbeat import progress_of
from jobs.runs.waiting import runs_ahead_of
from models.database import db
from models.imports import Import
from models.rules import Mode, Rule
from models.runs import Run, RunStatus
from models.times import utc_now
from webapp.access import viewer
from webapp.ui.formats import count


class Standing(NamedTuple):
    text: str
    done: int = 0
    total: int = 0
    heartbeat: datetime | None = None


def of(run: Run) -> Standing:
    if run.status == RunStatus.QUEUED:
        ahead = runs_ahead_of(run)
        return Standing(
            f"Behind {count(ahead, 'run')} of this rule." if ahead else "Next in line for a worker."
        )
    progress = progress_of(run.id)
    if progress is None:
        return Standing("No progress has been reported yet.")
    doing = "Saving the changes" if progress.phase == "applying" else "Working through the items"
    text = f"{doing}: {progress.done:,} of {progress.total:,}." if progress.total else f"{doing}."
    return Standing(text, progress.done, progress.total, datetime.fromtimestamp(progress.at, UTC))


def poll_interval(run: Run) -> str:
    """Quick while a small run may be about to finish, and gentler on a long one."""
    seconds = (utc_now() - run.queued).total_seconds()
    return "120ms" if seconds < 2 else "500ms" if seconds < 20 else "2s"


def has_worker(queue: str) -> bool:
    return bool(live_workers(queue))


def may_control(rule: Rule | None) -> bool:
    return controls(viewer(), rule)


def may_control_run(run: Run) -> bool:
    return controls_run(viewer(), run)


def import_undone_by(run: Run) -> int | None:
    if run.undoes_run_id or not run.undoes_change_set_id:
        return None
    return db.session.scalar(sa.select(Import.id).where(Import.change_set_id == run.undoes_change_set_id))


def what_run_now_does(rule: Rule) -> str:
    sends = "messages and tickets are held" if rule.mode == Mode.SIMULATE else "so are messages and tickets"
    works_on = getattr(NODES.get(rule.trigger_type), "by_hand", "")
    return f"{works_on} Edits are real; {sends}.".strip()
