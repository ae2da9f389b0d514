"""Discord reads every message as Markdown. This escapes what it would act on, and leaves the rest alone."""

import re

_MARKUP = re.compile(
    r"""
      (?P<link> https?://[^\s<]+ )                  # A backslash in a link would become part of it.
    | (?P<indent> ^[ \t]* (?:[0-9]+(?=\.[ ]))? )    # Headings, quotes, lists and small print.
      (?P<block> \#(?=\#{0,2}[ ]) | >(?=(?:>>)?[ ]) | -(?=\#?[ ]) | \*(?=[ ]) | (?<=[0-9])\.(?=[ ]) )
    | (?P<paired> [*`] | (?<![A-Za-z0-9])_ | _(?![A-Za-z0-9]) | ~(?=~) | (?<=~)~ | \|(?=\|) | (?<=\|)\| )
    | \\(?![A-Za-z0-9\s]|\Z)
    | (?<=<)[@\#/:] | (?<=<[at]): | (?<=<id):       # Mentions, commands, custom emoji and times.
    | (?<!\w):(?=[\w+-]+:)                          # Emoji by name.
    | \[
    """,
    re.MULTILINE | re.VERBOSE,
)


def escape(text: str) -> str:
    lone = {mark for mark in "*`_" if text.count(mark) < 2}
    masks_link = "](" in text

    def escaped(match: re.Match[str]) -> str:
        if match["block"]:
            return f"{match['indent']}\\{match['block']}"
        harmless = match["link"] or match["paired"] in lone or (match[0] == "[" and not masks_link)
        return match[0] if harmless else "\\" + match[0]

    return _MARKUP.sub(escaped, text)
