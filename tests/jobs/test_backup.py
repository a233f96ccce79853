import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from jobs.app import create_app
from jobs.backup import back_up, restore
from jobs.deliveries.connections import add_connection, get_connection, stored_secrets
from jobs.demo import create_sample_data
from jobs.runs.holds import delete_run
from jobs.runs.retention.changing import change_windows, store_windows_at_start
from jobs.runs.retention.windows import windows_in_force
from models.assets import Asset
from models.database import Base, db
from models.errors import Refused
from models.findings import Finding
from models.migrations import migrate
from models.provenance import Provenance
from models.runs import Run
from models.settings import Settings, current_settings
from tests.factories import all_of, make_admin, make_asset, make_findings
from tests.graphs import manual, run_graph, tag
from tests.support.apps import opened
from tests.support.server import run_triage

AWKWARD = 'Tab\t, line\n, \\N, "quote", \\. and 🔒'


def quietly(_stage):
    pass


@pytest.fixture
def new_installation(request, tmp_path, redis_url):
    """Its settings are read afresh each time that it is opened, as they are by each command."""
    chosen = {"data_dir": tmp_path / "new", "redis_url": redis_url}

    @contextmanager
    def open_it(kind="sqlite"):
        if kind == "postgresql" and "database_url" not in chosen:
            cluster = request.getfixturevalue("postgresql")
            chosen["database_url"] = cluster.url(cluster.create_database())
        with opened(create_app(Settings(**chosen))):
            migrate()
            yield

    return open_it


def every_row():
    tables = [table for table in Base.metadata.sorted_tables if table.name != "audit_entries"]
    db.session.rollback()
    return {table.name: sorted(map(repr, db.session.execute(sa.select(table)))) for table in tables}


@pytest.mark.parametrize("into", ["sqlite", "postgresql"])
def test_a_restore_has_every_row_and_secret_and_carries_on(triage, new_installation, tmp_path, into):
    create_sample_data(60)
    make_findings(title=AWKWARD, tags=["a,b"], epss_score=0.1 + 0.2)
    add_connection(None, "chat", "slack", {"url": "https://chat.example.com/the-secret-part"})
    admin = make_admin()
    deleted_id = run_graph(admin, manual()).id
    delete_run(admin, deleted_id)
    before, file = every_row(), tmp_path / "backup.zip"

    assert triage("backup", file).exit_code == 0
    with new_installation(into):
        restore(file, quietly)

    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with new_installation(into):
        assert every_row() == before
        assert stored_secrets(get_connection("chat"))["url"].endswith("the-secret-part")
        make_findings()
        run = run_graph(make_admin(), manual(), tag("restored"))
        assert (run.status, run.items_changed) == ("success", 62)
        assert run.id > deleted_id


@pytest.mark.parametrize("into", ["sqlite", "postgresql"])
def test_a_restore_keeps_the_retention_windows_also_where_a_server_has_started(
    app, new_installation, tmp_path, into
):
    windows = change_windows(make_admin(), {"runs": 1095, "deliveries": 30})
    back_up(tmp_path / "backup.zip", quietly)

    with new_installation(into):
        current_settings().run_retention_days = 10
        store_windows_at_start()
        restore(tmp_path / "backup.zip", quietly)

    with new_installation(into):
        store_windows_at_start()
        assert windows_in_force() == windows


def test_a_backup_taken_during_writes_shows_one_moment(app, new_installation, tmp_path):
    def write_more():
        with app.app_context():
            make_findings(3)

    write_more()
    with ThreadPoolExecutor(1) as pool:
        back_up(tmp_path / "backup.zip", lambda _stage: pool.submit(write_more).result())

    written = len(all_of(Finding))
    with new_installation():
        restore(tmp_path / "backup.zip", quietly)
        assets, findings = len(all_of(Asset)), len(all_of(Finding))
        assert 0 < findings == 3 * assets < written
        assert len(all_of(Provenance)) == findings + assets


def test_the_commands_work_while_the_server_runs(server, settings, tmp_path):
    make_asset("shop")
    file, new = tmp_path / "backup.zip", tmp_path / "new"

    assert run_triage("backup", file, settings=settings).returncode == 0
    wrong_key = run_triage("restore", file, data_dir=new, secret_key="another key")
    assert "TRIAGE_SECRET_KEY is not the key of this backup" in wrong_key.stderr
    assert run_triage("restore", file, data_dir=new).returncode == 0

    assert (new / "secret_key").read_text() == settings.secret_key
    assert "admin" in run_triage("user", "list", data_dir=new).stdout


def test_a_restore_never_overwrites_data(triage, tmp_path):
    triage("backup", tmp_path / "backup.zip")
    make_asset()

    assert "holds data" in triage("restore", tmp_path / "backup.zip").output
    assert len(all_of(Asset)) == 1


@pytest.mark.databases("sqlite")
def test_a_job_with_the_wrong_settings_neither_replaces_a_backup_nor_saves_a_useless_key(
    triage, settings, tmp_path
):
    add_connection(None, "chat", "slack", {"url": "https://chat.example.com/secret"})
    triage("backup", tmp_path / "backup.zip")

    settings.secret_key = "made anew in another data directory"

    assert "not a backup of this installation" in triage("backup", tmp_path / "backup.zip").output
    assert "opens none of the stored secrets" in triage("backup", tmp_path / "other.zip").output


@pytest.mark.databases("sqlite")
def test_a_backup_replaces_only_another_backup(triage, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")

    assert [triage("backup", tmp_path / "backup.zip").exit_code for _ in range(2)] == [0, 0]
    assert "left alone" in triage("backup", notes).output
    assert "no folder" in triage("backup", tmp_path / "missing/backup.zip").output
    assert notes.read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backup.zip", "data", "notes.txt"]


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-100], lambda data: data[:900] + b"x" * 9 + data[909:]]
)
def test_a_damaged_backup_is_refused_and_changes_nothing(
    triage, settings, new_installation, tmp_path, damage
):
    run_graph(make_admin(), manual())
    file = tmp_path / "backup.zip"
    triage("backup", file)
    file.write_bytes(damage(file.read_bytes()))

    with new_installation():
        with pytest.raises(Refused, match=r"damaged|not a complete backup"):
            restore(file, quietly)
        assert all_of(Run) == []
    assert (tmp_path / "new/secret_key").read_text() != settings.secret_key
