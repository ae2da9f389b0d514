import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grillo_tasks.cortex.speech import spoken

LABELS = [
    "## Recent lines",
    "What you remember:",
    "Your message:",
    "Say something new, and never guilt a silent person.",
]


def say(message):
    return spoken(message, speakers=["Synth", "Ada", "C++ (fan)"], labels=LABELS)


@pytest.mark.parametrize(
    "message",
    [
        "Synth: How was it?",
        "**synth:** How was it?",
        "Synth (you): How was it?",
        "assistant：How was it?",
        "C++ (fan): How was it?",
        'self: "How was it?"',
        "“Synth: How was it?”",
        "[just now] Synth (you): How was it?",
        "[2 d ago, answered] Ada: How was it?",
        "[just now] How was it?",
        "[3 h ago] Ada: off to the exam\n[5 min ago] Synth (you): Good luck\nHow was it?",
        "How was it?\n[just now] Ada: Fine!",
        "Synth: How was it?\nAda: Fine!\nSynth: Good.",
        "How was it?\nAda: Fine!",
        "<think>She had an exam.</think>How was it?",
        "She had an exam.</think>\nHow was it?",
        "How was it?<|im_end|><|im_start|>user",
        '{"message": "How was it?"}',
        '```json\n{"message": "Synth: How was it?"}\n```',
        'Here you go: {"message": "How was it?", "leave_alone": false}',
        "<message>How was it?</message>",
        "Your message: How was it?",
        "What you remember:\n- Ada has an exam\n\nHow was it?",
        "How was it?\n\n## Recent lines\nmore",
    ],
)
def test_the_models_wrapping_is_removed(message):
    assert say(message) == "How was it?"


@pytest.mark.parametrize(
    "message",
    [
        "",
        "...",
        "<message>",
        "[your message here]",
        "null",
        "Synth:",
        "{}",
        '{"actions": [{"type": "send"}]}',
        '{"message": "cut sh',
        'Hi!", "leave_alone": false}',
        'Hi! {"type": "send"}',
        '["a", "b"]',
        "<think>She had an exam",
        "Recent lines:",
        "OK. Say something new, and never guilt a silent person. Hi!",
        "As you said [3 h ago] Ada: hello",
        "[3 h ago] Ada: off to the exam\n[2 h ago] Ada: done",
    ],
)
def test_nothing_is_said_when_nothing_clean_is_left(message):
    assert say(message) == ""


@pytest.mark.parametrize(
    "message",
    [
        "Note: bring a coat",
        "[laughs] hi",
        "<3",
        "🎉",
        "?",
        "Ada, how was it?",
        "Ada :) how was it?",
        "Ada :D",
        "Adam: the first man",
        '"Dune" or "Emma"',
        "'Dune' isn't 'Emma'",
        "Scores:\nAda: 3\nSynth: 2",
        "Is that what you remember?",
        'Like this:\n```json\n{"message": "hi"}\n```',
        'Send {"a": 1} as the body.',
        "Models write `<think>` first.",
        "[1] is the source, [the docs](https://example.org/a_b) say more",
        "First.\n\n  Second, indented.",
    ],
)
def test_an_honest_message_passes_unchanged(message):
    assert say(message) == message


PIECES = ["Synth: ", "[3 h ago] ", "Ada: ", '"', "<think>", "</think>", "\n", "hello ", '{"message": "', '"}', *LABELS]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_no_mix_of_echoes_leaves_a_mark_and_what_is_left_is_final(message):
    said = say(message)
    assert not any(mark in said for mark in ("ago]", "think>", '"message"', LABELS[-1]))
    assert not said.startswith(("Synth:", "Ada:"))
    assert say(said) == said


@pytest.mark.parametrize(
    "message",
    [
        "In HTML write <think> as &lt;think&gt;.",
        "Close it with </think> and go on.",
        "<think>She asked.</think>Use <think> and </think> for that.",
    ],
)
def test_a_message_is_never_cut_at_a_think_tag_inside_a_sentence(message):
    assert say(message) == ""
