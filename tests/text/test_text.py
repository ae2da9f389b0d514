"""Words, terms, sentences, numbers, negation and language."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grillo_tasks.text.language import language_of
from grillo_tasks.text.negation import NEGATION
from grillo_tasks.text.numbers import numbers
from grillo_tasks.text.sentences import sentences, whole_sentences
from grillo_tasks.text.terms import search_terms
from grillo_tasks.text.words import fold, is_unspaced, words, words_or_characters


def test_a_script_without_spaces_is_read_in_runs_or_in_characters():
    assert words("Ada, 東京へ行く") == ["Ada", "東京", "へ", "行", "く"]
    assert words_or_characters("Ada, 東京へ नमस्ते") == ["Ada", "東", "京", "へ", "नमस्ते"]
    assert is_unspaced("Adaは東京へ行く")
    assert not is_unspaced("We flew on to 東京")


def test_folding_ignores_case_width_and_accents():
    assert fold("İzmir Ｓｐｏｔｉｆｙ Reunião STRAẞE ılık") == "izmir spotify reuniao strasse ilik"


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("İzmir", "izmir"),
        ("Spotify", "Ｓｐｏｔｉｆｙ"),
        ("reuniao", "reunião com a médica"),
        ("собакой", "собака"),
        ("약을", "약은"),
        ("那只猫", "我的猫"),
        ("hiking", "we hiked"),
    ],
)
def test_forms_of_a_word_share_a_search_term(query, text):
    assert set(search_terms(query)) & set(search_terms(text))
    assert set(search_terms(query)).isdisjoint(search_terms("bread хлеб 雨"))


@pytest.mark.parametrize(
    "said",
    [
        ["Dr. Rao came at approx. ten. ", "“Good!” ", "It cost 2.50."],
        ["1. Pack the bag. ", "2. Leave."],
        ["ok then. ", "see you"],
        ["雨だ。", "「寒い！」", "帰る"],
        ["वह आया। ", "फिर गया।"],
    ],
)
def test_sentences_end_at_their_marks_but_not_at_short_forms(said):
    assert sentences("".join(said)) == said


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("aB1 .!。\n”—"))
def test_sentences_give_the_text_again(text):
    assert "".join(sentences(text)) == text


@pytest.mark.parametrize(
    ("cut", "whole"),
    [
        ("We met. Then we wen", "We met."),
        ("We met. He saw Mr.", "We met."),
        ("We met. “Yes!”", "We met. “Yes!”"),
        ("A list\nof thi", "A list"),
        ("雨だ。帰", "雨だ。"),
        ("We me", ""),
    ],
)
def test_a_cut_text_keeps_its_whole_sentences(cut, whole):
    assert whole_sentences(cut) == whole


@pytest.mark.parametrize(
    ("code", "text", "values"),
    [
        ("en", "two hundred and five, then twenty-one and 1,200.5", [205, 21, 1200.5]),
        ("en", "three four 2 million", [3, 4, 2_000_000]),
        ("de", "dreiundzwanzig, 1.500 und 0,125", [23, 1500, 0.125]),
        ("ja", "二万三千五百円と3万円と十二本", [23_500, 30_000, 12]),
        ("ar", "٣٥", [35]),
    ],
)
def test_numbers_are_read_however_they_are_written(code, text, values):
    assert [float(number.value) for number in numbers(text, code)] == values


def test_negations_are_found_as_words():
    found = NEGATION.findall("Nothing notable: I don’t, I didnt, NEVER. Keine Zeit. 行かない")
    assert found == ["don’t", "didnt", "NEVER", "Keine", "ない"]


@pytest.mark.parametrize(
    ("text", "code"),
    [("How did the exam go?", "en"), ("Ich war beim Arzt.", "de"), ("Ben met Anna in Leeds", None), ("", None)],
)
def test_a_language_is_named_only_when_it_is_clear(text, code):
    assert language_of(text) == code
