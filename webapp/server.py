"""The web server: gunicorn, on a socket that stays open while it restarts."""

import socket
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from models.errors import Refused

PROCESSES = 2  # so that pages stay quick while one process is busy with an import
THREADS = 12
# Ending an idle connection resets a request that is just being sent on it, so proxies must end it first.
KEEP_ALIVE_SECONDS = 130
CONNECTIONS = 800  # of each process, which is often allowed only 1,024 open files


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise Refused(
            f"Cannot listen on {host} port {port}: {cause}. Choose another --host or --port."
        ) from None


def address_of(listener: socket.socket, host: str) -> str:
    host = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


class SharedLog(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        self.error_log.propagate = True


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, listener: socket.socket) -> None:
        self.app = app
        self.listener = listener
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self.listener.fileno()}",
            "worker_class": "gthread",
            "workers": PROCESSES,
            "threads": THREADS,
            "keepalive": KEEP_ALIVE_SECONDS,
            "worker_connections": CONNECTIONS,
            "graceful_timeout": 3,
            "limit_request_line": 8190,  # filters live in the URL
            "logger_class": SharedLog,
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self.app
