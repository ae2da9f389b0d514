"""Secrets that can be told by their shape: keys, card numbers, and passwords inside links.

Secret scanners are made for source code, and pass "my password is ...". The keys that they know by vendor are all long
and random, which is one rule here.
"""

import re

from stdnum import iban, luhn

from grillo_tasks.text.clean.markup import REMOVED
from grillo_tasks.text.clean.passwords import without_passwords

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,24}PRIVATE KEY[A-Z ]{0,8}-----[^-]*+(?:-----END [A-Z ]{0,40}-----)?")
_IN_URL = re.compile(r"(://[^\s:/@]{0,64}:)[^\s/@]{1,128}(?=@)|([?&](?:\w{0,16}(?:token|key|secret)|sig)=)[\w%.+-]{8,}")
_LONG_TOKEN = re.compile(r"(?<![\w+-])[\w+-]{16,}+(?:[./][\w+-]{6,}+)*+=*", re.ASCII)
_KEY_PREFIX = re.compile(r"[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|gsk_|npm_|pypi-|AIza|A[KS]IA|eyJ")
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[a-zA-Z])")
_ACCOUNT = re.compile(
    r"(?<![\dA-Za-z+])(?:(?P<iban>[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?\d{1,3})?)|\d{16}|(?P<card>[2-6]\d{12,18})"
    r"|\d{4}(?P<gap>[ -])(?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4}|\d{6}(?P=gap)\d{5})|\d{3}-\d\d-\d{4}"
    r"|(?<=(?i:cv[vc]) )\d{3})(?!\d)"
)
_THREE_DIGITS = re.compile(r"\d\d\d")


def without_secrets(text: str) -> str:
    """The text with REMOVED in place of each password, key, card number, IBAN and US social security number."""
    text = _PRIVATE_KEY.sub(REMOVED, text)
    if "://" in text:
        text = _IN_URL.sub(lambda found: (found[1] or found[2]) + REMOVED, text)
    if max(map(len, text.split()), default=0) >= 16:
        text = _LONG_TOKEN.sub(lambda found: REMOVED if _is_key(found[0]) else found[0], text)
    if _THREE_DIGITS.search(text):
        text = _ACCOUNT.sub(lambda found: REMOVED if _is_account(found) else found[0], text)
    return without_passwords(text)


def _is_key(token: str) -> bool:
    """Random text keeps changing between small letters, capitals and digits. Words, names and paths do not."""
    changes = len(_CHANGE_OF_KIND.findall(token))
    return bool(_KEY_PREFIX.match(token)) or (len(token) >= 20 and changes >= min(max(6, len(token) / 5), 12))


def _is_account(found: re.Match[str]) -> bool:
    if found["iban"]:
        return bool(iban.is_valid(found[0], check_country=False))
    return not found["card"] or bool(luhn.is_valid(found[0]))
