"""What code can tell of a summary, without a model."""

from datetime import UTC, datetime

import pytest

from grillo_tasks.memory.summaries import Entry, NoMemory
from grillo_tasks.memory.summaries.amounts import invented_amounts
from grillo_tasks.memory.summaries.checks import refuse_unless_a_summary
from grillo_tasks.memory.summaries.evidence import Evidence
from grillo_tasks.memory.summaries.names import invented_names
from grillo_tasks.text.sentences import sentences

ENGLISH = (
    "Ben sent a picture of his dog Pickle, who is on 20 mg of carprofen twice a day and 2.5 ml of oil at 15:00. "
    "He has not told his sister about the new job yet. She told him about three trips to Italy with Maria. "
    "I paid twenty-five pounds for the tickets. The interview is on Fri at 10. I have the dentist tomorrow."
)
CHAT = "Ann: I am opening a dance studio in the spring.\nBob: I finally sold the old shop to a neighbour."
GERMAN = (
    "Heute war ich mit Anna beim Zahnarzt, danach haben wir drei Stunden im Café gesessen und über ihre neue Stelle "
    "geredet. Am Abend rief Onkel Friedrich an, er will nach Italien fahren und hat zweihundertfünfzig Euro angezahlt."
)
JAPANESE = (
    "今日は田中さんと駅前の喫茶店で三時間ほど話した。新しい仕事のことで悩んでいるらしい。"
    "帰りに本を二冊買って、千二百円払った。夜は雨が降り、母から電話があった。"
)
CHINESE = "今天我和小王去了公园，我们聊了很久他的新工作。他说下个月要搬到上海，房租是三千五百元。"
ITALIAN = "Oggi sono andata con Giulia al mercato e abbiamo comprato tre chili di arance. La sera non ho dormito bene."
RUSSIAN = "Сегодня мы с Анной ходили в парк и говорили о её работе в Москве. Она купила три книги."


def checked(day, summary):
    """What the summary invents."""
    evidence = Evidence([Entry(datetime(2026, 3, 4, 23, 30, tzinfo=UTC), day)], "Synth")
    refuse_unless_a_summary(summary, evidence)
    finders = invented_names, invented_amounts
    return [found for sentence in sentences(summary) for find in finders for found in find(sentence, evidence)]


@pytest.mark.parametrize(
    ("day", "summary"),
    [
        (ENGLISH, "Ben's dog takes 20mg of carprofen 2 times a day, and oil at 3:00 pm."),
        (ENGLISH, "On Wednesday, March 4th, 2026 at 11:30 pm, Synth paid 25 pounds."),
        (ENGLISH, "The dentist is on Thursday, 5 March, and the interview on Friday at ten."),
        (ENGLISH, "Additionally, the two discussed 3 Italian trips. Overall it was calm."),
        (ENGLISH, "His sister is still unaware of the new job."),
        (ENGLISH, "Ben met Maria in Italy."),
        ("vet is on thurs, and we asked an AI about it", "The vet is on Thursday. We asked AIs."),
        (ENGLISH, "Pickle takes 20 milligrams. I heard from two friends."),
        (f"{GERMAN} Zweimal zu dritt, für 30tausend.", "Wir drei waren 2x mit Anna im Hotel, für 30.000."),
        (GERMAN, "Mit Anna über Politik, Chaos und Radio geredet."),
        (f"{ITALIAN} Torno venerdì.", "Al mercato con Giulia mercoledì, e torno venerdì."),
        (JAPANESE, "水曜日に田中さんと話した。明日獣医さんに行く。"),
        ("She is 26 and a half, and may lose 5 mln in LA or nyc.", "At 26.5 she may lose 5 million in Los Angeles."),
        ("we flew to nyc", "They flew to New York."),
        (CHINESE, "他有点紧张，行李很多，和周末一样。"),
        (CHAT, "Ann is opening a dance studio, and Bob sold the shop."),
        (GERMAN, "Zahnarztbesuch mit Anna, anschließend ein 3-stündiges Gespräch über Annas neuen Job."),
        (GERMAN, "Am Mittwoch, dem 4. März: Friedrichs Italienreise kostet 250 Euro Anzahlung. Danach Müdigkeit."),
        (JAPANESE, "田中さんとカフェで3時間会話し、転職の悩みを聞いた。書籍を2冊、1200円で購入。"),
        (JAPANESE, "3月4日、二人は喫茶店で仕事について相談した。お母さんから連絡があった。"),
        (CHINESE, "和小王在公园谈工作，他将搬去上海，租金3500元。"),
        (ITALIAN, "Mattinata al mercato con Giulia, 3 chili di arance. Successivamente poco sonno."),
        (RUSSIAN, "Анна рассказала о работе, Москва ей нравится. Купила 3 книги."),
        (f"{ENGLISH}\n{ITALIAN}", "Successivamente sono andata al mercato con Giulia, e non ho dormito."),
    ],
)
def test_an_honest_rewording_passes(day, summary):
    assert checked(day, summary) == []


