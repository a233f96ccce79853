import signal
import socket
import time
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest
import requests

from jobs.presence import live_workers
from jobs.queues import enqueue, redis
from tests.factories import make_admin
from tests.support.server import Server, run_triage
from tests.support.waiting import is_gone, wait_for
from webapp.first_use import user_to_welcome

pytestmark = [pytest.mark.databases("sqlite"), pytest.mark.settings(redis_url="")]


def test_serve_starts_everything_restarts_whatever_dies_and_stops_it_all_on_ctrl_c(app, settings):
    with Server(settings, "--workers", 2) as server:
        signed_in = requests.get(server.sign_in_link, allow_redirects=False, timeout=60)
        assert signed_in.ok
        wait_for(lambda: len(live_workers("runs")) == 2)

        killed = psutil.Process(server.process.pid).children()
        for part in killed:
            part.kill()
        wait_for(lambda: all(map(is_gone, killed)) and server.is_healthy())
        wait_for(lambda: enqueue("upkeep", "jobs.presence.worker_name") and redis().keys("rq:worker:*"))
        wait_for(lambda: len(live_workers("runs")) == 2)

        everything = server.processes()
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait() == 0
        wait_for(lambda: all(map(is_gone, everything)))


def test_nothing_outlives_a_killed_server_and_the_next_one_takes_its_port(app, settings):
    with Server(settings, "--workers", 1) as server:
        everything = server.processes()
        server.process.kill()
        server.process.wait()
        wait_for(lambda: all(map(is_gone, everything)))
        server.start()
        assert server.is_healthy()


def test_a_script_that_pauses_between_requests_keeps_its_connection(app, settings):
    with (
        Server(settings, "--workers", 1) as server,
        closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection,
    ):
        for pause in (0, 4):
            time.sleep(pause)
            connection.request("PATCH", "/api/v2/findings/1/")
            with connection.getresponse() as reply:
                assert (reply.status, reply.will_close, b"Token" in reply.read()) == (401, False, True)


def test_a_port_in_use_is_one_plain_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run_triage("serve", "--port", port, data_dir=tmp_path)
    assert result.returncode == 1
    assert result.stderr == (
        f"Error: Cannot listen on 127.0.0.1 port {port}: Address already in use. "
        "Choose another --host or --port.\n"
    )


def test_no_sign_in_link_is_printed_once_a_superuser_has_a_password(app):
    admin = make_admin("admin")
    assert user_to_welcome(demo=False) == admin
    make_admin(password="correct horse battery")
    assert user_to_welcome(demo=False) is None
    assert user_to_welcome(demo=True) == admin
