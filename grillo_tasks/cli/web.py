"""The command that serves the page and the API."""

from grillo_tasks import logs
from grillo_tasks.cli.common import connect, find_store
from grillo_tasks.web import access, server


def web() -> None:
    """Serve the page, the API and /metrics, with no workers."""
    find_store()
    access.token()
    with server.listen() as listener:
        connect()
        logs.configure()
        server.make().run([listener])