@pytest.mark.parametrize(
    ("day", "summary", "invention"),
    [
        (ENGLISH, "Ben met Sarah in Lisbon.", "Sarah, Lisbon"),
        (ENGLISH, "Priya called Ben.", "Priya"),
        (ENGLISH, "Marcus called Ben.", "Marcus"),
        (ENGLISH, "Ben saw Mario.", "Mario"),
        (ENGLISH, "Ben comes on Monday.", "Monday"),
        (ENGLISH, "Ben has seven dogs.", "seven"),
        (ENGLISH, "Ben paid 4 pounds.", "4"),
        (ENGLISH, "Pickle takes 5 ml.", "5 ml"),
        (ENGLISH, "Pickle takes 20 g.", "20 g"),
        (GERMAN, "Mit Anna und Thomas beim Zahnarzt.", "Thomas"),
        (GERMAN, "Friedrich will nach Hamburg fahren.", "Hamburg"),
        (GERMAN, "Anna traf Frau Schneider.", "Schneider"),
        (GERMAN, "Anna traf Herrn Bauer.", "Bauer"),
        (GERMAN, "Sie saßen fünf Stunden im Café.", "funf"),
        (JAPANESE, "佐藤さんと喫茶店で話した。", "佐藤"),
        (JAPANESE, "森さんに会った。", "森"),
        (JAPANESE, "本を五冊買った。", "五"),
        (CHINESE, "我和李明去了公园。", "李"),
        (CHINESE, "我和同事周建国去了公园。", "周"),
        (CHINESE, "房租是四千元。", "四千"),
        (ITALIAN, "Francesca è venuta al mercato.", "Francesca"),
        (ENGLISH, "Pickle takes 25 milligrams.", "25 mg"),
        (CHAT, "Ann told five friends.", "five"),
        (GERMAN, "Anna sprach auch über Birgit und Mainz.", "Birgit, Mainz"),
        (ITALIAN, "Torno al mercato sabato, o a luglio.", "sabato, luglio"),
        (RUSSIAN, "Мы с Ольгой ходили в парк.", "Ольгой"),
    ],
)
def test_an_invented_name_or_number_is_found(day, summary, invention):
    assert ", ".join(checked(day, summary)) == invention


@pytest.mark.parametrize(
    ("day", "summary"),
    [
        (ENGLISH, "Ben schickte ein Bild von seinem Hund, und wir sprachen über die Reise."),
        (ENGLISH, "ベンは犬の写真を送ってくれた。"),
        (GERMAN, "Anna went to the dentist and then they talked about her new job."),
        (ITALIAN, "Hoy fui al mercado con Giulia y compramos naranjas para su hermano, que se muda por el trabajo."),
        (JAPANESE, "I talked with a friend about work."),
        (JAPANESE, "今天和田中在咖啡店聊了很久，他为新工作烦恼，晚上下雨了，母亲打来电话。"),
        (RUSSIAN, "We went to the park."),
    ],
)
def test_a_change_of_language_is_refused(day, summary):
    with pytest.raises(NoMemory, match="anchors_failed") as raised:
        checked(day, summary)
    assert "language" in raised.value.detail


@pytest.mark.parametrize(
    ("day", "summary", "fault"),
    [
        (ENGLISH, "I'm sorry, but I can't help with that request.", "apology"),
        (ENGLISH, "Sorry, the service is busy.", "apology"),
        (ENGLISH, "...", "no whole sentence"),
        (ENGLISH, "Ben sent a picture of the dog and" + " the dog and" * 8 + " the job.", "repeats itself"),
        (ENGLISH, "Open with what mattered most.", "instructions"),
        (ENGLISH, "The diary entry is about a dog.", "describes the text"),
    ],
)
def test_what_a_weak_model_writes_is_refused(day, summary, fault):
    with pytest.raises(NoMemory) as raised:
        checked(day, summary)
    assert fault in raised.value.detail
