"""The words that deny what a sentence says."""

import re

NEGATION = re.compile(
    r"\b(?:(?:do|does|did|ca|wo|is|ai|are|was|were|has|have|had|could|should|would)n['’]?t|cannot|not|no|nor|never"
    r"|nicht|kein\w{0,2}|nie|niet|geen|non|pas|jamais|nunca|n[ãa]o|не|нет|안|못)\b|않|없|[不没沒]|ない|なかった|ません",
    re.IGNORECASE,
)
"""In 11 languages. It matches in a text as written, in a folded one, and in one without apostrophes."""
