import json
from contextlib import suppress
from typing import Annotated, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field

from grillo_tasks.cortex.errors import Unusable
from grillo_tasks.cortex.replies import Confidence, Flag, ListOf, Reply, Tags, Text, read
from grillo_tasks.cortex.schema import schema

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
messages = st.text(st.characters(exclude_characters="\0", codec="utf-8") | st.sampled_from('{}"\\,`')).map(str.strip)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["text", "a"]), inner),
    max_leaves=5,
)
WRAPPINGS = [
    "%s",
    "```json\n%s\n```",
    "Sure {name}, here it is:\n%s\nAnything else?",
    'The form is {"message": "..."}, so: %s',
    '<think>Perhaps {"message": "draft"}</think>%s',
    'Perhaps {"message": "draft"</think>\n%s',
    '%s<think>Or {"message": "draft"}',
    '<|channel|>analysis<|message|>{"message": "draft"}<|end|><|channel|>final<|message|>%s',
    'It starts with {"a" as asked: %s',
    'It starts with {"a" as asked:\n```json\n%s\n```',
    '{"response": %s}',
    "[%s]",
]


class Note(Reply):
    message: Text
    tags: Tags = []  # noqa: RUF012
    confidence: Confidence = 0
    leave_alone: Flag = False


def field(key, value):
    return getattr(read(json.dumps({"message": "Hi", key: value}), Note), key)


@seeded
@given(messages, st.sampled_from(WRAPPINGS), st.booleans())
def test_a_message_is_read_unchanged_from_any_wrapping(message, wrapping, escaped):
    assert read(wrapping % json.dumps({"message": message}, ensure_ascii=escaped), Note).message == message


@seeded
@given(messages, st.data())
def test_a_reply_that_stops_short_is_never_read(message, data):
    whole = json.dumps({"extra": {"message": "inner"}, "message": message})
    with pytest.raises(Unusable):
        read(whole[: data.draw(st.integers(0, len(whole) - 1))], Note)


@seeded
@given(st.fixed_dictionaries(dict.fromkeys(Note.model_fields, values)).map(json.dumps) | st.text())
def test_any_content_is_storable_or_unusable(content):
    with suppress(Unusable):
        note = read(content, Note)
        assert b"\0" not in "".join([note.message, *note.tags]).encode()
        assert 0 <= note.confidence <= 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"Message": "Hi", "tags": ["a",],}', "Hi"),
        ('{"message": "Two\nlines"}', "Two\nlines"),
        ('{"message": ["One.", "Two."]}', "One. Two."),
        ('{"message": {"text": "Hi"}}', "Hi"),
        ('{"message": null}', ""),
        ("{'message': 'Hi'}", "Hi"),
        ('Here: {"message": "She said "hi" to me"}', 'She said "hi" to me'),
        ('{"message": "a\\u0000b\\ud83dc"}', "abc"),
        ('{"message": "<think>Hmm</think> Hi"}', "Hi"),
        ('{"message": "Close it with </think>."}', "Close it with </think>."),
    ],
)
def test_loose_json_is_read(content, message):
    assert read(content, Note).message == message


@pytest.mark.parametrize(
    "content",
    [
        "Just prose.",
        '<think>Perhaps {"message": "draft"}',
        'Perhaps {"message": "draft"}</think>',
        '{"tags": ["no message"]}',
        '{"type": "object", "properties": {"message": {"type": "string"}}}',
        pytest.param('{"message":' + "[" * 100_000 + "]" * 100_000 + "}", id="deep"),
        pytest.param('{"' + '\\"' * 200_000, id="unclosed"),
    ],
)
def test_a_reply_without_an_answer_is_unusable(content):
    with pytest.raises(Unusable):
        read(content, Note)


@pytest.mark.parametrize(
    ("said", "share"),
    [("High", 0.9), ("low", 0.3), ("85%", 0.85), (85, 0.85), ("0.9", 0.9), ("0,9", 0.9), (1, 1), ("4/5", 0.8)],
)
def test_confidence_is_read_from_words_percentages_and_scales(said, share):
    assert field("confidence", said) == share


@pytest.mark.parametrize("said", ["not high", None, True, -1, 250, 1.5e-7, float("nan")])
def test_confidence_that_cannot_be_read_is_none_at_all(said):
    assert field("confidence", said) == 0


def test_tags_and_flags_are_read_from_text():
    assert field("tags", "#work, old friends; work") == ["work", "old friends"]
    assert [field("leave_alone", said) for said in ("Yes", True, "false", None, [])] == [1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("text", "bound", "kept"),
    [
        ("It costs 3.50 now. And th", 25, "It costs 3.50 now."),
        ("It costs 3.50 now and the", 25, ""),
        ("It costs 3.50 now, I see.", 25, "It costs 3.50 now, I see."),
        ("雨が降った。それで", 9, "雨が降った。"),
        ("Well done! 🎉🎉 And", 19, "Well done!"),
        ("short of its bound", 25, "short of its bound"),
        ("past a bound that nobody enforced", 25, "past a bound that nobody enforced"),
    ],
)
def test_only_a_string_that_stops_at_its_bound_is_cut_back_to_whole_sentences(text, bound, kept):
    assert read(json.dumps({"message": text}), Note, {"message": bound}).message == kept


class Item(Reply):
    kind: Literal["fact", "plan"]
    text: Annotated[Text, Field(json_schema_extra={"maxLength": 200})]
    date: Text | None = None


class Items(Reply):
    notes: ListOf[Item]


FACT = '{"kind": "fact", "text": "A"}'


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (f'{{"notes": [{FACT}, {{"Kind": "plan", "Text": "B", "date": null}}]}}', ["A", "B"]),
        (f'{{"notes": [{FACT}, {{"kind": "rumour", "text": "B"}}, "C", null]}}', ["A"]),
        (f'Here: {{"notes": [{FACT}, {{"kind": "plan", "text": "say "B" now"}}]}}', ["A", 'say "B" now']),
        (f'{{"notes": {FACT}}}', ["A"]),
        (f"```json\n[{FACT}]\n```", ["A"]),
        ('{"notes": []}', []),
        ('{"notes": null}', []),
        ("[]", []),
    ],
)
def test_a_list_of_objects_keeps_each_one_that_can_be_read(content, texts):
    assert [note.text for note in read(content, Items).notes] == texts


def test_a_list_that_stops_short_is_never_read():
    whole = f'{{"notes": [{FACT}, {FACT}]}}'
    for length in range(len(whole)):
        with pytest.raises(Unusable):
            read(whole[:length], Items)


def test_the_schema_of_a_list_of_objects_is_strict_and_bounded_at_every_level():
    assert schema(Items, {})["properties"]["notes"] == {
        "type": "array",
        "maxItems": 8,
        "items": {
            "type": "object",
            "properties": {
                "kind": {"type": "string", "enum": ["fact", "plan"]},
                "text": {"type": "string", "maxLength": 200},
                "date": {"type": "string", "maxLength": 1000},
            },
            "required": ["kind", "text", "date"],
            "additionalProperties": False,
        },
    }


def test_a_number_that_loops_for_thousands_of_digits_is_no_crash():
    looping = '{"message": ' + "1" * 5000
    with pytest.raises(Unusable):
        read(looping, Note)
    with suppress(Unusable):
        read(looping + "}", Note)
    assert read(looping + ' Again: {"message": "Hi."}', Note).message == "Hi."


def test_brackets_too_deep_to_repair_are_no_crash():
    with pytest.raises(Unusable):
        read('{"message": ' + "(" * 2000 + " x}", Note)
