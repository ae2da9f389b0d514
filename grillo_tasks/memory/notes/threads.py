"""A person's plans in the other threads of a group. The same people read them all.

No prompt holds another thread's notes, so a model cannot name the plan that a line ends there. Code goes by the words.
"""

from collections.abc import Sequence

import regex
from sqlalchemy import select

from grillo_tasks.chats import plans
from grillo_tasks.memory.notes import book
from grillo_tasks.memory.notes.claims import Finding
from grillo_tasks.memory.summaries.vocabulary import word_list
from grillo_tasks.store.db import Db
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import NoteKind
from grillo_tasks.store.tables import Chat
from grillo_tasks.text.loading import loaded_once
from grillo_tasks.text.terms import search_terms

_LANGUAGES = ("en", "de", "nl", "fr", "es", "pt", "it", "ru", "ja", "zh", "ko")
_EVERYDAY_BUCKETS = 350
"""These hold the words that come more than three times in 10,000."""
_GRAMMAR = regex.compile(r"^.$|\p{Hiragana}|[다요]$")


def plans_elsewhere(db: Db, row: Chat, finding: Finding) -> Sequence[Note]:
    """Those of the finding's speaker that are still to be asked about, or have been."""
    if finding.kind not in (NoteKind.PLAN, NoteKind.FACT) or not row.whole_group:
        return []
    threads = select(Chat.chat).where(Chat.whole_group == row.whole_group, Chat.chat != row.chat)
    theirs = select(Note).where(Note.chat.in_(threads), Note.speaker == finding.said.speaker)
    return db.rows(theirs.where(Note.kind == NoteKind.PLAN, Note.ended_at.is_(None) | plans.ASKED))


def end_those_it_speaks_of(db: Db, elsewhere: Sequence[Note], note: Note) -> None:
    """A later note on the same subject may move the plan, cancel it or tell how it went. In doubt, nobody is asked."""
    for plan in elsewhere:
        later = plan.ended_at is None and plan.said_at < note.said_at and plan.date != note.date
        if later and _subject(note) & _subject(plan):
            book.end(db, plan, note.id)


def _subject(note: Note) -> set[str]:
    terms = set(search_terms(note.text)).difference(search_terms(note.speaker or ""), _everyday_terms())
    return {term for term in terms if not _GRAMMAR.search(term)}


@loaded_once()
def _everyday_terms() -> frozenset[str]:
    buckets = (bucket for code in _LANGUAGES for bucket in word_list(code, "small")[:_EVERYDAY_BUCKETS])
    return frozenset(term for bucket in buckets for term in search_terms(" ".join(bucket)))
