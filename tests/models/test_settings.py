import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis.connection import parse_url
from sqlalchemy import make_url

from models.errors import Refused
from models.settings import Settings, load_settings


@pytest.fixture(autouse=True)
def data_dir(monkeypatch, tmp_path):
    monkeypatch.setenv("TRIAGE_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data"


def test_the_defaults_are_the_documented_ones():
    settings = load_settings()
    assert (settings.chunk_size, settings.findings_per_event, settings.max_per_item_sends) == (
        1000,
        500,
        1000,
    )
    assert (settings.stall_seconds, settings.run_time_limit_seconds) == (1800, 21600)
    assert (settings.run_retention_days, settings.delivery_retention_days) == (None, None)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CHUNK_SIZE", "0"),
        ("CHUNK_SIZE", "many"),
        ("FINDINGS_PER_EVENT", "-1"),
        ("MAX_PER_ITEM_SENDS", "1.5"),
        ("STALL_SECONDS", "30m"),
        ("RUN_TIME_LIMIT_SECONDS", "0"),
        ("RUN_RETENTION_DAYS", "-1"),
        ("DELIVERY_RETENTION_DAYS", "99999999"),
        ("DATABASE_URL", "mysql://triage:hunter2@db/triage"),
        ("DATABASE_URL", "hunter2"),
        ("DATABASE_URL", "sqlite://"),
        ("REDIS_URL", "http://:hunter2@cache"),
        ("REDIS_URL", "redis://user:hunter2/x@cache"),
        ("BASE_URL", "triage.example.com"),
        ("BASE_URL", "https://triage.example.com:port"),
        ("LOG_LEVEL", "loud"),
    ],
)
def test_a_bad_value_stops_the_start_and_names_itself_without_showing_a_password(monkeypatch, name, value):
    monkeypatch.setenv(f"TRIAGE_{name}", value)
    with pytest.raises(Refused, match=f"TRIAGE_{name} is not valid") as refusal:
        load_settings()
    assert "hunter2" not in str(refusal.value)


def test_a_data_directory_that_is_a_file_is_refused(data_dir):
    data_dir.touch()
    with pytest.raises(Refused, match="TRIAGE_DATA_DIR"):
        load_settings()


def test_the_data_directory_and_the_key_are_private(data_dir):
    data_dir.mkdir(mode=0o755)
    load_settings()
    assert stat.S_IMODE(data_dir.stat().st_mode) == 0o700
    assert stat.S_IMODE((data_dir / "secret_key").stat().st_mode) == 0o600


def test_a_folder_that_all_users_share_is_refused_and_left_open(data_dir):
    data_dir.mkdir()
    data_dir.chmod(0o1777)
    with pytest.raises(Refused, match="all users share"):
        load_settings()
    assert stat.S_IMODE(data_dir.stat().st_mode) == 0o1777


def test_starts_at_the_same_moment_agree_on_one_secret_key():
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(lambda _: load_settings().secret_key, range(8)))
    assert keys == {load_settings().secret_key}
    assert len(keys.pop()) >= 32


def test_commands_learn_the_address_that_the_server_listens_on():
    load_settings().remember_address("http://127.0.0.1:8123")
    assert load_settings().base_url == "http://127.0.0.1:8123"


def test_a_given_base_url_wins_over_the_listening_address():
    server = Settings(base_url="https://triage.example.com/")
    server.remember_address("http://127.0.0.1:8123")
    assert server.base_url == load_settings().base_url == "https://triage.example.com"


def test_the_usual_postgresql_spellings_use_the_installed_driver():
    for scheme in ("postgres", "postgresql"):
        settings = Settings(database_url=f"{scheme}://triage:p%40ss@db/triage")
        assert settings.database_url == "postgresql+psycopg://triage:p%40ss@db/triage"
        assert "p%40ss" not in repr(settings)


@pytest.mark.parametrize("name", ["a b#c?d%20é", "deep" * 40])
def test_any_folder_name_gives_usable_addresses(tmp_path, name):
    settings = Settings(data_dir=tmp_path / name)
    assert make_url(settings.database_url).database == str(tmp_path / name / "triage.sqlite3")
    assert parse_url(settings.redis_url)["path"] == str(settings.private_redis_socket)
    assert len(bytes(settings.private_redis_socket)) < 104
