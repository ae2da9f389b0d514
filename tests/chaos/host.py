"""The host's side: the chats, failures, messages and days that it gives Grillo, and its own record of them."""

import itertools
import json
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from grillo_tasks.chats.forget import forget
from grillo_tasks.operations import edits, messages
from grillo_tasks.operations.inputs import NewLine, NewMessage
from grillo_tasks.store.db import persistently
from tests.support.world import LONG_DAY, ago

PATHS = (
    "telegram_bot/{}",
    "discord_bot/{}",
    "telegram_bot/{}",
    "matrix/!room{}:example.org",
    "telegram_bot/{}",
    "webhook/{}",
)
# What is special about a failure's chat. All the others are simply owed a reply.
TWISTS = ("twice", "answered", "no_turn", "unroutable", "blocked", "too_old", "speechless", "poisoned")
SECRET = "MARKED"
"""In every line and day, as it is in the platforms' tokens."""
PLAN, EDITED_AWAY = "my violin exam is tomorrow", "my walrus is called Bertram"

# Makes the task of a poisoned chat's reply raise on every try.
POISON = """
    CREATE TABLE poisoned (chat text);
    CREATE FUNCTION poison() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF NEW.chat IN (SELECT chat FROM public.poisoned) THEN RAISE 'poisoned'; END IF;
        RETURN NEW;
    END $$;
    CREATE TRIGGER poison BEFORE INSERT ON grillo.outbox FOR EACH ROW EXECUTE FUNCTION poison()
"""


def babble(rng, words):
    """Made-up words. No two such texts are alike, so the repeat gate can never hide a double."""
    syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
    return " ".join("".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(words))


@dataclass
class Chat:
    """Every chat is owed one message at most, so any second one is a double."""

    mark: str
    path: str
    kind: str
    """`quiet`, `planned`, `stopped`, `manual`, `failed`, `bad_prompt`, `forgotten`, or one of TWISTS."""
    text: str = ""
    failures: list[int] = field(default_factory=list)
    send_at: datetime | None = None
    edited: bool = False


class Host:
    def __init__(self, fleet, seed, zone):
        self.fleet, self.zone, self.rng = fleet, zone, random.Random(f"{seed} host")
        self.chats: dict[str, Chat] = {}
        self.by_path: dict[str, Chat] = {}
        self.days: dict[str, list[int]] = {}
        """Each day's diary rows, by its mark."""
        self.rows: dict[int, dict] = {}
        """Each diary row as the host last wrote it."""
        self.failures = 0
        self._twists = itertools.cycle(TWISTS)
        fleet.sql(POISON)

    def chat(self, kind):
        number = 100_000 + len(self.chats)
        path = ("pigeon/{}" if kind == "unroutable" else self.rng.choice(PATHS)).format(number)
        if kind == "blocked":  # The webhook's way to say so would hold all its chats for an hour.
            path = f"telegram_bot/{number}"
        chat = self.chats[f"c{number}"] = self.by_path[path] = Chat(f"c{number}", path, kind)
        return chat

    def line(self, chat, sender="7", text="", **span):
        text = text or f"My locker is {chat.mark}, {SECRET}."
        row = {"interface_path": chat.path, "sender_id": sender, "sender_name": "Ada", "message_text": text}
        self.fleet.insert("chat_history_cache", created_at=ago(**span), **row)

    def add_quiet_chat(self):
        number = len(self.chats)
        chat = self.chat("planned" if number % 5 == 0 else "stopped" if number % 20 == 1 else "quiet")
        if chat.kind == "planned":
            self.line(chat, text=f"Wish me luck, {PLAN}. It is in room {chat.mark}.", days=3)
        if chat.kind == "stopped":
            self.line(chat, text="/stop", hours=4)
        self.post_line(chat, f"My locker is {chat.mark}, {SECRET}, and {EDITED_AWAY}.")

    def post_line(self, chat, text):
        """The chat has one such line, so a second posting edits it."""
        line = NewLine(
            interface_path=chat.path, sender_id="7", sender_name="Ada", text=text, created_at=ago(hours=3), id="1"
        )
        persistently(lambda db: edits.post_lines(db, [line]))

    def edit_line(self, chat):
        self.post_line(chat, f"My locker is {chat.mark}, {SECRET}.")
        chat.edited = True

    def forget(self, chat):
        persistently(lambda db: forget(db, chat.path))
        chat.kind = "forgotten"

    def add_failure(self, kind=None):
        kind = kind or (next(self._twists) if self.failures % 5 == 0 else "failed")
        chat, minutes = self.chat(kind), 40 * (kind == "too_old")
        if kind != "no_turn":
            self.line(chat, minutes=minutes + 1)
        if kind == "answered":
            self.line(chat, "self", seconds=30)
        if kind == "poisoned":
            self.fleet.sql("INSERT INTO poisoned VALUES (%(chat)s)", chat=chat.path)
        row = {"failure_code": "timeout", "stage": "llm_fallback", "reason": "timed out", "interface_path": chat.path}
        for _ in range(1 + (kind == "twice")):
            chat.failures.append(self.fleet.insert("llm_failure_log", created_at=ago(minutes=minutes), **row))
        self.failures += 1
        return chat

    def add_message(self):
        chat = self.chat("manual")
        chat.text = f"{chat.mark} {babble(self.rng, self.rng.choice([12, 12, 1300]))}"
        chat.send_at = ago(seconds=-self.rng.uniform(2, 20)) if self.rng.random() < 0.25 else None
        message = NewMessage(interface_path=chat.path, text=chat.text, send_at=chat.send_at, id="1")
        for _ in range(2):  # As a host does that missed the answer.
            persistently(lambda _: messages.send(message))

    def add_day(self):
        """Of the shared diary or of one of ten chats, in one to three rows."""
        number = len(self.days)
        mark, day = f"d{100_000 + number}", datetime.now(UTC).date() - timedelta(days=5 + number)
        owner = {"interface": "grillo", "chat_id": f"local/{number % 20}"} if number % 2 else {}
        texts = [f"{LONG_DAY} The parcel was {mark}.", f"The word was {SECRET}.", "It rained again at night."]
        self.days[mark] = [
            self.fleet.insert(
                "ai_diary",
                created_at=datetime(day.year, day.month, day.day, 10 + index, tzinfo=self.zone),
                content=text,
                context_tags=json.dumps([babble(self.rng, 1)]),
                **owner,
            )
            for index, text in enumerate(texts[: self.rng.randint(1, 3)])
        ]
        self.rows |= dict(
            self.fleet.sql("SELECT id, to_jsonb(d) FROM ai_diary d WHERE id = ANY(%(ids)s)", ids=self.days[mark])
        )

    def date_of(self, row):
        return datetime.fromisoformat(row["created_at"]).astimezone(self.zone).date().isoformat()

    def edit_day(self, mark):
        """Append to a day, unless it has been archived. Gives whether it was still there."""
        sql = "UPDATE ai_diary d SET content = content || ' I forgot the bread.' WHERE id = %(id)s"
        edited = self.fleet.sql(f"{sql} RETURNING id, to_jsonb(d)", id=self.days[mark][0])
        self.rows |= dict(edited)
        return bool(edited)
