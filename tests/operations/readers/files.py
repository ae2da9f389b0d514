"""Writing small files, and reading them as an import would."""

import json
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from grillo_tasks.operations.readers import Source, read_chat, read_diary
from grillo_tasks.settings import GrilloError


def jsonl(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def source(content, zone="Europe/Rome", **options):
    """Content is a path, bytes, text, or a value to save as indented JSON."""
    if not isinstance(content, Path):
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        content = Path("file")
        content.write_bytes(text.encode() if isinstance(text, str) else text)
    return Source(content, ZoneInfo(zone), **options)


def lines(content, **options):
    return list(read_chat(source(content, **options)))


def chat(content, **options):
    return [
        (line.interface_path, line.sender_id, line.text, line.created_at.isoformat().removesuffix("+00:00"))
        for line in lines(content, **options)
    ]


def diary(content, **options):
    return [(entry.date.isoformat(), entry.text) for entry in read_diary(source(content, **options))]


def remarks(read, content, **options):
    list(read(file := source(content, **options)))
    return " ".join(file.remarks())


def refusal(read, content, **options):
    with pytest.raises(GrilloError) as refused:
        read(content, **options)
    return str(refused.value)
