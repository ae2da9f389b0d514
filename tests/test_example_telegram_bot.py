"""The Telegram example, run as its own process against the local Telegram server."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from grillo_tasks.web import server
from tests.support.model import Response, ScriptedModel
from tests.support.web import TOKEN, free_port
from tests.support.world import wait_for

BOT = Path(__file__).parents[1] / "examples/telegram_bot.py"
ADA = "telegram_bot/7"


@contextmanager
def api_on(port):
    running = server.make()
    thread = threading.Thread(target=running.run, args=[[socket.create_server(("127.0.0.1", port))]], daemon=True)
    thread.start()
    try:
        wait_for(lambda: running.started)
        yield
    finally:
        running.should_exit = True
        thread.join()


@pytest.fixture
def port(grillo):
    grillo.set(api_token=TOKEN, web_port=(port := free_port()))
    return port


@pytest.fixture
def bots_model(port):
    """The model of a bot that is running. It repeats the newest line, and fails on one that asks for a train."""

    def script(call):
        last = call.body["messages"][-1]["content"]
        return Response(500) if "train" in last else f"You said: {last}"

    with ScriptedModel(script) as model:
        own = {"BOT_MODEL": model.name, "BOT_MODEL_URL": model.url}
        with subprocess.Popen([sys.executable, BOT], env=os.environ | own, stderr=subprocess.PIPE, text=True) as bot:
            yield model
            bot.terminate()
            log = bot.communicate()[1]
    assert (bot.returncode, "Traceback" in log, "MARKED" in log, "Grillo says" in log) == (0, False, False, False), log


def shown(grillo, count):
    wait_for(lambda: len(grillo.telegram.messages) >= count, timeout=60)
    return [message.text for message in grillo.telegram.messages]


def history(grillo):
    return grillo.column("SELECT message_text FROM chat_history_cache ORDER BY id")


def test_the_bot_posts_lines_and_failures_and_learns_what_grillo_knows_and_sent(grillo, port, bots_model):
    grillo.diary("Ada adopted two greyhounds.", chat=ADA)
    grillo.run("compact_now")
    grillo.model.script = lambda call: "Take the night one to Vienna."
    with api_on(port):
        grillo.telegram.person_writes(7, "Which train should I take?")
        assert shown(grillo, 2) == ["Sorry, I cannot answer just now.", "Take the night one to Vienna."]
        wait_for(lambda: grillo.statuses("replies") == ["recovered"])

        line = grillo.telegram.person_writes(7, "Can the greyhounds come?")
        assert shown(grillo, 3)[2] == "You said: Can the greyhounds come?"
        system, *turns = bots_model.calls[-1].body["messages"]
        assert "adopted two greyhounds" in system["content"]
        assert turns[-2] == {"role": "assistant", "content": "Take the night one to Vienna."}

        grillo.telegram.person_writes(7, "Can the dogs come?", edits=line)
        grillo.telegram.person_writes(-100, "Who has the tent?")
        grillo.telegram.person_writes(7, "/stop")
        wait_for(lambda: "/stop" in history(grillo))
    assert history(grillo)[3:6] == ["Can the dogs come?", "You said: Can the greyhounds come?", "Who has the tent?"]
    assert (grillo.verdict(ADA), len(grillo.telegram.messages)) == ("muted", 3)


def test_the_bot_answers_while_grillo_is_down_and_posts_the_lines_once_it_is_back(grillo, port, bots_model):
    grillo.model.script = lambda call: "Take the night one to Vienna."
    for text in "Hello", "Which train should I take?":
        grillo.telegram.person_writes(7, text)
    assert (shown(grillo, 2), history(grillo)) == (["You said: Hello", "Sorry, I cannot answer just now."], [])
    with api_on(port):
        assert shown(grillo, 3)[2] == "Take the night one to Vienna."
    assert history(grillo)[:3] == ["Hello", "You said: Hello", "Which train should I take?"]
