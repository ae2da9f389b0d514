import pytest
from huggingface_hub import try_to_load_from_cache
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from tokenizers import Tokenizer

from grillo_tasks.cortex.budget import TEMPLATE_TOKENS, clip, room, tokens
from grillo_tasks.settings import settings
from grillo_tasks.text.hub import hf_hub_download

seeded = examples(derandomize=True, deadline=None, database=None)
ENGLISH = "We walked down to the harbour after dinner, and Ada told me that she had finally found a new job. "


@pytest.fixture(scope="module")
def count():
    """GPT-2's tokenizer, whose small English vocabulary makes it a hard case."""
    file = ("openai-community/gpt2", "tokenizer.json")
    tokenizer = Tokenizer.from_file(try_to_load_from_cache(*file) or hf_hub_download(*file)).compile()
    return lambda text: len(tokenizer.encode(text).ids)


@pytest.mark.parametrize(
    "text",
    [
        ENGLISH,
        "Nach dem Abendessen gingen wir zum Hafen, und sie erzählte von ihrer neuen Stelle.",
        "Kävelimme illallisen jälkeen satamaan, ja hän kertoi uudesta työpaikastaan.",
        "Sau bữa tối chúng tôi đi bộ ra bến cảng, và cô ấy kể về công việc mới.",
        "После ужина мы пошли в порт, и она рассказала о новой работе.",
        "بعد العشاء مشينا إلى الميناء وأخبرتني عن عملها الجديد.",
        "खाने के बाद हम बंदरगाह गए और उसने अपनी नई नौकरी के बारे में बताया।",
        "หลังอาหารเย็นเราเดินไปที่ท่าเรือ",
        "晚饭后我们走到港口，她告诉我她终于找到了新工作。",
        "夕食のあと港まで歩いて、新しい仕事の話を聞いた。",
        "저녁을 먹고 항구까지 걸어가며 새 직장 이야기를 들었다.",
        "🎉🥲👩‍👩‍👧🇮🇹",
        "https://example.org/x?id=9f8Qz_7LkWp2&t=1700000000",
    ],
)
def test_the_estimate_is_not_below_a_real_count_in_any_script(count, text):
    assert tokens(text) >= count(text)


def test_english_wastes_little_of_the_window(count):
    assert tokens(ENGLISH * 20) <= 1.3 * count(ENGLISH * 20)


def test_room_is_what_the_texts_the_reply_and_the_template_leave():
    window = settings().cortex_context_tokens
    assert room(ENGLISH, ENGLISH, reply_tokens=100) == window - 2 * tokens(ENGLISH) - 100 - TEMPLATE_TOKENS
    assert room(ENGLISH * window, reply_tokens=100) == 0


def test_a_clipped_text_ends_between_words_and_uses_its_room():
    clipped = clip(ENGLISH * 1000, 100)
    assert (ENGLISH * 1000).startswith(clipped + " ")
    assert 95 <= tokens(clipped) <= 100


@seeded
@given(st.text(st.characters() | st.sampled_from("the  ")), st.integers(-1, 60))
def test_a_clipped_text_is_an_opening_that_fits(text, limit):
    clipped = clip(text, limit)
    assert text.startswith(clipped)
    assert tokens(clipped) <= max(limit, 0)
    assert clipped == text or tokens(text) > limit


@seeded
@given(st.lists(st.text()))
def test_lines_that_fit_one_by_one_fit_together(lines):
    assert tokens("\n".join(lines)) <= sum(tokens(line) + 1 for line in lines)
