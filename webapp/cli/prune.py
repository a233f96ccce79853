import click
from rich.console import Console
from rich.progress import Progress

from jobs.runs.retention.forecast import gone_by
from jobs.runs.retention.variables import VARIABLES, days_from_variables
from jobs.runs.retention.windows import NOT_STORED, describe, stored_windows
from jobs.upkeep import pruning
from models.times import utc_today
from webapp.ui.formats import count


@click.command()
@click.option("--dry-run", is_flag=True, help="Say what would be deleted, and delete nothing.")
def prune(dry_run: bool) -> None:
    """Delete the runs and deliveries that retention no longer keeps.

    It goes by the windows on the Retention page. The server does this by itself once a day.
    """
    windows = stored_windows()
    if windows is None:
        click.echo(f"{NOT_STORED} Start `triage serve` once.")
        return
    for name, days in days_from_variables().items():
        if days != (stored := windows.by_name()[name].days):
            ignored = (
                f"{VARIABLES[name]} counts only at a server's start: {name} are kept {describe(stored)}."
            )
            click.echo(ignored, err=True)
    due = gone_by(utc_today(), windows)
    if dry_run:
        click.echo(f"Would delete {_amounts(*due)}.")
        return
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Pruning", total=sum(due))
        done = pruning.prune(lambda gone: progress.advance(bar, gone))
    click.echo(f"Deleted {_amounts(done.runs, done.deliveries)}.")


def _amounts(runs: int, deliveries: int) -> str:
    return f"{count(runs, 'run')} and {count(deliveries, 'delivery', 'deliveries')}"


commands = [prune]
