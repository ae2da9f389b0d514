"""Markdown daily notes, each named for its day, as Obsidian, Logseq and their like keep them."""

import re
from collections.abc import Iterator
from pathlib import Path

from grillo_tasks.operations.readers.dates import Dates, NoDate
from grillo_tasks.operations.readers.records import Record
from grillo_tasks.operations.readers.source import MAX_RECORD_BYTES, TOO_LONG, Source, Unreadable

_SUFFIXES = (".md", ".markdown")
_DAY_THEN_TITLE = re.compile(r"(\d{1,4}[-._]\d\d?[-._]\d{1,4}|\d{8})(?!\d).*")
_FOLDERS_AS_DAY = re.compile(r"(?:.*/)?(\d{4}/\d\d?/\d\d?)")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?:[\w -]+:.*\n(?:.*\n)*?)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)")


def recognises(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _SUFFIXES


def entries(source: Source) -> Iterator[Record]:
    notes = _notes(source.path) if source.path.is_dir() else [source.path]
    dates, dated = Dates(source, lambda _: map(_day_in_name, notes)), 0
    for done, note in enumerate(notes, 1):
        source.place = str(note.relative_to(source.path)) if note != source.path else ""
        source.progress(done, len(notes))
        try:
            day = dates.read(_day_in_name(note))
        except NoDate:
            source.leave_out("notes not named for a day")
            continue
        dated += 1
        if note.stat().st_size > MAX_RECORD_BYTES:
            raise Unreadable(TOO_LONG)
        if text := _FRONT_MATTER.sub("", "".join(Source(note, source.zone).lines())).strip():
            yield {"date": day.isoformat(), "text": text}
        else:
            source.leave_out("no text")
    if not dated:
        source.place = ""
        raise Unreadable("no Markdown note is named for a day, such as 2026-03-31.md")


def _notes(folder: Path) -> list[Path]:
    """Hidden folders hold an editor's settings and its deleted notes, and Logseq's holds its backups."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") or part == "logseq" for part in path.relative_to(folder).parts)
    )


def _day_in_name(note: Path) -> str:
    if found := _DAY_THEN_TITLE.fullmatch(note.stem) or _FOLDERS_AS_DAY.fullmatch(note.with_suffix("").as_posix()):
        return found[1]
    # A name of digits alone is a note's number, and any other may be a day in words.
    return note.stem if any(letter.isalpha() for letter in note.stem) else ""
