"""Passwords and codes as people say them, found by a word such as "password" or "PIN" beside them."""

import re
from collections.abc import Iterator

from grillo_tasks.text.clean.markup import REMOVED
from grillo_tasks.text.sentences import SENTENCE_END

# After one of these, even everyday words are the secret: "the password is purple monkey".
_PASSWORD = (
    "password|passwd|passphrase|pass phrase|passcode|seed phrase|recovery phrase|passwort|kennwort|mot de passe"
    "|contraseña|contrasena|parola d'ordine|senha|palavra-passe|wachtwoord|lösenord|passord|adgangskode|salasana|hasło"
    "|heslo|jelszó|şifre|kata sandi|mật khẩu|пароль|パスワード|暗証番号|密码|密碼|비밀번호|비번|पासवर्ड|รหัสผ่าน|סיסמה"
    "|كلمة السر|كلمة المرور"
)
# These have other meanings too, so only what looks like a code is a secret beside them.
_CODE = (
    "pin|pw|pwd|mdp|cvv|cvc|otp|pass|code|key|secret|token|bearer|login|credentials|combination|geheimzahl|türcode"
    "|zugangscode|schlüssel|clave|código|codice|код|пин|验证码"
)
_CUE_WORDS = f"{_PASSWORD}|{_CODE}".split("|")
_CUE = re.compile(rf"(?P<password>(?<!1)(?:{_PASSWORD}))[a-zа-я]{{0,3}}|(?<![a-zа-я])(?:{_CODE})(?![a-zа-я])")
_PUBLIC_CODE = re.compile(
    r"(?:zip|post|postal|area|country|error|status|exit|source|discount|promo|booking|course|bus|day|public) code"
    r"|(?:bus|day|ski|mountain) pass|code postal|código postal|codice postale"
)
# Each letter keeps its place: "İ" would become two, and full-width letters would hide a cue.
_SAME_LENGTH = str.maketrans({"İ": "i"} | {chr(code + 0xFEE0): chr(code) for code in range(0x41, 0x7B)})
_ODD_LETTER = re.compile("[İＡ-ｚ]")

_IS = re.compile(
    r"[\"']?\s*[:=：—–]\s*|\s-\s|['’]s\s|[は是为為]\s*[:：]?\s*|(?<=[는은])\s"
    r"|\s(?:is|was|ist|lautet|est|c['’]est|es|è|é|är|er|это|هي)(?: (?:now|still|just|jetzt))?(?:\s*:\s*|\s+)",
    re.IGNORECASE,
)
_CHANGED_TO = re.compile(r"\s(?:to|as)\s(?=\S+\s*$)")
_REMARK = re.compile(
    r"(?:a|an|the|my|your|his|her|their|our|it|i|in|on|at|so|too|very|really|not|no|also|what|that|this|here|which"
    r"|where|wrong|weak|strong|long|short|safe|hard|easy|expired|changed|reset|rejected|stolen|leaked|hacked|saved"
    r"|stored|written|required|incorrect|invalid|being|manager|nicht|zu|sehr|falsch|im|auf|das|trop|très|pas|dans|sur"
    r"|muy|demasiado|la|el|troppo|muito|te|niet|не|слишком)\b",
    re.IGNORECASE,
)
"""Words that make a remark about a password, and are not the password: "my password is too weak"."""
_QUOTED = r"""["'‘«「`][^\n"'’»」`]{1,80}["'’»」`]|“[^\n“”]{1,80}”"""
_PHRASE = re.compile(rf"{_QUOTED}|[^\n，、。“”]+?(?=[.,;!?]{{0,4}} ?(?:$|[，、。“”\n])|[,;] | (?:and|but) )")
_IS_THE = re.compile(r" (?:is|as) (?:the|my|our|your) (?:\w+ )?")
_NAMED_BEFORE = re.compile(rf"({_QUOTED}|\b\w+){_IS_THE.pattern}$")
_NAMED_AFTER = re.compile(rf" ({_QUOTED}|[A-Z]\w+)")

_TOKEN = re.compile(r"""[^\s"“”'‘’«»`,;()\[\]<>\u2e80-\ud7ff\uff00-\uff0f\uff1a-\uff20]+""")
_CODE_SHAPE = re.compile(r"\d|[a-z][A-Z].*[a-z][A-Z]|\w[!@#$%^&*_+]+\w|-.+-")
_EVERYDAY = re.compile(
    r"(?:19|20)\d\d|[$€£]\S+|\d{1,4}[a-zA-Z%]{1,3}|\d{1,4}(?:[:./-]\d{1,4}){1,2}|https?:\S+|\S+@\S+\.\w+"
    r"|[a-z]+(?:-[a-z]+)+"
)
"""Years, prices, doses, times, dates, links, addresses and "out-of-date" look like codes, and are none."""
_REACH, _CLOSE = 100, 20
"""How many characters from its cue a secret may start. A plain number must be close."""

Span = tuple[int, int]


