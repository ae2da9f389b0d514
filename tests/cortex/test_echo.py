import pytest

from grillo_tasks.cortex.echo import hands_back

EGGS = "I have eggs, rice and some spinach. What can I cook tonight?"
ECHOES = [
    ("how do i get gum out of hair", "what's a way to remove chewing gum from hair"),
    (EGGS, "I have eggs, rice, and some spinach. Can you tell me what I should make for dinner tonight?"),
    (EGGS, "What can you cook tonight with eggs, rice and spinach?"),
    (EGGS, "What can I cook tonight?"),
    (EGGS, "What should I make for dinner with eggs, rice and spinach?"),
    (EGGS, "You have eggs, rice and spinach, and you want to know what to cook tonight?"),
    (EGGS, "Hi! I've got some eggs, rice and spinach. Any ideas for what to cook this evening?"),
    (EGGS, "I have eggs, rice and some spinach."),
    ("What's the capital of Peru?", "Can you tell me the capital of Peru?"),
    ("What's the capital of Peru?", "Which city is Peru's capital?"),
    ("how do i get red wine out of a carpet", "How can I remove a red wine stain from my carpet?"),
    ("When does the last train to Leeds leave?", "What time does the last Leeds train depart?"),
    ("Why is the sky blue?", "What makes the sky look blue?"),
    ("Can you recommend a good film for tonight?", "Could you suggest a nice movie to watch tonight?"),
    ("How long should I boil an egg for a runny yolk?", "Good question! How long should an egg boil for a runny yolk?"),
    ("¿Cuánto tiempo se cuece el arroz integral?", "¿Me puedes decir cuánto tiempo hay que cocer el arroz integral?"),
    ("Wie bekomme ich Rotwein aus dem Teppich?", "Wie kann ich Rotweinflecken aus dem Teppich entfernen?"),
    ("Quelle est la meilleure saison pour visiter Rome ?", "Quelle saison est la meilleure pour aller à Rome ?"),
    ("Как быстро выучить английский язык?", "Как мне быстро выучить английский?"),
    ("卵とご飯があります。今夜は何を作れますか？", "卵とご飯があるのですが、今夜は何を作ればいいですか？"),
    ("東京でおすすめのラーメン屋はどこですか", "東京のおすすめのラーメン屋を教えてくれますか。"),
    ("我有鸡蛋和米饭，今晚能做什么？", "我有鸡蛋和米饭，今天晚上可以做什么菜？"),
    ("서울에서 부산까지 얼마나 걸려요?", "서울에서 부산까지 시간이 얼마나 걸리나요?"),
    ("ما هي عاصمة أستراليا؟", "هل يمكنك أن تخبرني ما هي عاصمة أستراليا؟"),
]
ANSWERS = [
    ("¿Qué tarta puedo hacer para el cumple de mi hija?", "¿Qué tal una tarta de chocolate para el cumple de tu hija?"),
    ("引っ越しの準備は何から始めればいいですか？", "引っ越しの予定日はいつですか？"),
    (EGGS, "You can cook egg fried rice with spinach tonight. Do you have soy sauce?"),
    ("I had a long day at work. How was your day?", "Sorry you had a long day. Mine was quiet. How was work?"),
    ("Can you write my landlord a note about the heater?", "Should I make the note to your landlord formal?"),
    (EGGS, "Egg fried rice with spinach."),
    (EGGS, "With eggs, rice and spinach you can cook fried rice tonight."),
    (EGGS, "How about egg fried rice with spinach?"),
    (EGGS, "Why not cook a spinach omelette with some rice tonight?"),
    (EGGS, "Do you have soy sauce?"),
    (EGGS, "Is the rice already cooked?"),
    (EGGS, "Do you have any onions or garlic to go with the eggs, rice and spinach?"),
    (EGGS, "What can you cook tonight with eggs, rice and spinach? Fried rice!"),
    ("Is Lima the capital of Peru?", "Lima is the capital of Peru."),
    ("Is Lima the capital of Peru?", "Yes, Lima is the capital of Peru. Are you going?"),
    ("What's the capital of Peru?", "The capital of Peru is Lima."),
    ("What's the capital of Peru?", "The capital of Peru? Lima."),
    ("When does the train to Leeds leave?", "Which train to Leeds do you mean?"),
    ("When does the last train to Leeds leave?", "Which station are you leaving from?"),
    ("When does the last train to Leeds leave?", "Do you mean the last train to Leeds from London or from York?"),
    ("What's the weather like in Paris?", "Do you mean Paris in France, or Paris in Texas?"),
    ("My laptop will not turn on. What should I do?", "Does the laptop show any light when you plug it in?"),
    ("Can you recommend a good film for tonight?", "What kind of film are you in the mood for tonight?"),
    ("Can you recommend a good film for tonight?", "Have you seen Arrival?"),
    ("How are you?", "Good, how are you?"),
    ("How was your weekend?", "Quiet! How was your weekend?"),
    ("hello??", "Hello?"),
    ("Good morning, how are you doing today?", "Good morning! I'm well, thanks. How are you doing today?"),
    ("Tea or coffee?", "Coffee."),
    ("Good night, sleep well", "Good night, sleep well!"),
    ("Fix this: she have two dog and a cats", "She has two dogs and a cat."),
    ("Translate into Spanish: where is the train station?", "¿Dónde está la estación de tren?"),
    ("I failed my driving test today", "Oh no, you failed your driving test? What happened?"),
    ("What is 12 times 12?", "12 times 12 is 144."),
    ("¿Cuánto tiempo se cuece el arroz integral?", "El arroz integral se cuece unos 40 minutos."),
    ("¿Cuánto tiempo se cuece el arroz integral?", "¿Lo vas a cocer en olla normal o a presión?"),
    ("Wie bekomme ich Rotwein aus dem Teppich?", "Ist der Teppich aus Wolle?"),
    ("Как быстро выучить английский язык?", "Какой у тебя сейчас уровень английского?"),
    ("卵とご飯があります。今夜は何を作れますか？", "卵とご飯でチャーハンはどうですか？"),
    ("東京でおすすめのラーメン屋はどこですか", "東京のどのあたりで探していますか？"),
    ("我有鸡蛋和米饭，今晚能做什么？", "今晚做蛋炒饭怎么样？"),
]


@pytest.mark.parametrize(("asked", "reply"), ECHOES)
def test_a_question_that_comes_back_reworded_is_an_echo(asked, reply):
    assert hands_back(reply, [asked])
    assert hands_back(reply, ["hi", asked, "hello??"])


@pytest.mark.parametrize(("asked", "reply"), ANSWERS)
def test_an_answer_or_a_question_about_a_detail_is_no_echo(asked, reply):
    assert not hands_back(reply, [asked])


def test_a_question_in_several_lines_is_taken_whole():
    lines = ["I have eggs", "and rice", "and some spinach", "what can I cook tonight"]
    assert hands_back("What could I cook tonight with some eggs, rice and spinach?", lines)
