"""The API tab, and what the API tells a bot whose path can get no message."""

import shlex
from itertools import pairwise

from tests.support.web import BEARER


def test_every_example_is_a_request_that_the_api_takes(operator, visitor):
    examples = [pre.findtext("code") for pre in operator.open("/docs").part().iter("pre")]
    routes = [method for methods in visitor.get("/openapi.json").json()["paths"].values() for method in methods]
    assert len(examples) == len(routes)
    for example in examples:
        words = shlex.split(example.replace("\\\n", ""))
        options = dict(pairwise(words))
        url = next(word for word in words if word.startswith(str(visitor.base_url)))
        answer = visitor.request(options.get("-X", "GET"), url, content=options.get("-d"), headers=BEARER)
        # An example's id may name nothing in this store.
        assert answer.status_code == 200 or answer.json()["detail"].startswith("id: "), (example, answer.text)


def test_the_tab_says_which_paths_work_here(operator):
    paths = operator.open("/docs").text("paths")
    assert "telegram_bot/CHAT[/THREAD] works" in paths
    assert "webhook/NAME needs GRILLO_WEBHOOK_URL" in paths


def test_the_api_warns_of_a_path_that_can_never_get_a_message(api):
    bodies = {
        "/lines": {"sender_id": "7", "text": "Hi"},
        "/failures": {"reason": "timeout"},
        "/messages": {"text": "Hi"},
    }
    advice = {
        "chat-1": "starts with telegram_bot/",
        "webhook/a": "GRILLO_WEBHOOK_URL",
        "telegram_bot/ada": "its form is",
    }
    for route, body in bodies.items():
        for path, words in advice.items():
            assert words in api.post(route, json=body | {"interface_path": path}).json()["warning"]
        assert "warning" not in api.post(route, json=body | {"interface_path": "telegram_bot/5"}).json()
