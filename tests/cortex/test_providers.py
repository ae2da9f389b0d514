"""Each provider's replies and errors, in the shapes that its documentation, its source or its users' reports give."""

import pytest

from grillo_tasks.cortex.client import Usage
from grillo_tasks.cortex.errors import Declined, Misconfigured, TooLong, Unavailable
from grillo_tasks.cortex.turns import Turn
from tests.cortex.calls import SECRET, chat, completion, failure, note
from tests.support.model import Response


def error(status, message, headers=None, **fields):
    return Response(status, {"error": {"message": message, "type": "invalid_request_error", **fields}}, headers or {})


def google(status, message, /, **fields):
    return Response(status, [{"error": {"code": status, "message": message, **fields}}])


def mistral_error(status, message, kind):
    return Response(status, {"object": "error", "message": message, "type": kind, "param": None, "code": None})


def wanted(call):
    return '{"message": "Hello."}' if "JSON" in call.prompt else "Hello."


def limit(call):
    return call.body.get("max_tokens") or call.body["max_completion_tokens"]


def form(call):
    return call.body.get("response_format", {}).get("type")


def openai(call):
    if "max_tokens" in call.body:
        said = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
        return error(400, said, param="max_tokens", code="unsupported_parameter")
    if "temperature" in call.body:
        return error(400, "Unsupported value: 'temperature' does not support 0.5 with this model.", param="temperature")
    if call.body.get("reasoning_effort") == "none":
        return error(400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model.")
    if limit(call) < 5000:
        return error(400, "Could not finish the message because max_tokens or model output limit was reached.")
    return completion(content=wanted(call), refusal=None)


def anthropic(call):
    """It ignores `response_format`, so JSON comes as the model likes to write it."""
    return f"Here it is:\n```json\n{wanted(call)}\n```" if "JSON" in call.prompt else wanted(call)


def gemini(call):
    if call.body.get("reasoning_effort") == "none":
        return google(400, "Budget 0 is invalid. This model only works in thinking mode.", status="INVALID_ARGUMENT")
    if limit(call) < 5000:
        usage = {"prompt_tokens": 20, "completion_tokens": 2, "total_tokens": 20 + limit(call)}
        return completion("length", usage, content=wanted(call)[:4])
    return wanted(call)


def gemma_at_google(call):
    if call.system:
        return google(400, "Developer instruction is not enabled for models/gemma-3-27b-it")
    if form(call):
        return google(400, "JSON mode is not enabled for models/gemma-3-27b-it")
    return wanted(call)


def openrouter(call):
    if limit(call) < 2000:
        return completion(
            "length", {"completion_tokens_details": {"reasoning_tokens": 100}}, content="", reasoning="So"
        )
    if limit(call) > 5000:
        return error(402, "This request requires more credits, or fewer max_tokens.", code=402)
    return completion(content=wanted(call), reasoning="So")


def groq(call):
    if call.body.get("reasoning_effort") == "none":
        return error(400, "`reasoning_effort` must be one of `low`, `medium`, or `high`")
    if limit(call) > 8000:
        said = "Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested 8400"
        return error(413, said, type="tokens", code="rate_limit_exceeded")
    if limit(call) < 2000 and form(call):
        cause = "max completion tokens reached before generating a valid document"
        return error(400, "Failed to generate JSON.", code="json_validate_failed", failed_generation=cause)
    return wanted(call) if limit(call) > 2000 else completion("length", content="", reasoning="So")


def deepseek(call):
    if form(call) == "json_schema":
        return error(400, "This response_format type is unavailable now", code="invalid_request_error")
    return completion(content=wanted(call), reasoning_content="The user wants a greeting.")


def mistral(call):
    if call.turns[-1][0] != "user":
        return mistral_error(400, "Expected last role User or Tool", "invalid_request_message_order")
    if "reasoning_effort" in call.body:
        return mistral_error(400, "reasoning_effort is not enabled for this model", "invalid_request_invalid_args")
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "So"}]}
    if limit(call) < 5000:
        return completion("length", content=[thought])
    return completion(content=[thought, {"type": "text", "text": wanted(call)}])


