"""Makes this folder's database. It runs on the code of release 0.1.0: see README.md."""

import gzip
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import sqlalchemy as sa
import time_machine
from flask import current_app

from jobs.app import ROOT
from jobs.runs.undo.start import undo
from jobs.upkeep.pruning import prune
from jobs.upkeep.risk_expiry import reopen_expired
from models.assets import Asset
from models.changes import edit_one, edits
from models.database import write
from models.fields import ASSET, FINDING
from models.findings import Finding
from models.migrations import migrate
from models.runs import Run
from models.settings import Settings
from models.users import Grant
from tests.factories import all_of, make_admin, make_user
from tests.graphs import make_rule, manual, node, run_rule, tag
from tests.sending import connect
from tests.standins.messaging import Receiver
from tests.support.apps import create_test_app, opened
from tests.support.draining import drain_queues
from tests.support.importing import generic, imported
from tests.support.redis import running_redis

HERE = Path(__file__).resolve().parent
START = datetime(2026, 3, 2, 9, tzinfo=UTC)
MANY_TAGS = [f"team-{number:03}" for number in range(80)]


class Story:
    """Uploads and decisions on one Asset. The clock moves on a minute before each, unless it is stopped."""

    def __init__(self, clock, admin, asset):
        self.clock, self.admin, self.asset, self.pause = clock, admin, asset, timedelta(minutes=1)

    def scan(self, *findings, engagement="main"):
        self.clock.shift(self.pause)
        imported(generic(*findings), user=self.admin, product_name=self.asset, engagement_name=engagement)

    def ids(self):
        return [each.id for each in all_of(Finding, Finding.asset.has(Asset.name == self.asset))]

    def asset_id(self):
        return all_of(Asset, Asset.name == self.asset)[0].id

    def by_hand(self, edit, finding_id=None):
        self.clock.shift(self.pause)
        assert edit_one(self.admin, FINDING, finding_id or self.ids()[0], edit)

    def rule(self, *nodes, ids=None, **fields):
        return make_rule(self.admin, manual(id=ids or self.ids()), *nodes, name=self.asset, **fields)

    def run(self, rule):
        self.clock.shift(self.pause)
        run = run_rule(self.admin, rule)
        assert run.status == "success", run.error
        return run.id

    def by_rule(self, *nodes, ids=None):
        return self.run(self.rule(*nodes, ids=ids))

    def undo(self, run_id, user=None):
        self.clock.shift(self.pause)
        undo(user or self.admin, [run_id])
        drain_queues(current_app._get_current_object(), "runs")


def rate(severity):
    return node("finding.set_severity", severity=severity)


def accept(days=90):
    return node("finding.risk_accept", reason="By the rule", days=days)


def set_field(name, value):
    return node("finding.set_field", name, field=name, value=value)


def fields(**values):
    return edits.set_fields(FINDING, values)


def returned(story):
    story.scan("A", "B")
    story.by_rule(accept())
    story.scan("B")
    story.scan("A", engagement="other")
    story.scan("A", "B")


def closed(story):
    story.scan("A")
    story.by_rule(accept())
    story.scan()


def inherited(story):
    story.scan("A")
    story.by_rule(rate("Low"))
    story.by_rule(rate("Info"), tag("quiet"), accept())
    story.scan("A", engagement="other")
    story.scan()
    story.scan({"severity": "High", "tags": ["scanned"]}, engagement="other")


def inherited_twice(story):
    story.scan("A")
    story.by_hand(fields(assignee="admin"))
    story.by_hand(edits.add_tags(["by-hand"]))
    story.by_rule(rate("Info"), tag("quiet"))
    for former, heir in (("main", "second"), ("second", "third")):
        story.scan("A", engagement=heir)
        story.scan(engagement=former)
        story.scan("A", engagement=heir)


def rescanned(story):
    story.scan({"severity": "Low", "fix_version": "1.0"})
    story.by_rule(rate("Critical"), set_field("fix_version", "9.9"))
    story.scan({"severity": "High", "fix_version": "1.1"})


def same_second(story):
    story.scan("A")
    rule = story.rule(rate("Critical"))
    story.pause = timedelta(0)
    story.run(rule)
    story.by_hand(fields(severity="Low"))
    story.by_hand(edits.hand_back())
    story.run(rule)


