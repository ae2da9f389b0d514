from pathlib import Path

import pytest

from grillo_tasks.operations.readers import read_diary
from tests.operations.readers.files import diary, refusal, remarks


def vault(notes):
    for name, text in notes.items():
        (path := Path("vault", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
    return Path("vault")


@pytest.mark.parametrize(
    "name",
    [
        *("2026-03-31.md", "2026-03-31.MD", "2026/March/2026-03-31 Tuesday.md", "journals/2026_03_31.md"),
        *("20260331.md", "31.03.2026.md", "2026/03/31.md", "March 31st, 2026.md"),
    ],
)
def test_a_note_is_dated_by_its_name(name):
    assert diary(vault({name: "\ufeffRain.\r\n\r\nThen sun.\r\n"})) == [("2026-03-31", "Rain.\n\nThen sun.")]
    assert len(diary(Path("vault", name))) == 1


def test_only_daily_notes_are_read():
    others = ["Recipes.md", "2026-03.md", "2026-W13.md", "17.md", ".trash/2026-03-01.md", "2026-03-02.png"]
    folder = vault(dict.fromkeys(others, "No.") | {"2026-03-30.md": "---\ntags: [a]\n---\n", "2026-03-31.md": "Yes."})
    assert diary(folder) == [("2026-03-31", "Yes.")]
    assert "not named for a day: 4 (first: 17.md). Left out, no text: 1" in remarks(read_diary, folder)


def test_front_matter_goes_and_text_between_two_rules_stays():
    ruled = "---\nIt rained.\n---\nThen sun."
    folder = vault({"2026-03-30.md": "---\ntags:\n  - daily\n---\nRain.\n---\nSun.", "2026-03-31.md": ruled})
    assert [text for _, text in diary(folder)] == ["Rain.\n---\nSun.", ruled]


@pytest.mark.parametrize(
    ("notes", "words"),
    [
        ({"03-04-2026.md": "Rain."}, "vault, 03-04-2026.md: 03-04-2026 is ambiguous"),
        ({"Friday 03-04-2026.md": "Rain."}, "03-04-2026 is ambiguous"),
        ({"2026-02-30.md": "Rain."}, "no day of the calendar"),
        ({"2026-03-31.md": "Café".encode("cp1252")}, "vault, 2026-03-31.md: not UTF-8"),
        ({"Recipes.md": "Soup."}, "vault: no Markdown note is named for a day"),
    ],
)
def test_a_bad_note_is_named(notes, words):
    assert words in refusal(diary, vault(notes))


@pytest.mark.parametrize("name", ["Python 3.13.11.md", "Meeting 03-04-2026.md", "Invoice 2026-14-7.md"])
def test_a_title_with_a_number_like_a_date_is_left_out_and_stops_nothing(name):
    assert diary(vault({name: "No.", "2026-03-31.md": "Yes."})) == [("2026-03-31", "Yes.")]
