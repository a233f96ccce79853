"""`triage serve`, and its two halves for several machines: `triage web` and `triage worker`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module

import click
from flask.globals import app_ctx
from sqlalchemy.orm import configure_mappers

import webapp.app
from jobs.demo import create_sample_data
from jobs.logs import configure_logs
from jobs.presence import worker_name
from jobs.processes import redis_server
from jobs.processes.supervisor import Supervisor, fork
from jobs.processes.worker import work
from jobs.queues import WAKE_UP_JOBS, redis
from jobs.runs.recover import put_back_runs_of
from jobs.runs.retention.changing import store_windows_at_start
from jobs.runs.retention.variables import announce_variables, days_from_variables, keep_announcing_variables
from jobs.upkeep.clock import Clock, tasks
from models.database import end_read
from models.errors import Refused
from models.settings import DEFAULT_PORT, current_settings
from webapp import first_use
from webapp.server import WebServer, address_of, listen
from webapp.signin import one_time_link
from webapp.ui import load_templates

OTHER_WORKERS = {"deliveries": 1, "upkeep": 1}

host_option = click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on.")
port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="0 picks a free port.",
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(min=0),
    default=5,
    show_default=True,
    help="How many rules can run at once.",
)


@click.command()
@host_option
@port_option
@workers_option
@click.option("--demo", is_flag=True, help="Add sample data on first use.")
def serve(host: str, port: int, workers: int, demo: bool) -> None:
    """Start everything: web server, workers, clock and Redis."""
    web_server = _prepare_web(host, port)
    _import_jobs()
    with _supervised() as supervisor:
        if demo and first_use.is_unused():
            _add_sample_data()
        supervisor.start("web", web_server.run)
        _start_workers(supervisor, workers)
        _welcome(demo=demo)


@click.command()
@host_option
@port_option
def web(host: str, port: int) -> None:
    """Start the web server alone."""
    web_server = _prepare_web(host, port)
    with _supervised() as supervisor:
        supervisor.start("web", web_server.run)
        _welcome(demo=False)


@click.command()
@workers_option
def worker(workers: int) -> None:
    """Start the workers and the clock alone."""
    _import_jobs()
    with _supervised() as supervisor:
        _start_workers(supervisor, workers)
        click.echo("The workers are running (Ctrl-C stops them)")


@contextmanager
def _supervised() -> Iterator[Supervisor]:
    """Start Redis, let the caller start the rest, and look after it all until told to stop."""
    settings = current_settings()
    supervisor = Supervisor()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        if settings.redis_is_private:
            supervisor.start(
                "redis", partial(redis_server.keep_running, redis_server.find_program(), settings)
            )
        redis_server.wait_until_ready(redis())
        _start_retention(supervisor)
        yield supervisor
        supervisor.watch()
    finally:
        try:
            put_back_runs_of(supervisor.stop(keep="redis"))
        finally:
            supervisor.stop()


def _start_retention(supervisor: Supervisor) -> None:
    """Before any page can show a date and any clock can prune."""
    if days_from_variables():
        # Announced first, so that another server cannot change a window between storing and locking it.
        announce_variables(worker_name())
        supervisor.start("retention", partial(keep_announcing_variables, worker_name()))
    store_windows_at_start()


def _prepare_web(host: str, port: int) -> WebServer:
    listener = listen(host, port)
    current_settings().remember_address(address_of(listener, host))
    first_use.create_first_user()
    app = webapp.app.create_app(current_settings())
    load_templates(app, current_settings().data_dir / "compiled-templates")
    return WebServer(app, listener)


def _add_sample_data() -> None:
    """In a process of its own, or every part forked later would carry the memory that it took."""

    def add_quietly() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends this
        configure_logs(current_settings(), quiet=True)
        create_sample_data()

    click.echo("Adding sample data")
    process = fork(add_quietly)
    try:
        process.join()
    finally:
        process.terminate()
        process.join()
    if process.exitcode:
        raise Refused("The sample data could not be added.")


def _welcome(*, demo: bool) -> None:
    if user := first_use.user_to_welcome(demo=demo):
        click.echo(f"Sign in as {user.username} (works once, within an hour): {one_time_link(user)}")
    end_read()
    click.echo(f"Triage is running at {current_settings().base_url} (Ctrl-C stops it)")


def _import_jobs() -> None:
    """Imported once here, the code is shared by every worker."""
    tasks()
    for job in WAKE_UP_JOBS.values():
        import_module(job.rpartition(".")[0])
    configure_mappers()


def _start_workers(supervisor: Supervisor, run_workers: int) -> None:
    # The command's own, whose engine has already learnt about the database.
    app = app_ctx.app
    for queue, count in {"runs": run_workers, **OTHER_WORKERS}.items():
        for number in range(count):
            is_spare = number > 0 or queue == "upkeep"  # for which nobody waits
            supervisor.start(queue, partial(work, app, queue, is_spare=is_spare))
    supervisor.start("clock", Clock(app).run_forever)


commands = [serve, web, worker]
