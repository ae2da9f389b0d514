"""What a person's own words show, whatever a model makes of them: a time that they name, or a wish for silence.

The lists are of folded words in LANGUAGES. They only weigh a model's claim, but for `is_plain_wish`.
"""

import re
from datetime import date, timedelta
from functools import cache

from babel import Locale

from grillo_tasks.text.language import language_of
from grillo_tasks.text.sentences import sentences
from grillo_tasks.text.words import fold

LANGUAGES = ("en", "de", "nl", "fr", "es", "pt", "it", "ru", "ja", "zh", "ko")

_DAYS_AHEAD = {
    2: r"\b(?:day after tomorrow|ubermorgen|overmorgen|apres.demain|pasado manana|depois de amanha|dopodomani"
    r"|послезавтра)\b|明後日|あさって|后天|後天|모레",
    1: r"\b(?:tomorrow|(?<!heute )(?<!guten )morgen|demain|(?<!la )(?<!esta )manana|amanha|domani|завтра)\b"
    r"|明日|あした|明天|내일",
}
_SPAN = re.compile(
    r"\d|\b(?:(?:week|fortnight|month|woche|monat|maand|semain|seman|settiman|недел|месяц)\w*|days|tagen?|dagen|jours"
    r"|mois|mes|mes[ei]s?|dias|giorni|дн(?:я|еи)|until|till|bis|hasta|ate o|fino|jusqu)\b"
    r"|[週周月]|まで|까지|다음 ?[주달]"
)
_CONTACT = re.compile(
    r"\b(?:stop|quit|alone|go away|shut up|space|messag|text|writ|contact|bother|ping|spam|dm|reach|hear from|unsub"
    r"|(?:talk|speak)\w* to|(?:fuck|piss|back) off|check\w* (?:in|on|up)|notif|ruhe|schreib|nerv|meld|nachricht|kontakt"
    r"|rust|bericht|schrijf|stuur|tranquil|ecri|arret|paix|paz|escri|mensa|molest|mand[ae]|escrev|incomod|pace|scriv"
    r"|smett|поко[ие]|пиш|писа|отстан|хватит)"
    r"|連絡|ほっと|放って|メッセージ|話しかけ|送らない|やめて|消息|打扰|打擾|烦我|煩我|联系|聯繫|连络|연락|메시지|내버려|그만"
)
_LEAVING = re.compile(
    r"\b(?:away|back|gone|off|leav|out of|until|till|trip|travel|holiday|vacation|abroad|busy|break|hospital|talk|chat"
    r"|bye|goodbye|(?:good ?)?night|sleep|bed|later|see you|died|passed|funeral|grie|time|reach|phone|signal"
    r"|weg|zuruck|wieder|bis |urlaub|reise|unterwegs|tschu|nacht|schlaf|bett|reden|gestorben|terug|tot |vakantie|doei"
    r"|slaap|slapen|welterusten|retour|rentre|revien|jusqu|absent|vacan|voyag|nuit|dorm|parler|mort|vuelv|regres|hasta"
    r"|fuera|viaj|vacacion|noche|adios|chao|habl|muri|fallec|volt|ate |fora|feria|viag|noite|tchau|fala|morr|falec|torn"
    r"|fino|via |notte|ciao|parlare|верн|уе[зд]|отпуск|ноч|спать|пока|говорить|умер)"
    r"|おやすみ|寝|戻|帰|まで|旅|出張|留守|話せ|亡く|またね"
    r"|晚安|睡|回来|回來|出差|再见|去世|不在|잘 ?자|돌아|까지|여행|출장"
)
_POLITE = (
    r"(?:(?:please|pls|just|now|ok|okay|no|seriously|and|so|can you|could you|bitte|por favor|per favore|stp|svp"
    r"|пожалуиста|请|你|もう|お願いだから|이제|제발)[ ,、，]*)*"
)
_WISH = re.compile(
    rf"{_POLITE}(?:leave me (?:alone|be)"
    r"|(?:stop|quit) (?:messaging|texting|writing(?: to)?|contacting|bothering|pinging|spamming|talking to) (?:me|us)"
    r"|(?:stop|quit) (?:messaging|texting|reaching out|sending me (?:these )?messages)"
    r"|(?:don.?t|do not|never) (?:ever )?(?:message|text|write(?: to)?|contact|bother|ping) (?:me|us)"
    r"|lass mich (?:bitte |einfach )?in ruhe|schreib mir (?:bitte )?nicht mehr|hor (?:bitte )?auf,? mir zu schreiben"
    r"|laat me met rust|laisse[z]?.moi tranquille|arretez? de m.ecrire|ne m.ecris plus"
    r"|dejame (?:en paz|tranquil[oa])|deja de escribirme|no me escribas"
    r"|me deix[ae] em paz|deix[ae].me em paz|par[ae] de me (?:escrever|mandar mensage[mn]s?)|nao me escreva"
    r"|lasciami (?:in pace|stare)|non scrivermi|smettila di scrivermi"
    r"|оставь меня в покое|не пиши мне|отстань(?: от меня)?"
    r"|(?:連絡しないで|話しかけないで|メッセージを?送らないで|ほっといて|放っておいて)(?:ください)?"
    r"|(?:别|別|不要)再?(?:烦我|煩我|打扰我|给我发消息|联系我)了?|연락하지 ?마(?:세요)?)"
    rf"(?: (?:again|anymore|any more|mas|mais|piu|больше))?[ ,]*{_POLITE}\W*"
)


