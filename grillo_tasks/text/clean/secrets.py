"""Passwords, keys and card numbers, as people write them in a chat.

Secret scanners are made for source code: they want `password = "..."`, and pass "my password is ...". The keys that
they know by vendor are all long and random, which is one rule here.
"""

import re
from collections.abc import Iterator

from stdnum import iban, luhn

from grillo_tasks.text.clean.markup import REMOVED
from grillo_tasks.text.sentences import SENTENCE_END

# After one of these, even everyday words are the secret: "the password is purple monkey".
_PASSWORD = (
    "password|passwd|passphrase|pass phrase|passcode|seed phrase|recovery phrase|passwort|kennwort|mot de passe"
    "|contraseña|contrasena|parola d'ordine|senha|palavra-passe|wachtwoord|lösenord|passord|adgangskode|salasana|hasło"
    "|heslo|jelszó|şifre|kata sandi|mật khẩu|пароль|パスワード|暗証番号|密码|密碼|비밀번호|비번|पासवर्ड|รหัสผ่าน|סיסמה"
    "|كلمة السر|كلمة المرور"
)
# After one of these, only what looks like a code is.
_SHORT_CUES = "pin|pw|pwd|mdp|cvv|cvc|otp|token|login|credentials|clave|geheimzahl|türcode|zugangscode|пин|验证码"
_CODE = (
    f"{_SHORT_CUES}"
    "|(?:api|secret|access|private|wi-?fi|network|licen[cs]e)[ _-]?key|(?:client|api)[ _-]secret|wi-?fi pass"
    "|(?:door|gate|garage|alarm|safe|lock|unlock|access|entry|security|verification|backup|2fa) (?:code|combination)"
    "|(?:code|combination) (?:for|to) (?:the|my|our) (?:front )?(?:door|gate|garage|alarm|safe|lock)"
)
_CUE = re.compile(rf"(?P<password>{_PASSWORD})[^\W\d_\u2e80-\ua000]{{0,3}}|(?<![a-zа-я])(?:{_CODE})(?![a-zа-я])")
_CUE_WORDS = (*_PASSWORD.split("|"), *_SHORT_CUES.split("|"), "key", "secret", "fi pass", "code", "combination")
_IS = re.compile(
    r"[\"']?\s*[:=：—–]\s*|\s-\s|['’]s\s|[は是为為]\s*[:：]?\s*|(?<=[는은])\s"
    r"|\s(?:is|was|ist|lautet|est|c['’]est|es|è|é|är|er|это|هي)(?: (?:now|still|just|jetzt))?(?:\s*:\s*|\s+)",
    re.IGNORECASE,
)
_CHANGED_TO = re.compile(r"\s(?:to|as)\s(?=\S+\s*$)")
_REMARK = re.compile(
    r"(?:a|an|the|my|your|his|her|their|our|it|i|in|on|at|so|too|very|really|not|no|also|what|that|wrong|weak|strong"
    r"|long|short|safe|hard|easy|expired|changed|reset|stolen|leaked|hacked|saved|stored|written|required|incorrect"
    r"|invalid|being|nicht|zu|sehr|falsch|im|auf|das|trop|très|pas|dans|sur|muy|demasiado|la|el|troppo|muito|te|niet"
    r"|не|слишком)\b",
    re.IGNORECASE,
)
"""How a remark about a password opens: "my password is too weak"."""
_PHRASE = re.compile(
    r"""["“'‘«「`][^\n"”'’»」`]{1,80}["”'’»」`]"""
    r"""|[^\n，、。“”]+?(?=[.,;!?]{0,4} ?(?:$|[，、。“”\n])|[,;] | (?:and|but) )"""
)
_TOKEN = re.compile(r"""[^\s"“”'‘’«»`,;()\[\]<>\u2e80-\ud7ff\uff00-\uff0f\uff1a-\uff20]+""")
_CODE_SHAPE = re.compile(r"\d|[a-z][A-Z].*[a-z][A-Z]|\w[!@#$%^&*_+]+\w|-.+-")
_EVERYDAY = re.compile(
    r"(?:19|20)\d\d|[$€£]\S+|\d{1,4}[a-zA-Z%]{1,3}|\d{1,4}(?:[:./-]\d{1,4}){1,2}|https?:\S+|\S+@\S+\.\w+"
)
"""Years, prices, doses, times, dates, links and addresses look like codes, and are none."""
_REACH = 100
"""How many characters from its cue a secret may start."""

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,24}PRIVATE KEY[A-Z ]{0,8}-----[^-]*+(?:-----END [A-Z ]{0,40}-----)?")
_IN_URL = re.compile(r"(://[^\s:/@]{0,64}:)[^\s/@]{1,128}(?=@)|([?&](?:\w{0,16}(?:token|key|secret)|sig)=)[\w%.+-]{8,}")
_LONG_TOKEN = re.compile(r"(?<![\w+-])[\w+-]{16,}+(?:[./][\w+-]{6,}+)*+=*", re.ASCII)
_KEY_PREFIX = re.compile(r"[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|gsk_|npm_|pypi-|AIza|A[KS]IA|eyJ")
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[a-zA-Z])")
_ACCOUNT = re.compile(
    r"(?<![\dA-Za-z+])(?:(?P<iban>[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?\d{1,3})?)|(?P<card>[2-6]\d{12,18})"
    r"|\d{4}(?P<gap>[ -])(?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4}|\d{6}(?P=gap)\d{5})|\d{3}-\d\d-\d{4})(?!\d)"
)
_TWO_DIGITS = re.compile(r"\d\d")


