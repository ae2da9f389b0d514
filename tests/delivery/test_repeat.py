import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from grillo_tasks.delivery.gates import meaning
from grillo_tasks.delivery.gates.repeat import find_repeat
from grillo_tasks.settings import settings

seeded = examples(derandomize=True, deadline=None, database=None, max_examples=100)
words = st.lists(st.text("abcdefgzéñßжукθ猫犬雨", min_size=1, max_size=8), min_size=1, max_size=30)
REWORDED = ("How did your job interview go?", "So, how was the job interview?")


@pytest.fixture(autouse=True)
def configure(monkeypatch):
    def configure(**values):
        for key, value in values.items():
            monkeypatch.setenv(f"GRILLO_{key.upper()}", value)
        settings.cache_clear()

    yield configure
    settings.cache_clear()


def prose(seed, chars):
    """Words with a natural spread of frequencies, from one vocabulary whatever the seed."""
    letters = random.Random(0)
    vocabulary = ["".join(letters.choices("etaoinshrdlu", k=letters.randint(2, 9))) for _ in range(2000)]
    weights = [1 / rank for rank in range(1, 2001)]
    return " ".join(random.Random(seed).choices(vocabulary, weights, k=chars // 4))[:chars]


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("How did the interview go?", "HOW DID THE INTERVIEW GO!!! 😊🎉"),
        ("I miss you, come by on Friday.", "Come by on Friday — I miss you ❤️"),
        ("You're on the right path", "you’re on the right path"),
        ("You're on the right path", "You are on the right path."),
        ("Hi Ada! Did the parcel arrive?", "Did the parcel arrive?"),
        ("Good morning, Ada!", "good morning ada ☀️"),
        ("Hi Ada, did the parcel arrive?", "hi ada did the parcel arrive"),
        ("Good morning, Ada! Did it arrive?", "Did it arrive? Good morning, Ada!"),
        ("See you at 5 by the old harbour gate", "See you at 5:00 by the old harbour gate"),
        ("We have 3 days left before the trip", "We have three days left before the trip"),
        ("今天的面试怎么样？我一直在想你。", "我一直在想你！今天的面试怎么样😊"),
        ("你今天过得怎么样？", "你今天过得怎么样啊"),
        ("ノートパソコンは机の上に置いてあります。", "机の上にノートパソコンが置いてあります"),
        ("오늘 면접은 어땠어요?", "면접은 오늘 어땠어요"),
        ("Как прошло собеседование?", "как прошло твоё собеседование"),
        ("Wie geht es deinem Fuß?", "WIE GEHT ES DEINEM FUSS"),
        ("วันนี้เป็นอย่างไรบ้าง", "วันนี้เป็นอย่างไรบ้างคะ"),
        ("ＯＫ，ｓｅｅ ｙｏｕ", "ok see\u200b you"),
        ("🎉🎂", "🎉 🎂!"),
        ("❤️", "❤"),
    ],
)
def test_the_same_words_in_another_form_are_a_repeat(line, text):
    repeat = find_repeat(text, ["Something else entirely.", line], by_meaning=False)
    assert (repeat.line, repeat.by) == (line, "wording")


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("How did the interview go?", "Did they say when you would hear back about the job?"),
        ("🎉", "😢"),
        ("🇮🇹", "🇫🇷"),
        ("?", "!"),
        ("👍", "Great 👍"),
        ("See you at 5", "See you at 6"),
        ("See you at 5 by the old harbour gate", "See you at 5:30 by the old harbour gate"),
        ("See you at five tomorrow evening", "See you at six tomorrow evening"),
        ("Your train leaves at 7 am", "Your train leaves at 7 pm"),
        ("The dentist moved your visit to Tuesday", "The dentist moved your visit to Thursday"),
        ("我们明天下午三点在车站见面", "我们明天下午四点在车站见面"),
        ("The notes are at https://example.org/notes/a", "The notes are at https://example.org/notes/b"),
        ("I can come to the party tonight", "I can't come to the party tonight"),
        ("Das Paket ist heute angekommen", "Das Paket ist heute nicht angekommen"),
        ("我明天可以来参加聚会", "我明天不可以来参加聚会"),
        ("Un hombre está tocando la guitarra", "Un hombre está tocando la flauta"),
        ("Did your sister land safely?", "Did your brother land safely?"),
        (
            "Guten Morgen, Ada! Ich hoffe, du hast gut geschlafen und einen schönen Tag. Wie war die Prüfung?",
            "Guten Morgen, Ada! Ich hoffe, du hast gut geschlafen und einen schönen Tag. Wie geht es der Katze?",
        ),
        (
            "Good morning, Ada! I hope you slept well and are having a lovely day. How was the exam?",
            "Good morning, Ada! I hope you slept well and are having a lovely day. How is the cat?",
        ),
    ],
)
def test_something_new_is_no_repeat(line, text):
    assert find_repeat(text, [line], by_meaning=True) is None


