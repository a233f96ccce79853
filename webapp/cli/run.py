"""`triage run`."""

import time

import click
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from jobs.links import run_url
from jobs.presence import live_workers
from jobs.rules.access import rule_called
from jobs.runs.execute import work_on_rule
from jobs.runs.heartbeat import progress_of
from jobs.runs.start import queue_by_hand, run_now
from models.accounts import user_named
from models.database import db
from models.errors import Refused
from models.follow_ups import follow_up_of
from models.runs import Run, RunStatus


@click.command()
@click.argument("rule")
@click.option("--wait", is_flag=True, help="Print the trace, and fail unless the run succeeded.")
@click.option("--user", "username", help="Press Run Now as this user, with their rights.")
def run(rule: str, wait: bool, username: str | None) -> None:
    """Run Now, for a rule's id or name."""
    found = rule_called(rule)
    run_id = run_now(user_named(username), found.id) if username else queue_by_hand(found, None)
    if not wait:
        idle = "" if live_workers("runs") else " No worker is running: it starts with `triage serve`."
        click.echo(f"Queued run {run_id}.{idle}\n{run_url(run_id)}")
        return
    finished = _wait_for(run_id)
    _print_trace(finished)
    # With no worker, this process works off the rule's whole queue first, which leaves time for either.
    followed = follow_up_of(finished)
    if later_id := followed.undone_by or followed.retried_as:
        what = "undone by" if followed.undo else "retried as"
        click.echo(f"It has been {what} run {later_id}: {run_url(later_id)}")
    if finished.status != RunStatus.SUCCESS:
        raise Refused(f"Run {run_id} ended as {finished.status}: {finished.private_error or finished.error}")
    counts = f"{finished.items_changed:,} changed, {finished.items_left_alone:,} left alone"
    click.echo(f"Run {run_id} ended in success: {counts}. {finished.notice or ''}".strip())


def _wait_for(run_id: int) -> Run:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Waiting", total=None)
        while True:
            db.session.rollback()
            waited_for = db.session.get_one(Run, run_id, populate_existing=True)
            if waited_for.is_finished:
                return waited_for
            if waited_for.rule_id and not live_workers("runs"):
                bar.update(task, description="No worker is running, so running it here")
                work_on_rule(waited_for.rule_id)
            elif progress := progress_of(run_id):
                bar.update(
                    task,
                    description=progress.phase.capitalize(),
                    completed=progress.done,
                    total=progress.total,
                )
            time.sleep(0.05)


def _print_trace(finished: Run) -> None:
    table = Table("Node", "Id", "Status", "In", "Out", "Summary", box=None, pad_edge=False)
    for row in finished.trace:
        counted = (
            ", ".join(f"{count:,} {name}" for name, count in counts.items())
            for counts in (row.items_out, row.summary)
        )
        table.add_row(*map(Text, (row.name, row.node_id, row.status, f"{row.items_in:,}", *counted)))
    if finished.trace:
        console = Console()
        # A log or a pipe gets each row on one line.
        console.width = console.width if console.is_terminal else 1000
        console.print(table)


commands = [run]
