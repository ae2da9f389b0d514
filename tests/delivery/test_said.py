"""What a message is compared with, and what the comparison keeps."""

import pytest

from grillo_tasks.chats.forget import forget
from grillo_tasks.jobs.prune import prune
from grillo_tasks.operations.edits import delete_line
from grillo_tasks.store.db import transaction
from grillo_tasks.text import embeddings

CHAT = "local/ada"


@pytest.fixture
def embedded(grillo):
    texts, embed = [], embeddings.embed
    grillo.monkeypatch.setattr(embeddings, "embed", lambda text: texts.append(text) or embed(text))
    return texts


def test_a_rejected_proposal_is_not_proposed_again(grillo):
    grillo.set(observer_propose_only=True)
    grillo.line(CHAT, hours=3)
    drafts = iter(["How did your job interview go?", "So, how was the job interview?", "Did the seedlings come up?"])
    grillo.model.script = lambda call: next(drafts)
    grillo.run("observe")
    grillo.command("reject", grillo.value("SELECT id FROM grillo.outbox"))
    grillo.run("observe")
    assert grillo.column("SELECT text FROM grillo.outbox WHERE status = 'proposed'") == ["Did the seedlings come up?"]


def test_a_model_that_insists_on_a_rejected_proposal_gives_a_duplicate(grillo):
    grillo.set(observer_propose_only=True)
    grillo.line(CHAT, hours=3)
    grillo.model.script = lambda call: "How did your job interview go?"
    grillo.run("observe")
    grillo.command("reject", grillo.value("SELECT id FROM grillo.outbox"))
    grillo.run("observe")
    assert grillo.statuses("outbox") == ["rejected", "duplicate"]
    assert grillo.send(CHAT, "How did your job interview go?") == "sent"  # The operator may still say it by hand.


def test_each_line_is_embedded_once(grillo, embedded):
    said = ["Is the cat better?", "The ferry is late.", "Try it with lemon."]
    grillo.line(CHAT, said[0], sender="self", hours=5)
    assert [grillo.send(CHAT, text) for text in said[1:]] == ["sent", "sent"]
    assert sorted(embedded) == sorted(said)


@pytest.mark.parametrize("how", ["forgetting", "deleting a line", "pruning"])
def test_stored_vectors_go_with_their_text_or_with_age(grillo, how):
    line_id = grillo.line(CHAT, "Is the cat better?", sender="self", hours=5)
    grillo.send(CHAT, "The ferry is late.")
    assert grillo.value("SELECT count(*) FROM grillo.vectors") == 2
    if how == "forgetting":
        with transaction() as db:
            forget(db, CHAT)
    elif how == "deleting a line":
        with transaction() as db:
            delete_line(db, CHAT, str(line_id))
    else:
        grillo.pass_time(days=32)
        prune()
    assert grillo.value("SELECT count(*) FROM grillo.vectors") == 0