@pytest.mark.parametrize("chars", [400, 1000, 1010, 100_000])
def test_long_lines_repeat_when_edited_or_reordered_and_not_otherwise(chars):
    line = prose(1, chars)
    edited = " ".join("changed" if index % 40 == 7 else word for index, word in enumerate(line.split()))
    reordered = " ".join(reversed(line.split()))
    lines = [prose(2, chars), line]
    assert find_repeat(edited.upper(), lines, by_meaning=True).line == line
    assert find_repeat(reordered, lines, by_meaning=True).line == line
    assert find_repeat(prose(3, chars), lines, by_meaning=True) is None


def test_the_closest_line_is_named():
    lines = ["How did the long interview go?", "How did the interview go?", "How did that interview go?"]
    assert find_repeat("how did the interview go", lines, by_meaning=False).line == lines[1]


def test_the_wording_threshold_is_a_setting(configure):
    configure(dup_similarity_threshold="1")
    assert not find_repeat("How did that interview go?", ["How did the interview go?"], by_meaning=False)
    assert not find_repeat("How did the interview go?", ["How did the long interview go?"], by_meaning=False)
    assert find_repeat("HOW did the interview go", ["How did the interview go?"], by_meaning=False)


def test_a_rewording_is_caught_only_by_meaning(configure):
    line, text = REWORDED
    assert find_repeat(text, [line], by_meaning=True).by == "meaning"
    assert find_repeat(f"{text} 😊", [f"Hey Ada! {line}"], by_meaning=True).by == "meaning"
    assert find_repeat(text, [line], by_meaning=False) is None
    configure(dup_meaning_threshold="off")
    assert find_repeat(text, [line], by_meaning=True) is None


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("昨天的面试进行得怎么样？", "昨天的面试进行得如何？"),
        ("Wie lief dein Vorstellungsgespräch?", "Und, wie war das Vorstellungsgespräch bei dir?"),
        ("Tu as des projets pour le week-end ?", "Qu'est-ce que tu as prévu ce week-end ?"),
        ("Твоя сестра нормально добралась до дома?", "Сестра благополучно доехала домой?"),
        ("昨夜はよく眠れた？", "昨日の夜はぐっすり寝られましたか？"),
        ("How did the exam go?", "¿Cómo te fue en el examen?"),
    ],
)
def test_a_rewording_is_caught_in_other_languages(line, text):
    assert find_repeat(text, ["The weather has turned.", line], by_meaning=True).line == line


@pytest.mark.parametrize("by_meaning", [False, True])
@pytest.mark.parametrize(
    "form",
    [
        "Reminder {}: drink water",
        "Friendly reminder #{} - drink water",
        "Check-in {}/3: how are you?",
        "{}. Erinnerung: Wasser trinken",
        "Напоминание {}: выпей воды",
        "提醒{}：记得喝水",
        "第{}次提醒：记得喝水",
        "({}) Drink water",
        "Drink water ({}/3)",
    ],
)
def test_counting_the_messages_makes_none_new(form, by_meaning):
    assert find_repeat(form.format(3), [form.format(1)], by_meaning=by_meaning).line == form.format(1)


