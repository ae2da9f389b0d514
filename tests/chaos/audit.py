"""What went wrong, a line each. Grillo's ledgers give only its claims, each checked against what the others saw."""

import json
import math
import re
import time
from collections import Counter, defaultdict

from grillo_tasks.beats.registry import LEDGERS
from grillo_tasks.jobs.owed import MAX_CRASHES
from grillo_tasks.settings import QUEUES
from tests.chaos.host import SECRET

RESENT_FOR = {"discord_bot": 90, "matrix": 600, "webhook": 240}
KEY_KEPT_FOR = {"discord_bot": 120, "matrix": 1800, "webhook": 300}
"""Seconds. The local servers never forget a key, but the real ones do."""


def platform(path):
    return path.partition("/")[0]


class Audit:
    def __init__(self, storm):
        self.storm, self.fleet, self.host, self.outside = storm, storm.fleet, storm.host, storm.outside
        self.seen = defaultdict(list)
        """What people saw, by path."""
        for server in self.outside.servers:
            for message in server.messages:
                self.seen[message.path].append(message.text)
        self.outbox = defaultdict(list)
        for row in self.fleet.sql("SELECT * FROM grillo.outbox ORDER BY id"):
            self.outbox[row.path].append(row)
        self.replies = {row.failure_id: row for row in self.fleet.sql("SELECT * FROM grillo.replies")}

    def findings(self):
        return {
            "no message twice, or in another chat": list(self.doubles()),
            "no day lost or doubled": list(self.days()),
            "every owed reply sent, or ended with a true reason": list(self.failures()),
            "every other message too, and the history agrees": list(self.messages()),
            "no message to a person who opted out": list(self.opt_outs()),
            "every plan asked about, and no message before its time": list(self.timing()),
            "no text left of a forgotten chat or an edited line": list(self.leftovers()),
            "no lock, lease or run stuck": self.still_stuck(),
            "no process died unasked, or logged a secret": list(self.processes()),
        }

    def whole(self, chat):
        """Whether people saw all of the chat's one message."""
        return " ".join(self.seen[chat.path]) in (self.outside.written[chat.mark] or [chat.text or None])

    def doubles(self):
        for path, texts in self.seen.items():
            chat = self.host.by_path[path]
            if texts and not (chat.text.startswith(" ".join(texts)) if chat.text else self.whole(chat)):
                yield f"{path} ({chat.kind}) shows {[text[:25] for text in texts]}"
        for (path, key), times in self.outside.tries.items():
            if key and (span := max(times) - min(times)) > KEY_KEPT_FOR[platform(path)]:
                yield f"{path} got a part again after {span:.0f} s, when its key may be forgotten"

    def opt_outs(self):
        for chat in self.host.chats.values():
            if chat.kind in ("stopped", "forgotten") and self.seen[chat.path]:
                yield f"{chat.path} ({chat.kind}) was written to"

    def timing(self):
        for chat in self.host.chats.values():
            if chat.kind == "planned" and chat.mark not in self.outside.asked_about_plan:
                yield f"{chat.path} was never asked about its plan"
            if chat.send_at and self.outside.first_tries.get(chat.path, math.inf) < chat.send_at.timestamp():
                yield f"{chat.path} got its message early"

    def leftovers(self):
        """Every row of every table is searched, whatever the package says that it holds."""
        tables = "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname IN ('public', 'grillo')"
        forgotten = {chat.mark for chat in self.host.chats.values() if chat.kind == "forgotten"}
        edited = [chat for chat in self.host.chats.values() if chat.edited]
        for table in self.fleet.column(tables):
            for row in self.fleet.column(f"SELECT t::text FROM {table} t"):
                for mark in forgotten.intersection(re.findall(r"c1\d{5}", row)):
                    yield f"{table} still has {mark}"
                for chat in edited if "bertram" in row.lower() else ():
                    if chat.path in row:
                        yield f"{table} still has the old words of {chat.path}"
        yield from (f"{chat.path} saw its old words" for chat in edited if "Bertram" in "".join(self.seen[chat.path]))

    def days(self):
        diary, archive = (
            dict(self.fleet.sql(f"SELECT id, to_jsonb(d) FROM {table} d")) for table in ("ai_diary", "ai_diary_archive")
        )
        index = self.fleet.sql("SELECT summary, source_ids FROM archived_memories")
        listed = Counter(row_id for row in index for row_id in json.loads(row.source_ids))
        for row_id, row in self.host.rows.items():
            if (copies := [table[row_id] for table in (diary, archive) if row_id in table]) != [row]:
                yield f"diary row {row_id} " + ("was changed" if len(copies) == 1 else f"has {len(copies)} copies")
            if listed[row_id] != 1:
                yield f"diary row {row_id} is in {listed[row_id]} memories"
        # A chat that told of a plan has a finished day of lines, which Grillo makes a diary row itself.
        planned = {chat.path for chat in self.host.chats.values() if chat.kind == "planned"}
        folded = Counter(row["chat_id"] for row_id, row in (diary | archive).items() if row_id not in self.host.rows)
        yield from (f"{path} has {count} diary rows" for path, count in folded.items() if count > (path in planned))
        memories = self.fleet.sql("SELECT scope, content FROM memories")
        made = Counter((row.scope, row.content[:10]) for row in memories)
        firsts = [self.host.rows[ids[0]] for ids in self.host.days.values()]
        for day in {(row["chat_id"], self.host.date_of(row)) for row in firsts} | made.keys():
            if made[day] != 1:
                yield f"the day {day} has {made[day]} memories"
        if Counter(row.content for row in memories) != Counter(row.summary for row in index):
            yield "the memories and their index differ"

    def failures(self):
        marks = dict(self.fleet.sql("SELECT id, metadata::jsonb FROM llm_failure_log"))
        for chat in self.host.chats.values():
            outcomes = [(marks[failure] or {}).get("grillo_outcome") for failure in chat.failures]
            if outcomes.count("recovered") > 1:
                yield f"{chat.path} was recovered twice"
            for failure, outcome in zip(chat.failures, outcomes, strict=True):
                if not self.true_outcome(chat, outcome, reply := self.replies.get(failure)):
                    yield f"{chat.path} ({chat.kind}) ended {outcome}: {reply and reply.detail}"

    def true_outcome(self, chat, outcome, reply):
        messages = self.outbox[chat.path]
        own = next((message for message in messages if reply and message.reply_id == reply.id), None)
        match outcome:
            case "recovered":
                return chat.kind in ("failed", "twice", "bad_prompt") and own and self.whole(chat)
            case "cooldown" | "superseded" if chat.kind == "twice":
                return any(message is not own and self.true_status(chat, message) for message in messages)
            case "no_turn":
                return chat.kind in ("no_turn", "answered")
            case "expired":
                return chat.kind == "too_old"
            case "unroutable":
                return chat.kind == "unroutable" or chat.path in self.outside.refused
            case "failed" if own:
                return own.status != "sent" and self.true_status(chat, own)
            case "failed" if reply.detail.startswith("set aside"):
                tries = len(self.storm.cut_short["replies", reply.id])
                return tries + len(self.outside.written[chat.mark]) * (chat.kind == "poisoned") >= MAX_CRASHES
            case "failed":
                return chat.kind == "speechless" and any(call.mark == chat.mark for call in self.outside.calls)
        return False

    def true_status(self, chat, message):
        cut_short = self.storm.cut_short["outbox", message.id]
        if (message.detail or "").startswith("set aside"):
            return len(cut_short) >= MAX_CRASHES
        if message.status == "uncertain":
            since, until = message.said_at.timestamp(), message.settled_at.timestamp()
            blackout = any(since <= end and start <= until for start, end in self.storm.blackouts)
            in_doubt = chat.path in self.outside.unanswered or cut_short or blackout
            return in_doubt and until - since >= RESENT_FOR.get(platform(chat.path), 0)
        if message.status == "rejected":
            return chat.path in self.outside.refused
        if message.status == "stale":
            return chat.kind == "stopped"
        return message.status == "sent" and self.whole(chat)

    def messages(self):
        history = defaultdict(list)
        sql = "SELECT interface_path, message_text FROM chat_history_cache WHERE sender_name = 'self'"
        for path, text in self.fleet.sql(sql):
            history[path].append(text.replace("\n", " "))
        for chat in self.host.chats.values():
            messages, said = self.outbox[chat.path], history[chat.path]
            if chat.kind in ("quiet", "planned", "manual") and not messages:
                yield f"{chat.path} ({chat.kind}) was never written to"
            for message in messages:
                if not self.true_status(chat, message):
                    yield f"{chat.path} ({chat.kind}) ended {message.status}: {message.detail}"
            seen = " ".join(self.seen[chat.path])
            sent = any(message.status == "sent" for message in messages)
            if (said != [seen]) if sent else (len(said) > 1 or not seen.startswith("".join(said))):
                yield f"the history of {chat.path} is not what people saw"

    def still_stuck(self):
        """Two looks, since a tick that is turned away holds its claim for a moment too."""
        first = list(stuck(self.fleet))
        time.sleep(1.5)
        return first and list(stuck(self.fleet))

    def processes(self):
        yield from self.storm.deaths
        for process in self.fleet.processes:
            if SECRET in process.logs():
                yield f"the log of {process.name} has a marked string"


def stuck(fleet):
    """Whatever is still held or open."""
    counts = {
        f"open {ledger.name}": f"grillo.{ledger.name} WHERE settled_at IS NULL OR running OR lease_until > now()"
        for ledger in LEDGERS
    } | {
        "open runs": "grillo.runs WHERE finished_at IS NULL OR task_id IS NOT NULL",
        "unmarked failures": "llm_failure_log WHERE metadata IS NULL",
        "advisory locks": "pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' "
        "AND xact_start < now() - interval '2 s'",
    }
    found = {name: fleet.value(f"SELECT count(*) FROM {rows}") for name, rows in counts.items()}
    found["claims in Redis"] = len(fleet.redis.keys("grillo:claim:*"))
    found["queued tasks"] = sum(fleet.depth(queue) for queue in QUEUES if queue != "celery")
    for lane in "chat", "memory":
        found[f"{lane} slots"] = fleet.redis.zcount(f"grillo:slots:grillo.{lane}", fleet.redis.time()[0], "+inf")
    return (f"{count} {name}" for name, count in found.items() if count)
