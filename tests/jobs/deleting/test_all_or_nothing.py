"""A deletion that is held open in the middle, in a process of its own."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from jobs.deleting.delete import delete_for_good
from models.assets import Asset
from models.database import db
from models.errors import NotFound
from models.imports import Import
from tests.factories import all_of, make_admin
from tests.support.importing import findings, generic, imported
from tests.support.snapshots import row_counts
from tests.support.waiting import wait_for

# Deletes the first batch of Findings, says so, and goes on when its input ends.
HELD_DELETION = """
import sys
from jobs.app import create_app
from jobs.deleting import delete
from models.accounts import user_named
from models.settings import Settings

def batches_with_a_pause(target, batches=delete._finding_batches):
    for ids in batches(target):
        yield ids
        print("held", flush=True)
        sys.stdin.read()

delete.BATCH, delete._finding_batches = 2, batches_with_a_pause
with create_app(Settings.model_validate_json(sys.argv[1])).app_context():
    delete.delete_for_good(user_named("admin"), sys.argv[2], 1)
"""


@pytest.fixture
def hold(app, settings):
    make_admin("admin")
    imported(generic(*"ABCDE"))
    imported(generic("F"), product_name="other")
    started = []

    def start(level):
        command = [sys.executable, "-c", HELD_DELETION, settings.model_dump_json(), level]
        started.append(child := subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert b"held\n" in iter(child.stdout.readline, b"")
        return child

    yield start
    for child in started:
        with child:
            child.kill()


@pytest.fixture
def upload_aside(app):
    def upload(**fields):
        with app.app_context():
            return imported(generic("New"), **fields).created

    threads = ThreadPoolExecutor(1)
    yield lambda **fields: threads.submit(upload, **fields)
    threads.shutdown(wait=False)


def finish(child):
    child.stdin.close()
    assert child.wait() == 0


def someone_waits_for_a_lock():
    db.session.rollback()
    here = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
    return db.session.scalar(sa.text(f"{here} AND wait_event_type = 'Lock'"))


@pytest.mark.parametrize("level", ["asset", "engagement"])
def test_nothing_of_it_shows_meanwhile_or_after_a_kill_and_it_can_be_done_again(hold, level):
    before = row_counts()
    child = hold(level)
    assert row_counts() == before
    child.kill(), child.wait()
    assert row_counts() == before
    delete_for_good(make_admin(), level, 1)
    assert [each.title for each in findings()] == ["F"]


@pytest.mark.databases("postgresql")
@pytest.mark.parametrize("name", ["other", "brand new"])
def test_another_asset_imports_meanwhile(hold, upload_aside, name):
    child = hold("asset")
    upload = upload_aside(product_name=name)
    wait_for(lambda: upload.done() or someone_waits_for_a_lock())
    assert upload.done()
    assert upload.result() == 1
    finish(child)
    assert [each.title for each in findings()] == ["F", "New"]


@pytest.mark.databases("postgresql")
@pytest.mark.parametrize("level", ["asset", "engagement"])
def test_an_upload_by_name_waits_and_then_creates_what_was_deleted(hold, upload_aside, level):
    child = hold(level)
    upload = upload_aside()
    wait_for(someone_waits_for_a_lock)
    finish(child)
    assert upload.result() == 1
    assert [(each.title, each.asset.name) for each in findings()] == [("F", "other"), ("New", "shop")]


@pytest.mark.databases("postgresql")
def test_an_upload_to_the_deleted_test_is_refused_and_on_record(hold, upload_aside):
    child = hold("asset")
    upload = upload_aside(test=1)
    wait_for(someone_waits_for_a_lock)
    finish(child)
    assert isinstance(upload.exception(), NotFound)
    assert ([each.name for each in all_of(Asset)], all_of(Import)[-1].error) == (
        ["other"],
        "There is no such Test.",
    )