def long_values(story):
    story.scan({"description": "scanner " * 100, "impact": "harm " * 200, "tags": MANY_TAGS})
    story.by_rule(set_field("description", "rule " * 200), set_field("impact", "none " * 200), tag("ruled"))
    story.by_hand(fields(description="first " * 200))
    story.by_hand(edits.remove_tags(MANY_TAGS[:70]))
    story.by_hand(fields(description="second " * 200))
    story.by_hand(edits.add_tags([f"new-{each}" for each in MANY_TAGS]))


def undone(story):
    """The first undo changes nothing, and the second puts back what the second run had set."""
    story.scan("A")
    story.by_rule(tag("first"))
    low = story.by_rule(rate("Low"))
    story.by_rule(rate("High"))
    noted = story.by_rule(rate("Critical"), tag("undone"), node("finding.add_note", note="Look"))
    story.undo(low)
    story.undo(noted)


def partly_undone(story):
    """By the rule's owner, who by then may not edit the Asset."""
    story.scan("A")
    owner = make_user(
        "owner", rule_view=True, rule_edit=True, writes=all_of(Asset, Asset.name == story.asset)
    )
    run_id = story.run(make_rule(owner, manual(id=story.ids()), rate("Low"), name=story.asset))
    with write() as session:
        session.execute(sa.update(Grant).where(Grant.user_id == owner.id).values(role="reader"))
    story.undo(run_id, owner)


def suppressed(story):
    story.scan("A")
    story.by_rule(node("finding.set_status", status="inactive"))
    story.scan()
    story.scan({"false_p": True})


def swapped(story):
    """The original has become the duplicate of the one that the rule set apart."""
    story.scan("A")
    story.scan("A", engagement="other")
    story.by_rule(node("finding.set_status", status="active"), ids=story.ids()[1:])
    story.scan()
    story.scan("A")


def expired(story):
    story.scan("A")
    story.by_rule(node("finding.set_status", status="verified"))
    story.by_rule(accept(days=1))
    story.clock.shift(timedelta(days=2))
    assert reopen_expired() == 1


def pruned(story):
    story.scan("A")
    story.by_rule(rate("Low"), tag("kept"))
    later = story.by_rule(rate("High"), tag("pruned"))
    with write() as session:
        long_ago = START - timedelta(days=5000)
        session.execute(sa.update(Run).where(Run.id == later).values(queued=long_ago, finished=long_ago))
    assert prune().runs == 1


def asset(story):
    story.scan("A")
    names = {"team": "meta.team", "describe": "description"}
    steps = [node("asset.set_field", key, field=name, value="rule " * 200) for key, name in names.items()]
    story.run(make_rule(story.admin, manual("assets", id=[story.asset_id()]), *steps, name=story.asset))
    meta = {"team": "rule " * 200, "owner": "someone " * 100}
    assert edit_one(story.admin, ASSET, story.asset_id(), edits.set_fields(ASSET, {"meta": meta}))


def waiting(story):
    """Last, since no worker may take up the undo. The second run's message has not been sent."""
    story.scan("A")
    runs = [story.by_rule(rate("Low"))]
    with Receiver() as receiver:
        connect("webhook", receiver)
    runs.append(story.run(story.rule(node("notify.webhook", connection="webhook"), mode="live")))
    runs.append(story.by_rule(tag("waiting")))
    undo(story.admin, runs)


SITUATIONS = (
    *(returned, closed, inherited, inherited_twice, rescanned, same_second, long_values, undone),
    *(partly_undone, suppressed, swapped, expired, pruned, asset, waiting),
)


def main():
    revisions = [file.name[:4] for file in (ROOT / "models/migrations/versions").glob("[0-9]*.py")]
    assert revisions == ["0001"], f"{ROOT} is not release 0.1.0"
    with (
        tempfile.TemporaryDirectory() as folder,
        running_redis() as redis_url,
        time_machine.travel(START, tick=False) as clock,
        patch("socket.gethostname", return_value="example"),
    ):
        with opened(create_test_app(Settings(data_dir=Path(folder), redis_url=redis_url))):
            migrate()
            admin = make_admin("admin")
            for situation in SITUATIONS:
                situation(Story(clock, admin, situation.__name__))
        file = Path(folder, "triage.sqlite3")
        with closing(sqlite3.connect(file)) as database:
            database.execute("VACUUM")
        (HERE / "triage.sqlite3.gz").write_bytes(gzip.compress(file.read_bytes(), mtime=0))
    print(f"Made by the code in {ROOT}")


if __name__ == "__main__":
    main()
