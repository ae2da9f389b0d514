"""Listening on a port, or saying which setting is in the way."""

import errno
import socket

from grillo_tasks.settings import GrilloError


def listen(host: str, port: int, key: str) -> socket.socket:
    """`key` is the setting that chose the port."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise GrilloError(f"{key}: port {port} is taken on {host}; free it, or choose another") from None
        if error.errno == errno.EACCES:
            raise GrilloError(f"{key}: this user may not listen on port {port}; choose one above 1023") from None
        raise GrilloError(f"GRILLO_WEB_HOST: {host!r} is not an address of this machine") from None