def names_a_time(text: str) -> bool:
    """Whether a line holds a number, a weekday, a month, or a word such as "week" or "until"."""
    folded = fold(text)
    return bool(_SPAN.search(folded) or _months().search(folded) or any(day.search(folded) for day in _weekdays()))


def day_named(text: str, today: date) -> date | None:
    """The day that a text names as tomorrow, as the day after, or by one weekday."""
    folded = fold(text)
    weekdays = [number for number, names in enumerate(_weekdays()) if names.search(folded)]
    if len(weekdays) == 1:
        return today + timedelta(days=(weekdays[0] - today.weekday()) % 7)
    ahead = next((days for days, names in _DAYS_AHEAD.items() if re.search(names, folded)), None)
    return today + timedelta(days=ahead) if ahead and not weekdays else None


def may_be_leaving(text: str) -> bool:
    """Whether a line speaks of going, sleeping, coming back or talking, or could be a wish to be left alone."""
    return bool(_LEAVING.search(fold(text))) or may_be_a_wish(text)


def may_be_a_wish(text: str) -> bool:
    """Whether a line speaks of stopping or of being written to, or is in a language in which that cannot be told."""
    return bool(_CONTACT.search(fold(text))) or is_plain_wish(text) or _is_in_another_language(text)


def is_plain_wish(text: str) -> bool:
    """Whether a whole sentence of a line is one of the usual ways to say "stop messaging me"."""
    return any(_WISH.fullmatch(fold(sentence).strip(" ¡¿")) for sentence in sentences(text[-300:]))


def _is_in_another_language(text: str) -> bool:
    return language_of(text) not in (None, *LANGUAGES)


@cache
def _weekdays() -> list[re.Pattern[str]]:
    """From Monday on. Japanese often leaves out a weekday's last character, and Portuguese its second word."""
    days = [Locale(code).days["format"]["wide"] for code in LANGUAGES]
    return [_any_of([names[day].removesuffix("-feira").replace("曜日", "曜") for names in days]) for day in range(7)]


@cache
def _months() -> re.Pattern[str]:
    return _any_of([name for code in LANGUAGES for name in Locale(code).months["format"]["wide"].values()])


def _any_of(names: list[str]) -> re.Pattern[str]:
    folded = sorted({re.escape(fold(name)) for name in names})
    return re.compile("|".join(rf"\b{name}\b" if name.isascii() else name for name in folded))
