import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from grillo_tasks.cortex.client import Usage
from grillo_tasks.cortex.errors import Declined, Garbled, Misconfigured, TooLong, Unavailable, Unusable
from tests.cortex.calls import HELLO, SECRET, chat, completion, failure, note, refusal
from tests.support.model import Response, ScriptedModel


def test_a_call_sends_the_prompt_with_a_strict_bounded_schema_and_counts_its_cost(model):
    spent = Usage()
    assert note(spent, max_chars={"message": 300}).message == "Hello."
    [call] = model.calls
    assert (call.system, call.user) == ("Reply in JSON.", f"Say {SECRET}.")
    assert (call.body["model"], call.body["max_tokens"], call.body["temperature"]) == ("tiny", 100, 0.5)
    assert call.headers["authorization"] == f"Bearer key-{SECRET}"
    assert call.body["response_format"]["json_schema"]["strict"]
    assert call.schema == {
        "type": "object",
        "properties": {
            "message": {"type": "string", "maxLength": 300},
            "tags": {"type": "array", "items": {"type": "string", "maxLength": 40}, "maxItems": 8},
            "confidence": {"type": "number"},
            "declined": {"type": "boolean"},
        },
        "required": ["message", "tags", "confidence", "declined"],
        "additionalProperties": False,
    }
    assert spent == Usage(calls=1, prompt_tokens=10, completion_tokens=7)


@pytest.mark.parametrize(("asked", "sent"), [(1999, 1999), (2000, 1999), (5000, None)])
def test_no_bound_is_too_large_for_a_grammar(model, asked, sent):
    note(max_chars={"message": asked})
    assert model.calls[0].schema["properties"]["message"].get("maxLength") == sent


def test_a_string_closed_at_its_bound_loses_its_broken_sentence(model):
    model.script = lambda call: {"message": "Hello, my name is Max! I'm a l"}
    assert note(max_chars={"message": 30}).message == "Hello, my name is Max!"


def test_openai_variables_never_reach_another_host(model, configure, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: Bearer ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/ambient")
    note()
    configure(cortex_api_key="")
    note()
    assert "ambient" not in str(model.calls)
    assert [call.headers.get("authorization") for call in model.calls] == [f"Bearer key-{SECRET}", None]


def test_calls_run_side_by_side_and_get_their_own_answers(model):
    together = threading.Barrier(16)
    model.script = lambda call: (together.wait(10), {"message": call.user})[1]
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda n: note(user=str(n)).message, range(16))) == list(map(str, range(16)))
    assert model.peak == 16


def test_only_the_answer_of_a_reasoning_model_is_used(model):
    model.script = lambda call: completion(content='{"message": "Hi"}', reasoning_content='{"message": "Draft"}')
    assert note().message == "Hi"
    parts = [{"type": "thinking", "text": '{"message": "Draft"}'}, {"type": "text", "text": '{"message": "Hi"}'}]
    model.script = lambda call: completion(content=parts[::-1])
    assert note().message == "Hi"


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (Response(body=HELLO, finish_reason="length"), Garbled),
        (completion(content=None), Unusable),
        (completion(content=f"I would say {SECRET}"), Unusable),
        (completion(content=f'{{"message": {{"a": "{SECRET}"}}}}'), Unusable),
        (completion("error", content='{"message": "Hi"}'), Garbled),
        (completion(content=None, refusal=SECRET), Declined),
        (completion("content_filter", content='{"message": "Hi"}'), Declined),
        (refusal(400, "Filtered", code="content_filter"), Declined),
        (Response(body={"choices": []}), Unusable),
        (Response(body={"choices": [None], "usage": "none"}), Unusable),
        (Response(body=[SECRET]), Unusable),
        (Response(body=b"\xff" + SECRET.encode()), Unusable),
        (Response(body=b" " * (5 << 20)), Unusable),
        (refusal(200, "Something broke"), Unusable),
        (refusal(200, "Provider is down", code=502), Unavailable),
        (refusal(400, "max_tokens is too large: the maximum context length is 2048"), TooLong),
        (refusal(400, "Too many tokens", code="context_length_exceeded"), TooLong),
        (refusal(408, "Slow"), Unavailable),
        (refusal(429, "Slow down"), Unavailable),
        (Response(503, f"<html>{SECRET}</html>"), Unavailable),
    ],
)
def test_a_bad_answer_has_a_name_costs_one_request_and_spoils_no_later_call(model, answer, kind):
    model.script = lambda call: answer
    assert type(failure()) is kind
    assert len(model.calls) == 1
    model.reset()
    assert note().message == "Hello."


