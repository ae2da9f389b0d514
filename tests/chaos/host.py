"""The host's side: the chats, failures, messages and days that it gives Grillo, and its own record of them."""

import itertools
import json
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from grillo_tasks.chats.routes import BY_PREFIX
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
    """`quiet`, `manual`, `failed`, or one of TWISTS."""
    text: str = ""
    failures: list[int] = field(default_factory=list)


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

    def line(self, chat, sender="7", **span):
        text = f"My locker is {chat.mark}, {SECRET}."
        row = {"interface_path": chat.path, "sender_id": sender, "sender_name": "Ada", "message_text": text}
        self.fleet.insert("chat_history_cache", created_at=ago(**span), **row)

    def add_quiet_chat(self):
        self.line(self.chat("quiet"), hours=3)

    def add_failure(self, *, plain=False):
        kind = next(self._twists) if not plain and self.failures % 5 == 0 else "failed"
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
        """The row that `grillo send` writes."""
        chat = self.chat("manual")
        chat.text = f"{chat.mark} {babble(self.rng, self.rng.choice([12, 12, 1300]))}"
        row = {"chat": chat.path, "path": chat.path, "text": chat.text, "beat_type": "manual"}
        row["platform"] = BY_PREFIX[chat.path.partition("/")[0]].name
        self.fleet.insert("grillo.outbox", expires_at=ago(hours=-1), **row)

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
