"""A chat bot in a terminal, with Grillo behind it. docs/bot.md says how to run it.

Type a line and it answers. Type one with "fail" in it and its model fails, so that Grillo answers.
"""

import os
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import httpx2
from standardwebhooks import Webhook, WebhookVerificationError

CHAT = "webhook/terminal"

grillo = httpx2.Client(
    base_url=f"http://127.0.0.1:{os.environ.get('GRILLO_WEB_PORT', 8420)}/api/grillo",
    headers={"Authorization": f"Bearer {os.environ['GRILLO_API_TOKEN']}"},
)
webhook = Webhook(os.environ["GRILLO_WEBHOOK_SECRET"])
seen: set[str] = set()  # A real bot keeps these for five minutes, somewhere that outlasts a restart.


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            event = webhook.verify(body, dict(self.headers))
        except WebhookVerificationError:
            return self.send_error(401)
        if self.headers["webhook-id"] not in seen:  # Grillo sends again when our answer was lost.
            seen.add(self.headers["webhook-id"])
            print(f"bot: {event['data']['text']}", flush=True)  # Grillo adds this line to the history itself.
        self.send_response_only(204)
        self.end_headers()


def post(route: str, **body: str) -> None:
    grillo.post(route, json={"interface_path": CHAT, **body}).raise_for_status()


def think(text: str) -> str:
    """Your model goes here."""
    if "fail" in text:
        raise TimeoutError("the model timed out")
    return f"You said: {text}"


def main() -> None:
    server = HTTPServer(("127.0.0.1", urlsplit(os.environ["GRILLO_WEBHOOK_URL"]).port or 80), Receiver)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for text in filter(None, map(str.strip, sys.stdin)):
        post("/lines", sender_id="you", text=text, id=uuid.uuid4().hex)
        try:
            answer = think(text)
        except TimeoutError as error:
            post("/failures", reason=str(error))
        else:
            print(f"bot: {answer}", flush=True)
            post("/lines", sender_id="self", text=answer, id=uuid.uuid4().hex)


if __name__ == "__main__":
    main()
