"""A server with work to do, and what must be true of that work whatever happens to the server."""

import time
from collections import Counter
from contextlib import contextmanager

import psutil
import sqlalchemy as sa

from models.database import db
from models.findings import Finding, Note
from models.provenance import Cause, Provenance
from models.runs import UNFINISHED, Run, TraceRow
from tests.factories import all_of, make_admin, make_findings, make_test
from tests.faults.trap import Trap
from tests.graphs import make_rule, node, on_finding, tag
from tests.support.server import Server
from tests.support.waiting import wait_for

PER_EVENT = 6
EVENTS = 3  # one to be held, and two to wait behind it
SETTINGS = {"redis_url": "", "chunk_size": 1, "findings_per_event": PER_EVENT}


class Rig:
    """New Findings wake a first rule, whose edits wake a second.

    Each writes a note that holds its run's id, so that work done twice shows, as does work lost.
    """

    def __init__(self, server, settings, postgresql):
        self.server, self.postgresql = server, postgresql
        self.trap = Trap(settings.data_dir)
        self.test, owner = make_test(), make_admin()
        note = node("finding.add_note", note="Run {{ctx.run_id}}")
        severity = node("finding.set_severity", severity="High")
        self.rules = [
            make_rule(owner, on_finding("created"), severity, tag("first"), note, enabled=True).id,
            make_rule(owner, on_finding("updated"), tag("second"), note, enabled=True).id,
        ]

    def suffer(self, fault, step, rule=0):
        """Holds a worker at the step, injects the fault, and returns the runs once all is quiet again."""
        self.rule_id, self.step = self.rules[rule], step
        self.earlier = self._read(sa.select(sa.func.coalesce(sa.func.max(Run.id), 0)))[0][0]
        self.trap.set(self.rule_id, step)
        try:
            self.ids = make_findings(PER_EVENT * EVENTS, test=self.test)
            self.worker = psutil.Process(wait_for(self.trap.held_pid, f"a worker to reach {step}"))
            self.check_old_or_new()
            fault(self)
        finally:
            self.trap.release()
        wait_for(self._is_quiet, "the runs to finish")
        self._check_each_event_was_applied_once()
        return self.runs(Run.rule_id == self.rule_id)

    def runs(self, *where):
        found = all_of(Run, Run.id > self.earlier, *where)
        db.session.commit()
        return found

    def check_old_or_new(self):
        """In one snapshot: a run has left all of its rows, or none, as its status says."""
        notes = sa.select(sa.func.count()).where(Note.run_id == Run.id, Note.finding_id.in_(self.ids))
        entries = sa.select(sa.func.count(Provenance.id)).join(Provenance.cause).where(Cause.run_id == Run.id)
        woken = sa.orm.aliased(Run)
        events = sa.select(sa.func.count()).where(woken.source_run_id == Run.id, woken.retry_of_id.is_(None))
        edited = sa.select(sa.func.count()).where(Finding.id.in_(self.ids), Finding.severity == "High")
        counts = [query.scalar_subquery() for query in (notes, entries, events, edited)]
        rows = self._read(sa.select(Run.id, Run.rule_id, Run.status, *counts).where(Run.id > self.earlier))
        for run_id, rule_id, status, *left, _ in rows:
            whole = (
                [PER_EVENT, 3 * PER_EVENT, 1] if rule_id == self.rules[0] else [PER_EVENT, 2 * PER_EVENT, 0]
            )
            assert left == (whole if status == "success" else [0, 0, 0]), f"Run {run_id} is {status}: {left}"
        applied = [row for row in rows if (row.rule_id, row.status) == (self.rules[0], "success")]
        assert rows[0][-1] == PER_EVENT * len(applied)
        running = [row.rule_id for row in rows if row.status == "running"]
        assert len(running) == len(set(running))

    def _is_quiet(self):
        time.sleep(0.05)  # leaves the processor to the server
        self.check_old_or_new()
        return not self.runs(Run.status.in_(UNFINISHED))

    def _check_each_event_was_applied_once(self):
        self.check_old_or_new()
        runs = self.runs()
        story = [(run.id, run.rule_id, run.status, run.error) for run in runs]
        notes = Counter(
            (note.finding_id, note.rule_id) for note in all_of(Note, Note.finding_id.in_(self.ids))
        )
        assert notes == {(each, rule): 1 for each in self.ids for rule in self.rules}, story
        for finding in all_of(Finding, Finding.id.in_(self.ids)):
            assert (finding.severity, sorted(finding.tags)) == ("High", ["first", "second"]), story
        failed = {run.id for run in runs if run.status != "success"}
        assert sorted(run.retry_of_id for run in runs if run.requeued) == sorted(failed), story
        traced = {row.run_id for row in all_of(TraceRow, TraceRow.run_id > self.earlier)}
        assert traced >= {run.id for run in runs} - failed

    def _read(self, query):
        db.session.rollback()
        rows = db.session.execute(query).all()
        db.session.commit()
        return rows


@contextmanager
def running_rig(settings, postgresql=None):
    with Server(settings, module="tests.faults.trap") as server:
        yield Rig(server, settings, postgresql)