def ollama(call):
    if call.body.get("reasoning_effort") != "none":
        return completion("length", content="", reasoning="So")
    return wanted(call)


def llama_cpp(call):
    """With a chat template that has no system role."""
    if call.system:
        return error(500, "System role not supported", type="server_error", code=500)
    return wanted(call)


def vllm(call):
    if [role for role, _ in call.turns] != ["user", "assistant"] * (len(call.turns) // 2) + ["user"]:
        return error(400, "Conversation roles must alternate user/assistant/user/assistant/...", code=400)
    if limit(call) > 4000:
        said = f"'max_tokens' is too large: {limit(call)}. This model's maximum context length is 4096 tokens"
        return error(400, said, type="BadRequestError", code=400)
    return f"<think>So</think>{wanted(call)}" if limit(call) > 1000 else completion("length", content="<think>So")


def lm_studio(call):
    if form(call) == "json_object":
        return Response(400, {"error": "'response_format.type' must be 'json_schema' or 'text'"})
    if form(call):
        return completion(content="", reasoning_content='{"message": "A thought."}', tool_calls=[])
    return completion(content=wanted(call), reasoning_content="So", tool_calls=[])


PROVIDERS = [
    *(openai, anthropic, gemini, gemma_at_google, openrouter, groq, deepseek, mistral),
    *(ollama, llama_cpp, vllm, lm_studio),
]


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("reads_first", [True, False])
def test_both_kinds_of_call_work_with_three_settings_and_then_cost_one_request(model, provider, reads_first):
    model.script = provider
    turns = Turn(True, "Morning!"), Turn(False, "Hi"), Turn(False, "Tea?"), Turn(True, "Yes.")
    calls = [lambda: note(user="word " * 2500).message, lambda: chat(*turns).removeprefix("<think>So</think>")]
    for call in calls if reads_first else calls[::-1]:
        assert call() == "Hello."
    model.calls.clear()
    assert [call() for call in calls] == ["Hello.", "Hello."]
    assert len(model.calls) == 2
    assert "Be kind." in model.calls[1].prompt


def test_reasoning_that_shows_only_in_the_total_is_paid_for(model):
    usage = {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 700}
    model.script = lambda call: completion(usage=usage, content="Hi.")
    chat(spent=(spent := Usage()))
    assert spent == Usage(1, 20, 680)


@pytest.mark.parametrize("route", ["", "/", "/chat/completions"])
def test_azures_address_keeps_its_api_version_and_the_key_goes_in_azures_header(model, configure, route):
    model.root, model.script = "/openai/deployments/mine", openai
    configure(cortex_url=f"{model.url}{route}?api-version=2024-10-21")
    assert chat() == note().message == "Hello."
    assert model.calls[-1].target == "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
    assert model.calls[-1].headers["api-key"] == f"key-{SECRET}"


QUOTA = "You exceeded your current quota, please check your plan and billing details."
RETRY = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"}
BROKE_OFF = {"message": {"content": "Hel"}, "finish_reason": "error", "error": {"code": 502, "message": "Provider"}}
NO_CREDIT, KEY, NAME, URL = "no credit", "GRILLO_CORTEX_API_KEY:", "GRILLO_CORTEX:", "GRILLO_CORTEX_URL:"
ERRORS = {
    "openai-credit": (error(429, QUOTA, type="insufficient_quota", code="insufficient_quota"), NO_CREDIT),
    "openai-key": (error(401, "Incorrect API key provided: sk-***", code="invalid_api_key"), KEY),
    "openai-name": (error(404, "The model `m` does not exist or you do not have access to it."), NAME),
    "openai-rate": (error(429, "Rate limit reached for m", {"retry-after-ms": "37000"}, code="rate_limit"), 37),
    "openai-window": (error(400, "Please shorten the messages.", code="context_length_exceeded"), TooLong),
    "openai-one-request": (error(429, "Request too large for m on tokens per min (TPM): Limit 30000"), TooLong),
    "openai-refusal": (completion(content=None, refusal="I cannot help with that."), Declined),
    "anthropic-credit": (error(400, "Your credit balance is too low to access the Anthropic API."), NO_CREDIT),
    "anthropic-limit": (error(400, "You have reached your specified API usage limits."), NO_CREDIT),
    "anthropic-name": (error(404, "model: m", type="not_found_error"), NAME),
    "anthropic-busy": (error(529, "Overloaded", type="overloaded_error"), Unavailable),
    "anthropic-window": (error(400, "prompt is too long: 9000 tokens > 8192 maximum"), TooLong),
    "gemini-rate": (google(429, QUOTA, status="RESOURCE_EXHAUSTED", details=[{"@type": "Help"}, RETRY]), 37),
    "gemini-key": (google(400, "API key not valid. Please pass a valid API key."), KEY),
    "gemini-name": (google(404, "models/m is not found for API version v1main"), NAME),
    "gemini-filter": (Response(body={"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}), Declined),
    "azure-name": (error(404, "The API deployment for this resource does not exist.", code="DeploymentNotFound"), NAME),
    "azure-key": (error(401, "Access denied due to invalid subscription key", code="401"), KEY),
    "azure-filter": (error(400, "The response was filtered", code="content_filter", param="prompt"), Declined),
    "openrouter-credit": (error(402, "Insufficient credits", code=402), NO_CREDIT),
    "openrouter-in-flight": (error(402, "Insufficient credits", {"Retry-After": "37"}, code=402), 37),
    "openrouter-broke-off": (Response(body={"choices": [BROKE_OFF]}), Unavailable),
    "openrouter-late-rate": (error(200, "Rate limit exceeded", code=429), Unavailable),
    "openrouter-filter": (
        error(403, "Your input was flagged", code=403, metadata={"flagged_input": "insufficient credit"}),
        Declined,
    ),
    "groq-rate": (error(429, "Rate limit reached. Upgrade at /settings/billing", {"retry-after": "37"}), 37),
    "groq-one-request": (error(413, "Request too large for model `m`", code="rate_limit_exceeded"), TooLong),
    "groq-name": (error(400, "The model `m` has been decommissioned", code="model_decommissioned"), NAME),
    "deepseek-credit": (error(402, "Insufficient Balance"), NO_CREDIT),
    "deepseek-name": (error(400, "Model Not Exist"), NAME),
    "deepseek-filter": (error(400, "Content Exists Risk"), Declined),
    "deepseek-busy": (completion("insufficient_system_resource", content="Hel"), Unavailable),
    "mistral-name": (mistral_error(400, "Invalid model: m", "invalid_model"), NAME),
    "mistral-window": (mistral_error(400, "too large for model with 32768 maximum context length", "x"), TooLong),
    "ollama-name": (error(404, "model 'm' not found", type="not_found_error"), NAME),
    "ollama-url": (Response(404, "404 page not found"), URL),
    "llama-cpp-loading": (error(503, "Loading model", type="unavailable_error", code=503), Unavailable),
    "llama-cpp-window": (error(400, "request exceeds the size", type="exceed_context_size_error"), TooLong),
    "vllm-name": (error(404, "The model `m` does not exist.", type="NotFoundError", code=404), NAME),
    "vllm-window": (error(400, "This model's maximum context length is 4096 tokens.", code=400), TooLong),
    "lm-studio-url": (Response(body={"error": "Unexpected endpoint or method. (POST /chat/completions)"}), URL),
    "lm-studio-window": (Response(400, {"error": "the model is loaded with context length of only 4096"}), TooLong),
}


@pytest.mark.parametrize("call", [note, chat])
@pytest.mark.parametrize(("answer", "meaning"), ERRORS.values(), ids=ERRORS)
def test_a_providers_error_is_named_after_one_request(model, answer, meaning, call):
    """`meaning` is the words of a wrong setting, the seconds of a wait, or a kind of error."""
    model.script = lambda call: answer
    raised = failure(call)
    if isinstance(meaning, str):
        assert type(raised) is Misconfigured and meaning in str(raised)
    elif isinstance(meaning, int):
        assert (type(raised), raised.retry_after) == (Unavailable, meaning)
    else:
        assert type(raised) is meaning
    assert len(model.calls) == 1
