"""The HTTP server."""

import socket

import uvicorn

from grillo_tasks import ports
from grillo_tasks.settings import settings
from grillo_tasks.web.app import create_app


def listen() -> socket.socket:
    listener = ports.listen(settings().web_host, settings().web_port, "GRILLO_WEB_PORT")
    # Connections inherit this. asyncio sets it only on sockets of its own making, and without it an answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make() -> uvicorn.Server:
    # There is no access log: a URL can hold the token, a chat's name or the words of a search.
    config = uvicorn.Config(
        create_app(), log_config=None, access_log=False, server_header=False, ws="none", timeout_graceful_shutdown=10
    )
    return uvicorn.Server(config)
