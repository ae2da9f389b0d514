"""Telling the host's apology for a failure from a real answer, where the host did not mark it."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import regex
from sqlalchemy import bindparam, exists, select

from grillo_tasks.chats.history import OWN, History, Line
from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db
from grillo_tasks.store.host_tables import HistoryLine
from grillo_tasks.store.ledgers import Message, OwedReply
from grillo_tasks.store.tables import LineMark

NEAR = timedelta(seconds=30)
"""An apology comes so close to its failure, before or after."""
MAX_CHARS = 300

_TROUBLE = regex.compile(
    r"""(?ix)
    \b(?: sorry | apolog | oops | whoops | uh.oh | error | wrong | fail | glitch | hiccup | trouble | problem | issue
        | unavailable | overload | time[d\s]*out | try\s(?:that\s|it\s)?(?:again|later)
        | unable | couldn.t | could\snot | can(?:.?t|not)\s(?:answer|reply|respond|think|process) | brain | froze
        | train\sof\sthought | blanked | one\s(?:moment|sec) | technical | crash | say\sthat\sagain
        | lo\ssiento | perd[oó]n | disculp | desculp | erro | sali[oó]\smal | deu\serrado | int[eé]nta
        | d[eé]sol | erreur | r[eé]essay | oups | scus | spiac | riprov | storto
        | entschuldig | tut\smir\sleid | fehler | schief | hoppla | fout | misgegaan | przepraszam | błąd
        | üzgün | hata | maaf | kesalahan | xin\slỗi | извин | прости | вибач | ошибк | помилк | не\sтак | упс )
    | عذر | آسف | خطأ | מצטער | שגיאה | माफ | त्रुटि | ขออภัย
    | 抱歉 | 对不起 | 對不起 | 出错 | 出錯 | 错误 | 錯誤 | 重试 | 稍后
    | すみません | ごめん | 申し訳 | エラー | 問題が | 죄송 | 미안 | 오류
    """
)
_COURTESY = regex.compile(r"(?i)\b(?:(?:no|not a|kein|pas de) (?:probl|trouble)\w*|sorry (?:to hear|for your loss))")
_BY_THE_HOST_NEAR = (
    OWN
    & HistoryLine.created_at.between(bindparam("since"), bindparam("until"))
    & ~exists().where(Message.chat == bindparam("chat"), Message.line_id == HistoryLine.id)
)


def reads_as_one(text: str) -> bool:
    """A short line that speaks of trouble, or that has no letter or digit at all."""
    if len(text) > MAX_CHARS:
        return False
    return bool(_TROUBLE.search(_COURTESY.sub("", text))) or not any(map(str.isalnum, text))


def mark_near(history: History, failed_at: datetime) -> None:
    """Mark the host's apology for this failure, which keeps it out of every prompt and memory."""
    near = history.read(_BY_THE_HOST_NEAR, 5, chat=history.chat, since=failed_at - NEAR, until=failed_at + NEAR)
    if apologies := [
        [line.id] for line in near if reads_as_one(line.text) and not _answers_another(history, line, failed_at)
    ]:
        marks = bulk.insert([LineMark.line_id], apologies, {LineMark.chat: history.chat, LineMark.is_fallback: True})
        history.db.run(marks.on_conflict_do_nothing())


def mark_late_ones(db: Db, chats: Iterable[str]) -> None:
    """For chats in which the host has just spoken. A quick recovery can be over before the apology is posted."""
    failures = select(OwedReply.chat, OwedReply.failed_at).where(OwedReply.failed_at > db.now - 4 * NEAR)
    for chat, failed_at in db.tuples(failures.where(bulk.among(OwedReply.chat, chats))):
        mark_near(History(db, chat), failed_at)


def _answers_another(history: History, line: Line, failed_at: datetime) -> bool:
    """In a quick chat, "Sorry to hear that" can come just before the turn that then fails."""
    next_line = history.first_since(line.at + timedelta(microseconds=1))
    return bool(next_line and not next_line.own and next_line.at <= failed_at)