def without_passwords(text: str) -> str:
    """The text with REMOVED in place of each."""
    lowered = (text.translate(_SAME_LENGTH) if not text.isascii() and _ODD_LETTER.search(text) else text).lower()
    spans = sorted(span for cue in _cues(lowered) for span in _secrets_near(text, cue))
    kept: list[str] = []
    reached = 0
    for start, end in spans:
        if start >= reached:
            kept += text[reached:start], REMOVED
        reached = max(reached, end)
    # A password that was given once is a secret wherever it comes again.
    codes = {text[start:end] for start, end in spans if _is_code(text[start:end])}
    text = "".join(kept) + text[reached:]
    return _TOKEN.sub(lambda token: _unless_among(token[0], codes), text) if codes else text


def _cues(lowered: str) -> list[re.Match[str]]:
    """The pattern is slow, so it is tried only where a plain search finds one of its words."""
    cues: dict[int, re.Match[str]] = {}
    for word in filter(lowered.__contains__, _CUE_WORDS):
        at = -1
        while (at := lowered.find(word, at + 1)) >= 0:
            if (cue := _CUE.match(lowered, at)) and not _PUBLIC_CODE.search(lowered, max(at - 10, 0), cue.end() + 8):
                cues[at] = cue
    return list(cues.values())


def _unless_among(token: str, codes: set[str]) -> str:
    bare = token.rstrip(".:!?…")
    return REMOVED + token[len(bare) :] if bare in codes else token


def _secrets_near(text: str, cue: re.Match[str]) -> list[Span]:
    """What the cue's sentence says that the secret is. Failing that, a code beside the cue, or in the next sentence."""
    start, end = _sentence_start(text, cue.start()), _sentence_end(text, cue.end())
    verb = _IS.search(text, cue.end(), min(end, cue.end() + _REACH // 2)) or _CHANGED_TO.search(text, cue.end(), end)
    if text.startswith(REMOVED, verb.end() if verb else cue.end() + 1):
        return []
    found = _stated(text, cue, verb, end) if verb else []
    for first, last in [*_codes(text, start, cue.start()), *_codes(text, found[0][1] if found else cue.end(), end)]:
        distance = max(first - cue.end(), cue.start() - last)
        if cue["password"] or cue[0] in ("login", "credentials"):
            near = distance < _CLOSE or not text[first:last].isdigit()
        else:
            near = first == cue.end() + 1 or bool(_IS_THE.fullmatch(text, last, cue.start()))
        found += [(first, last)] if near and distance >= 0 else []
    if not found and cue["password"]:
        found = _named(text, cue, start)
    if not found and (cue["password"] or text.startswith("?", cue.end())):
        found = list(_codes(text, end, _sentence_end(text, end + 1)))
    return found


def _stated(text: str, cue: re.Match[str], verb: re.Match[str], end: int) -> list[Span]:
    """What follows the "is". Straight after "PIN is", even a year or a date is the secret."""
    if first := _TOKEN.match(text, verb.end()):
        said = first[0].rstrip(".:?…")
        number = len(said) > 2 and said[-1].isdigit()
        if _is_code(said) or (number and verb.start() == cue.end()):
            return [(first.start(), first.start() + len(said))]
    if cue["password"] and verb.end() < end and not _REMARK.match(text, verb.end()):
        phrase = _PHRASE.match(text, verb.end(), _sentence_end(text, verb.end()))
        return [phrase.span()] if phrase else []
    return []


def _named(text: str, cue: re.Match[str], start: int) -> list[Span]:
    """The word in "Marigold is my password", or in "I use the password Marigold"."""
    named = _NAMED_BEFORE.search(text, start, cue.start()), _NAMED_AFTER.match(text, cue.end())
    return [word.span(1) for word in named if word and not _REMARK.match(word[1])]


def _sentence_start(text: str, inside: int) -> int:
    """Where the sentence or the line starts, within reach."""
    earliest = max(inside - _REACH, 0)
    stops = (stop.end() for stop in SENTENCE_END.finditer(text, earliest, inside))
    return max(earliest, text.rfind("\n", earliest, inside) + 1, *stops)


def _sentence_end(text: str, inside: int) -> int:
    """Where the sentence or the line ends, within reach."""
    limit = min(inside + _REACH, len(text))
    line_end = text.find("\n", inside, limit)
    limit = limit if line_end < 0 else line_end
    stop = SENTENCE_END.search(text, inside, limit)
    return stop.end() if stop else limit


def _codes(text: str, start: int, end: int) -> Iterator[Span]:
    """The codes that start in a span. A word that ends in a colon is a speaker, such as "ada99:"."""
    for token in _TOKEN.finditer(text, start, end + _REACH):
        code = token[0].rstrip(".?…")
        if token.start() >= end:
            return
        if not code.endswith(":") and _is_code(code):
            yield token.start(), token.start() + len(code)


def _is_code(token: str) -> bool:
    return 4 <= len(token) <= 2 * _REACH and bool(_CODE_SHAPE.search(token)) and not _EVERYDAY.fullmatch(token)