@pytest.mark.parametrize(
    "form", ["Lunch at {}: bring the keys", "Reminder: take {} pills", "Train 7:{}5: go now", "Order 120{}: shipped"]
)
def test_a_number_that_says_something_is_no_counter(form):
    assert find_repeat(form.format(3), [form.format(2)], by_meaning=True) is None


def test_the_model_clears_lines_that_are_alike_but_for_their_subject():
    line, text = (
        "店頭にたくさんの果物が陳列され、販売されています。",
        "店頭にたくさんの洋服が陳列され、販売されています。",
    )
    assert find_repeat(text, [line], by_meaning=False)
    assert find_repeat(text, [line], by_meaning=True) is None


def test_a_language_that_the_model_cannot_read_is_judged_by_wording():
    line = "Oes gen ti gynlluniau ar gyfer y penwythnos?"
    assert meaning.similarity("Wnest ti orffen y llyfr?", [line]) == [None]
    assert find_repeat(line.replace("gyfer y", "gyfer dy"), [line], by_meaning=True).by == "wording"


def test_long_lines_that_share_only_an_opening_are_not_judged_by_it():
    opening = "We walked by the river and talked about the garden for an hour. " * 20
    assert meaning.similarity(opening + "The end.", [opening + "And then the house burned down."]) == [None]


def test_threads_and_other_lines_do_not_change_a_score():
    line, text = REWORDED

    def score(count):
        others = [f"The weather was cold {'and wet ' * index}all week" for index in range(count)]
        return find_repeat(text + " " * count, [*others, line], by_meaning=True).score

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(score, range(16)))) == 1


def test_a_missing_model_names_the_off_switch_and_costs_nothing_when_off(tmp_path):
    code = """
import sys
from grillo_tasks.delivery.gates import meaning, repeat
from grillo_tasks.settings import adopt
meaning.load()
repeat.find_repeat("one thing", ["another"], by_meaning=True)
print("onnxruntime" in sys.modules)
adopt({"GRILLO_DUP_MEANING_THRESHOLD": "0.9"})
meaning.load()
"""
    env = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1", "GRILLO_DUP_MEANING_THRESHOLD": "off"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.stdout == "False\n"
    assert "GrilloError" in done.stderr.splitlines()[-1]
    assert "GRILLO_DUP_MEANING_THRESHOLD=off" in done.stderr.splitlines()[-1]


@seeded
@given(st.text(st.characters()), st.lists(st.text(), max_size=4), st.booleans())
def test_any_text_repeats_itself(text, others, by_meaning):
    assert find_repeat(text, [*others, text], by_meaning=by_meaning).score == 1
    assert find_repeat(text, [], by_meaning=by_meaning) is None


@seeded
@given(words, st.randoms(), st.sampled_from([" ", ", ", "! ", " 🎉 ", "\n", " — "]))
def test_case_punctuation_emoji_and_order_never_hide_a_repeat(said, chance, gap):
    again = gap.join(chance.choice([word, word.upper()]) for word in chance.sample(said, len(said)))
    assert find_repeat(again, [" ".join(said)], by_meaning=False).score == 1


@seeded
@given(
    st.text(st.characters() | st.sampled_from("the\ud83d "), max_size=40), st.lists(st.text(max_size=40), max_size=4)
)
def test_a_repeat_is_of_one_line_whatever_the_others(text, lines):
    lines = [*lines, text[1:]]
    repeat = find_repeat(text, lines, by_meaning=True)
    assert bool(repeat) == any(find_repeat(text, [line], by_meaning=True) for line in lines)
    assert not repeat or (repeat.line in lines and settings().dup_meaning_threshold <= repeat.score <= 1)
