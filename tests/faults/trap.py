"""`python -m tests.faults.trap serve` is `triage serve` with workers that can be held at a step of a run."""

import os
import time
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from jobs.runs import apply, claim, execute
from jobs.runs.heartbeat import Heartbeat
from models.database import db
from webapp.cli import main

STEPS = ("claiming", "claimed", "mid-plan", "planned", "locked", "mid-apply", "before-commit", "after-commit")


class Trap:
    """Files in the data directory, which no fault touches. Renaming one lets only one worker have it."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def set(self, rule_id, step):
        self._armed(rule_id, step).touch()

    def held_pid(self):
        return next((int(file.suffix[1:]) for file in self.folder.glob("held.*")), None)

    def release(self):
        for file in [*self.folder.glob("armed.*"), *self.folder.glob("held.*")]:
            file.unlink()

    def pass_through(self, rule_id, step):
        held = self.folder / f"held.{os.getpid()}"
        with suppress(FileNotFoundError):
            self._armed(rule_id, step).rename(held)
            while held.exists():
                time.sleep(0.01)

    def _armed(self, rule_id, step):
        return self.folder / f"armed.{rule_id}.{step}"


def _wrap_the_steps(trap):
    working = {}

    def reach(step):
        trap.pass_through(working["rule"], step)

    def after(owner, name, then):
        original = getattr(owner, name)

        def wrapped(*args, **kwargs):
            result = original(*args, **kwargs)
            then(result, *args)
            return result

        setattr(owner, name, wrapped)

    def applied(*_):
        reach("before-commit")
        sa.event.listen(db.session(), "after_commit", lambda session: reach("after-commit"), once=True)

    after(claim, "is_ready", lambda ready, rule_id: working.update(rule=rule_id))
    after(claim, "move_run", lambda *_: reach("claiming"))
    after(execute, "claim", lambda run, _: run and reach("claimed"))
    after(Heartbeat, "planning", lambda _, beat, done, total: 0 < done < total and reach("mid-plan"))
    after(execute, "plan_run", lambda *_: reach("planned"))
    after(apply, "keep_from_ending", lambda *_: reach("locked"))
    after(Heartbeat, "applying", lambda _, beat, done, total: done < total and reach("mid-apply"))
    after(apply, "_apply", applied)


if __name__ == "__main__":
    _wrap_the_steps(Trap(os.environ["TRIAGE_DATA_DIR"]))
    main(prog_name="triage")
