"""Runs and deliveries from the past, and how long they are kept."""

from uuid import uuid4

from jobs.runs.retention.windows import Window, Windows, save_windows
from models.database import write
from models.deliveries import Delivery
from models.runs import MANUAL, queue_run
from tests.factories import stored


def keep_for(runs=180, deliveries=180):
    """Windows that have always been in force, and so have no grace."""
    with write():
        save_windows(Windows(Window(runs), Window(deliveries)))


def finished_run(rule, moment, **columns):
    with write():
        times = dict.fromkeys(("queued", "started", "finished"), moment)
        return queue_run(rule, MANUAL, status="success", **times, **columns)


def delivery_of(run_id, status="sent", **columns):
    return stored(
        Delivery(
            run_id=run_id,
            rule_name="A rule",
            mode="live",
            channel="slack",
            status=status,
            send_id=uuid4().hex,
            **columns,
        )
    )
