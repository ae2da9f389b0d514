"""A person's plans in the other threads of a group. The same people read them all.

No prompt holds another thread's notes, so a model cannot name the plan that a line ends there. Code goes by the words.
"""

from collections.abc import Sequence

import regex
from sqlalchemy import select

from grillo_tasks.chats import plans
from grillo_tasks.memory.notes import book
from grillo_tasks.memory.notes.claims import Finding
from grillo_tasks.memory.summaries import calendar
from grillo_tasks.memory.summaries.vocabulary import word_list
from grillo_tasks.store.db import Db
from grillo_tasks.store.notes import Note
from grillo_tasks.store.statuses import NoteKind
from grillo_tasks.store.tables import Chat
from grillo_tasks.text.loading import loaded_once
from grillo_tasks.text.terms import search_terms

_KINDS = (NoteKind.PLAN, NoteKind.FACT)
_LANGUAGES = ("en", "de", "nl", "fr", "es", "pt", "it", "ru", "ja", "zh", "ko")
_EVERYDAY_BUCKETS = 350
"""These hold the words that come more than three times in 10,000."""
_OF_ANY_PLAN = "plans attend tomorrow tonight weekend plant planea planeja prévoit планирует 予定 计划"
_NO_SUBJECT = regex.compile(r"^.$|\d|\p{Hiragana}|[다요]$")


def elsewhere(db: Db, row: Chat, finding: Finding) -> Sequence[Note]:
    """The facts and plans of the finding's speaker that are current, or have been asked about."""
    if finding.kind not in _KINDS or not row.whole_group:
        return []
    threads = select(Chat.chat).where(Chat.whole_group == row.whole_group, Chat.chat != row.chat)
    theirs = select(Note).where(Note.chat.in_(threads), Note.speaker == finding.said.speaker)
    return db.rows(theirs.where(Note.kind.in_(_KINDS), Note.ended_at.is_(None) | plans.ASKED))


def end_what_is_outdated(db: Db, note: Note, others: Sequence[Note]) -> None:
    """A later note on a plan's subject may move it, cancel it or tell how it went. In doubt, nobody is asked.

    The threads may be read in any order.
    """
    for other in others:
        plan, later = sorted((note, other), key=lambda each: each.said_at)
        stands = plan.kind is NoteKind.PLAN and plan.ended_at is None
        if stands and plan.date != later.date and _subject(plan) & _subject(later):
            book.end(db, plan, later.id)


def _subject(note: Note) -> set[str]:
    terms = set(search_terms(note.text)).difference(search_terms(note.speaker or ""), _everyday_terms())
    return {term for term in terms if not _NO_SUBJECT.search(term)}


@loaded_once()
def _everyday_terms() -> frozenset[str]:
    buckets = (bucket for code in _LANGUAGES for bucket in word_list(code, "small")[:_EVERYDAY_BUCKETS])
    words = (word for some in (*buckets, *map(calendar.names, _LANGUAGES)) for word in some)
    return frozenset(search_terms(" ".join([*words, _OF_ANY_PLAN])))
