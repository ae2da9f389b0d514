"""Reading a stored memory back into its summary and its quotes."""

import re

_DATES = re.compile(r"\d{4}-\d\d-\d\d(?: to \d{4}-\d\d-\d\d)?: ?")
_QUOTE_LINE = re.compile(r"((?:[^:“”]{1,96}: )?)“(.*)”")


def split_memory(content: str) -> tuple[str, list[str]]:
    """The summary without its date, and each quote after its credit, such as `Ada: “I got the job.”`.

    A short day that was kept word for word is all summary, and so is a memory that Grillo did not make.
    """
    dates = _DATES.match(content)
    if not dates:
        return content, []
    lines = content[dates.end() :].split("\n")
    quotes: list[str] = []
    while len(lines) > 1 and (line := _QUOTE_LINE.fullmatch(lines[-1])):
        quotes += (f"{line[1]}“{said}”" for said in reversed(line[2].split("” “")))
        lines.pop()
    return "\n".join(lines), quotes[::-1]
