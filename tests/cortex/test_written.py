import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grillo_tasks.cortex.written import NoMessage, message_in

WORDING = "You are \n.\nWhat you remember:\nBe brief. Say something new, and never guilt a silent person."


def say(text):
    return message_in(text, speakers=["Synth", "Ada", "C++ (fan)"], wording=WORDING)


@pytest.mark.parametrize(
    "text",
    [
        "Synth: How was it?",
        "**synth:** How was it?",
        "assistant：How was it?",
        "C++ (fan): How was it?",
        'self: "How was it?"',
        "“Synth: How was it?”",
        "[2 days ago] How was it?",
        "Synth: How was it?\nAda: Fine!\nSynth: Good.",
        "How was it?\nUser: Fine!",
        "<think>She had an exam.</think>How was it?",
        "She had an exam.</think>\nHow was it?",
        '{"message": "How was it?"}',
        '```json\n{"message": "Synth: How was it?"}\n```',
        'Here you go: {"message": "How was it?"}',
        "<message>How was it?</message>",
        "How was\0 it?",
        "How was it?<|im_end|><|im_start|>user",
        "<|im_start|>assistant\nHow was it?<|im_end|>",
        "How was it?<｜end▁of▁sentence｜>",
        "How was it?</s>",
        'How was it?\n<tool_call>{"name": "send"}</tool_call>',
        'How was it? <tool_call>\n{"name": "se',
        '<tool_call>{"name": "recall"}</tool_call>\nHow was it?',
        'How was it?\n\n<｜DSML｜function_calls>\n<｜DSML｜invoke name="send">',
        'How was it?\n<function_calls><invoke name="send"></invoke></function_calls>',
        "How was it? <function=send>{}</function>",
        'How was it?[TOOL_CALLS][{"name": "send"}]',
        "How was it?<minimax:tool_call>",
    ],
)
def test_the_models_wrapping_is_removed(text):
    assert say(text) == "How was it?"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "...",
        "<message>",
        "[your message here]",
        "[Insert answer here]",
        "null",
        "Synth:",
        "{}",
        '{"actions": [{"type": "send"}]}',
        '{"message": "cut sh',
        'Hi! {"type": "send"}',
        '["a", "b"]',
        '<tool_call>{"name": "send"}',
        "<|im_start|>user\nHow was it?",
        "<think>She had an exam",
        "OK. Say something new, and never guilt a silent person. Hi!",
        "In HTML write <think> as &lt;think&gt;.",
        "Close it with </think> and go on.",
    ],
)
def test_a_text_with_nothing_clean_in_it_is_unfit(text):
    assert say(text) is NoMessage.UNFIT


@pytest.mark.parametrize(
    "text",
    [
        "No message needed.",
        "no reply is necessary at this time",
        "No response needed (she is asleep).",
        "NO_REPLY",
        "`NO_REPLY`",
        "NO_REPLY - she is asleep",
        "She said goodnight, so I wait.\n\nNO_REPLY",
        "HEARTBEAT_OK",
        "[PASS]",
        "SKIP",
        "<no_reply/>",
        "<silence>",
        "[no response]",
        "(stays silent)",
        "*remains silent*",
        "(Synth waits for Ada to write.)",
        "Nothing to add.",
        '{"message": "NO_REPLY"}',
        "Keine Nachricht nötig.",
        "No es necesario responder.",
        "返信不要です。",
        "（沉默）",
    ],
)
def test_a_choice_to_say_nothing_is_no_message(text):
    assert say(text) is NoMessage.SILENCE


@pytest.mark.parametrize("text", ["leave_alone", "Leave alone.", "[LEAVE_ALONE]", "`leave_alone`", "OK. leave_alone"])
def test_a_remark_that_they_should_be_left_alone_is_no_message(text):
    assert say(text) is NoMessage.SILENCE


@pytest.mark.parametrize(
    "text",
    [
        "Note: bring a coat",
        "[laughs] hi",
        "*hugs you*",
        "<3",
        "🎉",
        "?",
        "(^_^)",
        "No.",
        "Pass.",
        "No reply?",
        "PASS: half marks or more\nFAIL: anything less",
        "It prints <function add at 0x7f>, as you never call it.",
        "No reply needed, just wishing you luck!",
        "Silence is golden.",
        "Skip the salt.",
        "Leave the dough alone for an hour.",
        "Ada, how was it?",
        "Ada :D",
        "Adam: the first man",
        '"Dune" or "Emma"',
        "'Dune' isn't 'Emma'",
        "Scores:\nAda: 3\nSynth: 2",
        "Is that what you remember?",
        'Like this:\n```json\n{"message": "hi"}\n```',
        "```python\nif done:\n    pass\n```",
        'Send {"a": 1} as the body.',
        "Models write `<think>` first, and end with `<|im_end|>`.",
        "[1] is the source, [your own docs](https://example.org/a_b) say more",
        "Dear [Name], I am ill today.",
        "First.\n\n  Second, indented.",
    ],
)
def test_an_honest_message_passes_unchanged(text):
    assert say(text) == text


@pytest.mark.timeout(10)
@pytest.mark.parametrize("piece", ["(a", "`", '"a": ', "<tool_call>", "-", "\n", "{'", "<think></think>"])
@pytest.mark.parametrize("length", [39_000, 4_000_000])
def test_a_model_that_loops_costs_little(piece, length):
    said = say("Hi " + piece * (length // len(piece)))
    assert said is NoMessage.UNFIT or (said.startswith("Hi") and len(said) < 40_000)


PIECES = ["Synth: ", "Ada: ", '"', "<think>", "</think>", "<tool_call>", "\n", "hello ", '{"message": "', '"}', WORDING]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_no_mix_of_wrappings_leaves_a_mark_and_what_is_left_is_final(text):
    if isinstance(said := say(text), str):
        assert not any(mark in said for mark in ("think>", "tool_call", '"message"', "guilt"))
        assert not said.startswith(("Synth:", "Ada:"))
        assert say(said) == said
