from itertools import accumulate

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from grillo_tasks.delivery.transports.discord_markdown import escape
from grillo_tasks.delivery.transports.split import split, utf16_length

FAMILY = "👩‍👩‍👧‍👦"
BITS = [
    *"ab .!\n\t*_\\。中😀\xa0\u0301\u200d\u0600",
    "\r\n",
    "\n\n",
    FAMILY,
    "🇮🇹",
    "🇫",
    "क्षि",
    "word",
    "https://a.b/c_d",
]
texts = st.lists(st.sampled_from(BITS) | st.characters(codec="utf-8"), max_size=80).map("".join)
sizes = st.sampled_from([len, utf16_length, lambda text: len(text.encode()), lambda text: utf16_length(escape(text))])
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def spans(text, pieces):
    """Where each piece lies, given that only white space comes between them."""
    end = 0
    for piece in pieces:
        start = text.index(piece, end)
        assert not text[end:start].strip()
        end = start + len(piece)
        yield start, end
    assert not text[end:].strip()


@seeded
@given(texts, st.integers(4, 50), sizes)
def test_pieces_fit_are_never_blank_and_lose_only_white_space(text, limit, size):
    pieces = split(text, limit, size)
    assert all(piece.strip() and size(piece) <= limit for piece in pieces)
    assert len(list(spans(text, pieces))) == len(pieces)


@seeded
@given(texts, st.integers(4, 50), sizes)
def test_a_cluster_is_cut_only_when_it_alone_is_too_long(text, limit, size):
    clusters = regex.findall(r"\X", text)
    cuts = {place for span in spans(text, split(text, limit, size)) for place in span}
    for cluster, end in zip(clusters, accumulate(map(len, clusters)), strict=True):
        assert size(cluster) > limit or cuts.isdisjoint(range(end - len(cluster) + 1, end))


@seeded
@given(st.lists(st.text("abc", min_size=1, max_size=10), max_size=40), st.integers(10, 50))
def test_words_that_fit_stay_whole(words, limit):
    assert [word for piece in split(" ".join(words), limit) for word in piece.split()] == words


@pytest.mark.parametrize(
    "pieces, joint",
    [
        (["The first paragraph.", "A line\nand more. Then the end"], "\n\n"),
        (["The first line here", "Short. And then some words"], "\n"),
        (["“A whole sentence!”", "Then a few more words"], " "),
        (["only plain words until there is", "no room"], " "),
        (["Hi. A stub is no good break, so", "it goes on"], " "),
        (["See", "https://example.org/a_b/c.d?e=f"], " "),
        (["The whole distance comes to", "100\xa0km"], " "),
        (["今" * 18 + "。」", "明" * 20], ""),
    ],
)
def test_the_most_natural_break_wins(pieces, joint):
    assert split(joint.join(pieces), 31) == pieces


def test_a_text_that_fits_is_untouched_and_a_blank_one_gives_nothing():
    assert split("  indented\n", 11) == ["  indented\n"]
    assert split("", 10) == split(" \n", 10) == split(" " * 100, 10) == []


def test_pieces_are_full_when_the_text_has_no_breaks():
    assert [len(piece) for piece in split("a" * 4097, 4096, utf16_length)] == [4096, 1]
    assert [len(piece) for piece in split("😀" * 3000, 4096, utf16_length)] == [2048, 952]
    assert split("🇮🇹" * 5, 5) == ["🇮🇹" * 2, "🇮🇹" * 2, "🇮🇹"]
    assert split(FAMILY * 3, 25, utf16_length) == [FAMILY * 2, FAMILY]


@pytest.mark.parametrize("unit", ["a", "word ", "😀", "\u0301", "*", "*" * 90 + "a" * 300])
def test_each_character_is_measured_only_a_few_times(unit):
    text, measured = unit * (20_000 // len(unit)), []

    def size(piece):
        measured.append(len(piece))
        return utf16_length(escape(piece))

    split(text, 200, size)
    assert sum(measured) < 8 * len(text)