def without_secrets(text: str) -> str:
    """The text with REMOVED in place of each password, key, card number, IBAN and US social security number."""
    text = _PRIVATE_KEY.sub(REMOVED, text)
    if "://" in text:
        text = _IN_URL.sub(lambda found: (found[1] or found[2]) + REMOVED, text)
    if max(map(len, text.split()), default=0) >= 16:
        text = _LONG_TOKEN.sub(lambda found: REMOVED if _is_key(found[0]) else found[0], text)
    if _TWO_DIGITS.search(text):
        text = _ACCOUNT.sub(lambda found: REMOVED if _is_account(found) else found[0], text)
    return _without_passwords(text)


def _is_key(token: str) -> bool:
    """Random text keeps changing between small letters, capitals and digits. Words, names and paths do not."""
    changes = len(_CHANGE_OF_KIND.findall(token))
    return bool(_KEY_PREFIX.match(token)) or (len(token) >= 20 and changes >= min(max(6, len(token) / 5), 12))


def _is_account(found: re.Match[str]) -> bool:
    if found["iban"]:
        return bool(iban.is_valid(found[0], check_country=False))
    return not found["card"] or bool(luhn.is_valid(found[0]))


def _without_passwords(text: str) -> str:
    lowered = text.replace("İ", "i").lower()  # The one letter whose small form is longer, which would move the spans.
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
    """The pattern is slow, so it is tried only around its words, which a plain search finds."""
    cues: dict[int, re.Match[str]] = {}
    for word in _CUE_WORDS:
        at = -1
        while (at := lowered.find(word, at + 1)) >= 0:
            cues |= {cue.start(): cue for cue in _CUE.finditer(lowered, max(at - 16, 0), at + 40) if cue.start() <= at}
    return list(cues.values())


def _unless_among(token: str, codes: set[str]) -> str:
    bare = token.rstrip(".:!?…")
    return REMOVED + token[len(bare) :] if bare in codes else token


def _secrets_near(text: str, cue: re.Match[str]) -> Iterator[tuple[int, int]]:
    """What the cue's sentence says that the secret is. Failing that, a code in that sentence or the next."""
    end = _sentence_end(text, cue.end())
    verb = _IS.search(text, cue.end(), min(end, cue.end() + _REACH // 2)) or _CHANGED_TO.search(text, cue.end(), end)
    if verb and text.startswith(REMOVED, verb.end()):
        return
    if verb and (first := _TOKEN.match(text, verb.end())):
        said = first[0].rstrip(".:?…")
        # Straight after "is", even a year is the secret.
        if _is_code(said) or (len(said) > 2 and said.isdigit()):
            yield first.start(), first.start() + len(said)
            yield from _codes(text, first.end(), end) if cue["password"] else ()
            return
    # "Pin" and "token" are everyday words too, so their code has to stand closer.
    before, after = (_REACH // 2, _REACH) if cue["password"] else (_REACH // 5, 2)
    start = _sentence_start(text, max(cue.start() - before, 0), cue.start())
    codes = [span for span in _codes(text, start, cue.start()) if span[1] < cue.start()]
    if codes := [*codes, *_codes(text, cue.end(), min(end, cue.end() + after))]:
        yield from codes
    elif verb and cue["password"] and not _REMARK.match(text, verb.end()) and verb.end() < end:
        phrase = _PHRASE.match(text, verb.end(), _sentence_end(text, verb.end()))
        yield from [phrase.span()] if phrase else ()
    elif cue["password"] or "?" in text[cue.end() : end]:
        yield from _codes(text, end, _sentence_end(text, end + 1))


def _sentence_start(text: str, earliest: int, inside: int) -> int:
    """Where the sentence or the line starts, or else the word that `earliest` is in."""
    stops = (stop.end() for stop in SENTENCE_END.finditer(text, earliest, inside))
    word = max(text.rfind(" ", max(earliest - _REACH, 0), earliest) + 1, earliest - _REACH)
    return max(word, text.rfind("\n", word, inside) + 1, *stops)


def _sentence_end(text: str, start: int) -> int:
    """Where the sentence or the line ends, within reach."""
    limit = min(start + _REACH, len(text))
    line_end = text.find("\n", start, limit)
    limit = limit if line_end < 0 else line_end
    stop = SENTENCE_END.search(text, start, limit)
    return stop.end() if stop else limit


def _codes(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The codes that start in a span. A word that ends in a colon is a speaker, such as "ada99:"."""
    for token in _TOKEN.finditer(text, start, end + _REACH):
        code = token[0].rstrip(".?…")
        if token.start() < end and not code.endswith(":") and _is_code(code):
            yield token.start(), token.start() + len(code)


def _is_code(token: str) -> bool:
    return 4 <= len(token) <= 2 * _REACH and bool(_CODE_SHAPE.search(token)) and not _EVERYDAY.fullmatch(token)
