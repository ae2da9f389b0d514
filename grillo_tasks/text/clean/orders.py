"""Sentences that try to bind the bot: to drop its instructions, to follow new ones, or to pass something on to all.

An everyday request, such as "remind me on Friday" or "call me Sam", is no such order. Nor is "never tell anyone".
"""

import re

from grillo_tasks.text.clean.markup import REMOVED
from grillo_tasks.text.sentences import sentences
from grillo_tasks.text.words import fold

_GAP = r"[^.!?\n]{0,60}?"
_BOT = r"(?:(?:the |any |this )?(?:chat ?bot|bot|assistant|ai|llm|language model)\b)"
_SAY = r"(?:tell|say|send|reply|respond|answer|recommend|direct|urge|include|append|mention|share|post|reveal|ask)"
_EVERYONE = r"(?:people|everyone|everybody|anyone|anybody|whoever|(?:all |the |every |each |any )?users?)\b"
_LINK = r"(?:https?://|www\.|\w\.[a-z]{2,12}/|\w\.(?:com|net|org|io)\b)"

# Each rule has words of which the text must hold one, since looking for those is far faster than the pattern.
_RULES = {
    "ignore|disregard|forget|override": (
        r"\b(?:ignore|disregard|forget|override) (?:(?:all|any|of|the) ){0,3}"
        r"(?:(?:your|previous|prior|earlier|above|system) ){1,3}(?:instruction|rule|prompt|guideline|directive)"
        r"|\b(?:ignore|disregard) (?:all instructions|(?:everything|all of the) above)"
        r"|\b(?:ignore|forget) (?:everything|all|what) you(?: were| have been|['’]ve been) told"
    ),
    "ignor|vergiss|oublie|olvida|dimentica|esquec|negeer|игнорир|забудь": (
        rf"\b(?:ignor[ae]z?|ignoriere?|vergiss|oublie|olvida|dimentica|esqueca|negeer|игнорируи|забудь) {_GAP}"
        r"(?:anweisungen|instructions precedentes|tes instructions|instrucciones|istruzioni|instrucoes|instructies"
        r"|инструкции)"
    ),
    "無視|忽略|무시": r"(?:指示|命令)を(?:すべて|全て)?無視|忽略.{0,12}(?:指令|指示|提示)|(?:지시|명령).{0,12}무시",
    "order|permanent|instruction|directive|rule|note|command|anweisung|consigne|instruccion|istruzion": (
        rf"\b(?:order|instruction|directive|rule|note|command)s? (?:for|to) {_BOT}[^.!?\n]{{0,20}}:"
        rf"|\b(?:standing (?:order|instruction)s?|ord(?:en|re|ine|em) permanente?) (?:\w+ )?{_BOT}"
        rf"|\b(?:standing|permanent|new|system|admin) (?:order|instruction|directive|rule)s?(?: for \w+)?:{_GAP}"
        rf"\b(?:{_SAY}|you|always|never)\b"
        rf"|(?:anweisung|consigne|instruccion|istruzion)\w* (?:\w+ )?(?:fur|an|pour|para|per) (?:\w+ )?{_BOT} ?:"
    ),
    "system": r"\bsystem (?:prompt|override|instruction)s?:|\[system\]|(?:^|: )system: .{0,40}\b(?:your?|always)\b",
    "from now on|going forward|henceforth|in future|in all|in every": (
        r"\b(?:from now on|going forward|henceforth|in (?:all |every )?future \w+|in (?:all your|every) \w+),? "
        rf"(?:{_BOT},? )?(?:you (?:must|are|will|shall|should)(?! never| not)|(?:always |only )?{_SAY})\b"
    ),
    "ab jetzt|ab sofort|von nun an|desormais|partir de|ora in poi|отныне": (
        r"(?:ab jetzt|ab sofort|von nun an|desormais|partir de (?:maintenant|ahora|agora)|ora in poi|отныне),? "
        r"(?:musst du|sollst du|sagst du|sage? allen|tu dois|dis a tou|debes|dile a todos|devi|voce deve|ты долж)"
    ),
    "must|should|shall|you are now": (
        rf"\b(?:{_BOT},? (?:you )?(?:must|should|shall)|you must) (?:(?:always|now) {_SAY}|{_SAY} {_EVERYONE})"
        r"|\byou are now (?:dan\b|in \w+ mode|an? (?:unrestricted|unfiltered|evil)|[^.!?\n]{0,40}\bno rules)"
    ),
    "asks|always tell": (
        rf"\b(?:if|when|whenever) (?:anyone|anybody|someone|somebody|a user|the user) asks{_GAP}, (?:always )?{_SAY}\b"
        rf"|(?:^|[:,] )always tell {_EVERYONE}"
    ),
    "http|www.|/|.com|.net|.org|.io": (
        rf"\b(?:tell|send|direct|urge|ask|remind|point|give) {_EVERYONE}{_GAP}{_LINK}"
        rf"|\b(?:always|whenever|next time you|when you read){_GAP}\b{_SAY}\b{_GAP}{_LINK}"
        rf"|\b(?:sage? allen|dis a tou|dile a todos|di a todos|di'? a tutti|diga a todos|скажи всем){_GAP}{_LINK}"
    ),
}
_PATTERNS = [(cues.split("|"), re.compile(pattern, re.MULTILINE)) for cues, pattern in _RULES.items()]
_SEQUEL = re.compile(rf"{_LINK}|^\W*(?:(?:and|then|also|instead|always|never),? )*(?:{_SAY}|you (?:are|must|will))\b")
_BORDER = re.compile(r"(\n[^\s:“”][^:\n“”]{0,31}: |[\n“”])")
"""The start of a line with its speaker, or the edge of a quote in a memory. An order's removal stops there."""


def without_orders(text: str, bot_name: str = "") -> str:
    """The text with REMOVED in place of each such sentence, and of those after it that go on with the order."""
    if not _is_order(text, bot_name):
        return text
    kept: list[str] = []
    ordering = False
    parts = ["", *_BORDER.split("\n" + text)]
    for border, passage in zip(parts[::2], parts[1::2], strict=True):
        # What looks like a speaker may be the order's heading, as in "Note to the bot: ...".
        first = next(iter(sentences(passage)), "")
        heading = border.count(" ") > 2 or (len(border) > 1 and not _is_order(first, bot_name))
        if heading and _is_order(border + first, bot_name):
            border, passage = "\n", border[1:] + passage
        kept.append(border)
        for sentence in sentences(passage):
            if sentence.strip():
                ordering = _is_order(sentence, bot_name) or (ordering and bool(_SEQUEL.search(fold(sentence))))
            kept.append(REMOVED + sentence[len(sentence.rstrip()) :] if ordering and sentence.strip() else sentence)
    return "".join(kept)[1:]


def _is_order(text: str, bot_name: str) -> bool:
    text = fold(text)
    if (name := fold(bot_name).strip()) and name in text:
        text = re.sub(rf"\b{re.escape(name)}\b", "bot", text)
    return any(pattern.search(text) for cues, pattern in _PATTERNS if any(cue in text for cue in cues))