def test_an_unusable_answer_is_still_paid_for(model):
    model.script = lambda call: completion("length", {"prompt_tokens": 12, "completion_tokens": 100}, content="{")
    failure(spent=(spent := Usage()))
    assert spent == Usage(1, 12, 100)


@pytest.mark.parametrize(
    ("answer", "setting"),
    [
        (refusal(401, "Incorrect API key provided"), "GRILLO_CORTEX_API_KEY"),
        (refusal(400, "API key not valid"), "GRILLO_CORTEX_API_KEY"),
        (refusal(402, "Insufficient credits"), "GRILLO_CORTEX_API_KEY"),
        (refusal(404, "model 'tiny' not found"), "GRILLO_CORTEX"),
        (refusal(400, "tiny is not a valid model ID"), "GRILLO_CORTEX"),
        (Response(404, "404 page not found"), "GRILLO_CORTEX_URL"),
        (Response(308, "", {"Location": "/v1/chat/completions"}), "GRILLO_CORTEX_URL"),
        (Response(200, "<html></html>", {"Content-Type": "text/html"}), "GRILLO_CORTEX_URL"),
    ],
)
def test_a_wrong_setting_is_named(model, answer, setting):
    model.script = lambda call: answer
    error = failure()
    assert (type(error), str(error).partition(":")[0], len(model.calls)) == (Misconfigured, setting, 1)


def test_no_model_is_a_wrong_setting(configure):
    configure(cortex="")
    assert str(failure()).startswith("GRILLO_CORTEX:")


def test_a_server_that_silently_cuts_the_prompt_is_found_out(model):
    model.script = lambda call: completion(usage={"prompt_tokens": 1024}, content='{"message": "Hi"}')
    assert note(user="word " * 1000).message == "Hi"
    error = failure(user="word " * 2000)
    assert (type(error), "GRILLO_CORTEX_CONTEXT_TOKENS" in str(error)) == (TooLong, True)


def test_a_prompt_longer_than_the_window_is_not_sent(model):
    assert type(failure(user="雨" * 4000)) is TooLong
    assert not model.calls


def test_rejected_parameters_are_replaced_or_dropped_and_that_is_remembered(model):
    def picky(call):
        if call.keys:
            return refusal(400, "'response_format' of type 'json_schema' is not supported")
        if "max_tokens" in call.body:
            return refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead")
        return refusal(400, "Unsupported value", param="temperature") if "temperature" in call.body else HELLO

    model.script = picky
    spent = Usage()
    assert note(spent).message == note(spent).message == "Hello."
    assert (len(model.calls), spent.calls) == (5, 2)
    last = model.calls[-1].body
    assert (last["response_format"], last["max_completion_tokens"]) == ({"type": "json_object"}, 100)


@pytest.mark.parametrize("parameter", ["response_format", "max_tokens", "temperature"])
def test_an_endpoint_that_does_not_say_what_it_rejects_still_works(model, parameter):
    model.script = lambda call: Response(400) if parameter in call.body else HELLO
    assert note().message == "Hello."


def test_one_rejected_prompt_does_not_cost_later_calls_their_schema(model):
    model.script = lambda call: refusal(400, "response_format, max_tokens, max_completion_tokens and temperature")
    assert type(failure()) is Unusable
    model.reset()
    note()
    assert model.calls[0].keys
    model.script = lambda call: Response(400)
    failure()
    assert len(model.calls) == 2


def test_a_schema_is_doubted_although_a_writing_call_has_worked(model):
    model.script = lambda call: Response(400) if "response_format" in call.body else HELLO
    chat()
    assert note().message == "Hello."


