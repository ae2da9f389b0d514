import pytest

from grillo_tasks.cortex import prompts
from grillo_tasks.cortex.errors import Misconfigured
from grillo_tasks.settings import settings


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GRILLO_PROMPTS", str(tmp_path))
    settings.cache_clear()
    yield tmp_path
    settings.cache_clear()


def test_a_file_replaces_the_prompt_of_its_name_and_values_stay_text(folder):
    (folder / "context.txt").write_text("\ufeffTu es {{ name }}.\n")
    (folder / "..data").mkdir()
    assert prompts.render("context", name="{{ 7 * 7 }} <b>") == "Tu es {{ 7 * 7 }} <b>."
    assert prompts.wording("context") == "Tu es \n."


def test_a_prompt_with_no_file_in_the_folder_is_the_built_in_one(folder):
    assert prompts.wording("context").startswith("You are")


@pytest.mark.parametrize(
    ("name", "content", "error"),
    [
        ("recover.txt", b"Hello", "recover.txt is not the name of a prompt; the names are .*recovery.txt"),
        ("recovery.md", b"Hello", "recovery.md is not the name of a prompt"),
        ("context.txt", b"Hello\n{% if name %}", "context.txt, line 2"),
        ("context.txt", b"{{ name | shout }}", "context.txt, line 1"),
        ("context.txt", b"{{ nmae }}", "context.txt uses nmae, but its values are .*name"),
        ("context.txt", b"caf\xe9", "save context.txt as UTF-8"),
        ("context.txt", b" \n", "context.txt is empty"),
    ],
)
def test_a_bad_file_is_named_at_the_start(folder, name, content, error):
    (folder / name).write_bytes(content)
    with pytest.raises(Misconfigured, match=f"^GRILLO_PROMPTS: {error}"):
        prompts.check()


def test_a_missing_folder_is_named_at_the_start(folder):
    folder.rmdir()
    with pytest.raises(Misconfigured, match="GRILLO_PROMPTS: cannot read the folder"):
        prompts.check()


def test_a_template_that_fails_on_its_values_does_not_quote_them(folder):
    (folder / "context.txt").write_text("{{ {}[name] }}")
    with pytest.raises(Misconfigured, match=r"^GRILLO_PROMPTS: context.txt cannot be filled in \(UndefinedError\)$"):
        prompts.render("context", name="a secret")
