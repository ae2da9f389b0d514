"""The example bot, run as its own process."""

import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import httpx2
from standardwebhooks import Webhook

from tests.support.web import free_port
from tests.support.world import wait_for

pytest_plugins = ["tests.support.web"]

BOT = Path(__file__).parents[1] / "examples/bot.py"
SECRET = "whsec_" + "A" * 32


def test_the_bot_posts_its_lines_and_shows_each_signed_message_once(site, grillo):
    url = f"http://127.0.0.1:{free_port()}/"
    grillo.set(webhook_url=url, webhook_secret=SECRET)
    grillo.model.script = lambda call: "Take the night train."

    def deliver(key, text, secret):
        body, now = f'{{"data": {{"text": "{text}"}}}}', datetime.now(UTC)
        headers = {"webhook-id": key, "webhook-timestamp": str(int(now.timestamp()))}
        headers["webhook-signature"] = Webhook(secret).sign(key, now, body)
        return httpx2.post(url, content=body, headers=headers, verify=False).status_code

    with subprocess.Popen([sys.executable, BOT], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as bot:
        print("Hello", "Which train? (fail)", sep="\n", file=bot.stdin, flush=True)
        wait_for(lambda: grillo.statuses("replies") == ["recovered"])
        assert deliver("forged", "Forged.", "whsec_" + "B" * 32) == 401
        assert [deliver("again", "Once.", SECRET) for _ in range(2)] == [204, 204]
        shown = bot.communicate()[0].splitlines()
    assert (shown, bot.returncode) == (["bot: You said: Hello", "bot: Take the night train.", "bot: Once."], 0)
    assert grillo.said("webhook/terminal") == ["You said: Hello", "Take the night train."]