def test_a_model_may_think_far_beyond_a_window_that_nobody_gave(model):
    model.script = lambda call: HELLO if call.body["max_tokens"] > 20000 else completion("length", content="")
    assert note(user="word " * 3000).message == note().message == "Hello."
    assert [call.body["max_tokens"] for call in model.calls] == [100, 8292, 32868, 32868]


def test_a_model_that_never_stops_thinking_fails_and_makes_no_later_call_dearer(model):
    model.script = lambda call: completion("length", content="", reasoning="Hmm")
    assert "reasoning" in str(failure())
    model.reset()
    note()
    assert model.calls[0].body["max_tokens"] == 100


def test_reasoning_is_never_taken_for_the_answer(model):
    model.script = lambda call: completion(content="", reasoning='{"message": "Draft"}')
    assert type(failure()) is Unusable
    assert chat() == ""


def test_a_model_that_spends_its_tokens_on_reasoning_gets_more_from_then_on(model, configure):
    configure(cortex_context_tokens=4096)

    def thinker(call):
        if call.body.get("reasoning_effort") == "none":
            return refusal(400, "Unsupported value", param="reasoning_effort")
        return HELLO if call.body["max_tokens"] > 1000 else completion("length", content="", reasoning="Hmm")

    model.script = thinker
    assert note().message == note().message == "Hello."
    assert [call.body.get("reasoning_effort") for call in model.calls] == [None, "none", "low", "low"]
    assert model.calls[-1].body["max_tokens"] < 4096
    model.script = lambda call: completion("length", content="<think>Hmm")
    assert "GRILLO_CORTEX_CONTEXT_TOKENS" in str(failure())
    assert len(model.calls) == 5


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        (lambda: {"Retry-After": "37"}, 37),
        (lambda: {"Retry-After": "2", "retry-after-ms": "1500"}, 1.5),
        (lambda: {"Retry-After": formatdate(time.time() + 600, usegmt=True)}, pytest.approx(600, abs=30)),
        (lambda: {"Retry-After": formatdate(0, usegmt=True)}, None),
        (lambda: {"Retry-After": "9" * 400}, 86400),
        (lambda: {"Retry-After": "nan"}, None),
    ],
)
def test_the_wait_that_an_endpoint_asks_for_is_passed_on(model, headers, seconds):
    model.script = lambda call: Response(429, headers=headers())
    error = failure(spent=(spent := Usage()))
    assert (error.retry_after, error.asked, spent.calls) == (seconds, False, 0)


def test_an_outage_is_unavailable_and_the_client_comes_back_with_the_server(model):
    note()
    model.stop()
    error = failure()
    assert (type(error), error.asked) == (Unavailable, False)
    model.start()
    assert note().message == "Hello."


def test_a_connection_dropped_during_the_call_counts_as_asked(model):
    model.script = lambda call: (model.stop(), HELLO)[1]
    error = failure()
    assert (type(error), error.asked) == (Unavailable, True)


def test_a_server_that_drips_bytes_is_hung_up_on_at_the_deadline(model, configure):
    hung_up = threading.Event()

    def drip():
        try:
            while not hung_up.wait(0.02):
                yield b" "
        finally:
            hung_up.set()

    configure(cortex_timeout=0.3)
    model.script = lambda call: Response(body=drip())
    error = failure()
    assert (type(error), error.asked, "GRILLO_CORTEX_TIMEOUT" in str(error)) == (Unavailable, True, True)
    assert hung_up.wait(10)


def test_a_server_that_never_answers_meets_the_deadline(configure):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        configure(cortex="tiny", cortex_url=f"http://127.0.0.1:{silent.getsockname()[1]}/v1", cortex_timeout=0.2)
        assert "GRILLO_CORTEX_TIMEOUT" in str(failure(spent=(spent := Usage())))
    assert spent.calls == 1


def test_a_prompt_for_a_model_on_this_machine_goes_to_no_proxy(model, monkeypatch):
    with ScriptedModel(lambda call: HELLO) as proxy:
        for name in "http_proxy", "HTTP_PROXY":
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        for name in "no_proxy", "NO_PROXY":
            monkeypatch.setenv(name, "")
        assert (note().message, len(model.calls), proxy.calls) == ("Hello.", 1, [])
