import os
import subprocess
import sys
from pathlib import Path

import pytest
from sentencepiece import SentencePieceProcessor

from grillo_tasks.text import embeddings
from grillo_tasks.text.embeddings.model import FOLDER
from grillo_tasks.text.embeddings.pieces import Pieces
from grillo_tasks.text.hub import hf_hub_download

EMBED = "from grillo_tasks.text import embeddings; print(embeddings.embed('How was the exam?').hex())"


def cosine(one, other):
    return embeddings.cosines(embeddings.embed(one), [embeddings.embed(other)])[0]


def start(cache):
    env = os.environ | {"HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "1"}
    return subprocess.Popen([sys.executable, "-c", EMBED], env=env, stdout=subprocess.PIPE, text=True)


def test_a_translation_is_close_and_another_subject_is_far():
    assert cosine("How did the interview go?", "面试进行得怎么样？") > 0.85
    assert cosine("How did the interview go?", "Is your cat feeling better?") < 0.4


@pytest.mark.parametrize("text", ["", " ", "\ud83d", "🦖", "நேற்று இரவு நன்றாகத் தூங்கினாயா?"])
def test_text_that_the_model_cannot_read_is_close_to_nothing(text):
    assert embeddings.embed(text) == embeddings.UNREAD
    assert cosine(text, text) == 0


def test_text_is_cut_into_the_tokens_that_sentencepiece_gives():
    embeddings.load()
    theirs = SentencePieceProcessor(
        hf_hub_download(embeddings.REPOSITORY, "sentencepiece.bpe.model", revision=embeddings.REVISION)
    )
    ours = Pieces(FOLDER)
    texts = (Path(__file__).parents[2] / "benchmarks/cases/check_ins.tsv").read_text("utf-8").splitlines()
    for text in *texts, "", " ＯＫ \n\0 ﬁne™ 🦖🦖 <s> x ", "internationalisation " * 50:
        assert ours.tokens(text) == [piece + 1 for piece in theirs.encode(text) if piece]


def test_a_long_text_is_read_by_its_opening():
    opening = "The garden needs water. " * 100
    assert embeddings.embed(opening) == embeddings.embed(opening + "The house burned down.")


def test_processes_that_start_together_build_once_and_then_need_no_download(tmp_path):
    repository = tmp_path / FOLDER.parent.name
    snapshot = repository / "snapshots" / embeddings.REVISION
    snapshot.mkdir(parents=True)
    for name in "model.safetensors", "sentencepiece.bpe.model":
        (snapshot / name).symlink_to(Path(hf_hub_download(embeddings.REPOSITORY, name, revision=embeddings.REVISION)))
    (repository / f"{FOLDER.name}.partial-of-a-killed-build").mkdir()
    expected = embeddings.embed("How was the exam?").hex() + "\n"

    together = [start(tmp_path) for _ in range(3)]
    assert [process.communicate()[0] for process in together] == [expected] * 3
    assert sorted(path.name for path in repository.iterdir() if path.is_dir()) == [FOLDER.name, "snapshots"]

    snapshot.rename(tmp_path / "gone")
    assert start(tmp_path).communicate()[0] == expected
