"""The ways in which a model says that it has nothing to say. None of them is a message."""

import regex

from grillo_tasks.text.words import fold

_MESSAGE = r"(?:further |new |additional )?(?:message|reply|response|answer|action|comment|outreach|follow up)s?"
_NEEDED = r"(?:is |are |was |will be )?(?:needed|necessary|required|warranted|sent|to send)"
_QUIET = r"(?:stay|remain|keep)(?:s|ing)? (?:silent|quiet)|say(?:s|ing)? nothing|(?:does|will) not (?:reply|respond)"
_IN_WORDS = regex.compile(
    rf"(?:(?:there is )?no {_MESSAGE} {_NEEDED}|no (?:message|reply|response)"
    r"|nothing (?:more |new )?to (?:say|add|send)"
    rf"|no need to (?:reply|respond|write|reach out|send (?:a message|anything))|(?:i will |i ll )?(?:{_QUIET})"
    r"|silence|keine (?:antwort|nachricht)(?: (?:notig|erforderlich|notwendig))?|sin (?:respuesta|mensaje)"
    r"|no (?:es necesari[oa]|hace falta|se necesita) (?:responder|(?:un |una |ningun )?(?:mensaje|respuesta))"
    r"|(?:aucune?|pas de) (?:message|reponse)(?: (?:necessaire|requise?))?"
    r"|nessuna? (?:messaggio|risposta)(?: necessari[oa])?|nenhuma (?:mensagem|resposta)(?: necessaria)?"
    r"|(?:ответ|сообщение) не (?:требуется|нуж(?:ен|но))|(?:无需|不需要|不用|無需)(?:回复|回覆|发送?消息)"
    r"|(?:返信|返事|応答|メッセージ)は?(?:不要|なし)(?:です)?)"
    r"(?: (?:here|now|right now|for now|at this time|at the moment))?"
)
# Written so, with capitals or an underscore, a word is a signal to a program.
_NO_REPLY = r"(?i:no_(?:reply|response|message|action)\w*|heartbeat_ok|stay_silent)|NO[ -]?(?:REPLY|RESPONSE|MESSAGE)"
_SIGNAL = regex.compile(
    rf"[\W_]*(?:(?:{_NO_REPLY}|PASS|SKIP|SILENT|SILENCE|NOOP)[\W_]*$|(?:{_NO_REPLY})[\])>*]* *[.:(–—-])"
)
_ASIDE = regex.compile(r"[*_]*[(\[（【](?=.*\p{L}{2})[^()\[\]（）【】]*[)\]）】][*_.]*")
_LEAVE_ALONE = regex.compile(r"(?i)leave_alone(?!\W{1,4}false)|^\W*leave[ -](?:them |him |her )?alone\W*$")


def is_silence(prose: str) -> bool:
    """Whether the text is only an aside in brackets or words such as "No reply needed", or has a line of NO_REPLY."""
    if any(map(_SIGNAL.match, prose.splitlines())) or _ASIDE.fullmatch(prose) or _LEAVE_ALONE.search(prose):
        return True
    # A reason may follow in brackets. A question, such as "No reply?", is put to the person.
    said = " ".join(regex.findall(r"[\p{L}\p{M}?？]+", fold(regex.split("[(（]", prose)[0][:200])))
    return bool(_IN_WORDS.fullmatch(said))
