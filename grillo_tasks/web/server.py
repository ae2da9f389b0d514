"""The HTTP server."""

import errno
import socket

import uvicorn

from grillo_tasks.settings import GrilloError, settings
from grillo_tasks.web.app import create_app


def listen() -> socket.socket:
    host, port = settings().web_host, settings().web_port
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise GrilloError(f"GRILLO_WEB_PORT: port {port} is taken on {host}; free it, or choose another") from None
        if error.errno == errno.EACCES:
            raise GrilloError(f"GRILLO_WEB_PORT: this user may not listen on port {port}") from None
        raise GrilloError(f"GRILLO_WEB_HOST: {host!r} is not an address of this machine") from None
    # Connections inherit this. asyncio sets it only on sockets of its own making, and without it an answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make() -> uvicorn.Server:
    # There is no access log: a URL can hold the token, a chat's name or the words of a search.
    config = uvicorn.Config(
        create_app(), log_config=None, access_log=False, server_header=False, ws="none", timeout_graceful_shutdown=10
    )
    return uvicorn.Server(config)
