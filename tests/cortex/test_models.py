from grillo_tasks.cortex import models
from tests.cortex.calls import HELLO, SECRET, chat, failure, note, refusal
from tests.support.model import ScriptedModel


def test_with_one_model_set_all_calls_share_it_and_its_hold(model):
    assert models.memory() is models.main() is models.main()
    assert models.fallback() is None


def test_the_memory_model_reads_and_the_main_one_writes_each_in_its_own_dialect(model, configure):
    configure(cortex_memory="cheap")
    model.script = lambda call: (
        refusal(400, "temperature") if call.body["model"] == "cheap" and "temperature" in call.body else HELLO
    )
    note(), chat(), note()
    sent = [(call.body["model"], "temperature" in call.body) for call in model.calls]
    assert sent == [("cheap", True), ("cheap", False), ("tiny", True), ("cheap", False)]
    assert models.memory().hold != models.main().hold


def test_the_main_key_goes_only_to_the_main_endpoint(model, configure):
    configure(cortex_fallback="spare")
    chat(model=models.fallback())
    assert (model.calls[0].body["model"], model.calls[0].headers["authorization"]) == ("spare", f"Bearer key-{SECRET}")
    with ScriptedModel() as other:
        configure(cortex_fallback_url=other.url)
        chat(model=models.fallback())
        configure(cortex_fallback_api_key="its-own")
        chat(model=models.fallback())
    assert [call.headers.get("authorization") for call in other.calls] == [None, "Bearer its-own"]


def test_a_large_main_window_is_not_assumed_of_the_fallback(model, configure):
    configure(cortex_fallback="spare", cortex_context_tokens=128000)
    assert (models.main().window, models.fallback().window) == (128000, 4096)
    configure(cortex_fallback_context_tokens=32000)
    assert models.fallback().window == 32000


def test_an_error_names_the_setting_of_the_model_that_gave_it(model, configure):
    configure(cortex_fallback="spare", cortex_memory="cheap")
    model.script = lambda call: refusal(404, "model not found")
    assert str(failure()).startswith("GRILLO_CORTEX_MEMORY:")
    assert str(failure(chat, model=models.fallback())).startswith("GRILLO_CORTEX_FALLBACK:")
    model.stop()
    assert "GRILLO_CORTEX_FALLBACK_URL" in str(failure(chat, model=models.fallback()))
    assert SECRET not in repr(models.main())
