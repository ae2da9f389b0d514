"""The real web server on a thread, and clients for it. A test module names this one in `pytest_plugins`.

PYTEST_DONT_REWRITE: tests also import it, which comes first.
"""

import re
import socket
import threading
from contextlib import contextmanager

import httpx2
import pytest

from grillo_tasks.web import server
from tests.support.world import answer, wait_for

TOKEN = "token-MARKED-0123456789"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def held_model(grillo):
    """Model calls wait until the block ends."""
    release = threading.Event()
    grillo.model.script = lambda call: release.wait(30) and answer(call)
    try:
        yield
    finally:
        release.set()


@pytest.fixture(scope="session")
def web_port():
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    running = server.make()
    thread = threading.Thread(target=running.run, args=[[listener]], daemon=True)
    thread.start()
    wait_for(lambda: running.started)
    yield listener.getsockname()[1]
    running.should_exit = True
    thread.join()


@pytest.fixture
def site(grillo, web_port):
    grillo.set(api_token=TOKEN, web_port=web_port)
    return f"http://127.0.0.1:{web_port}"


@pytest.fixture
def api(site):
    with httpx2.Client(base_url=f"{site}/api/grillo", headers=BEARER, verify=False, timeout=30) as client:
        yield client


@pytest.fixture
def visitor(site):
    """A client with a cookie jar and no token."""
    with httpx2.Client(base_url=site, verify=False, timeout=30) as client:
        yield client


def sign_in(visitor):
    """Gives the session's CSRF key."""
    page = visitor.get("/login", params={"token": TOKEN}, follow_redirects=True)
    return re.search('name="csrf" value="(.+?)"', page.text)[1]
