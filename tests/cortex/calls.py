"""Calls to a scripted endpoint, and the answers that it can give."""

import traceback

import pytest

from grillo_tasks.cortex import models
from grillo_tasks.cortex.client import Usage, ask, write
from grillo_tasks.cortex.errors import CortexError
from grillo_tasks.cortex.replies import Confidence, Flag, Reply, Tags, Text
from grillo_tasks.cortex.turns import Turn
from tests.support.model import Response

SECRET = "marzipan"
HELLO = {"message": "Hello."}


class Note(Reply):
    """A docstring that must not reach the schema."""

    message: Text
    tags: Tags = []  # noqa: RUF012
    confidence: Confidence = 0
    declined: Flag = False


def chat(*turns, model=None, spent=None):
    turns = turns or [Turn(False, f"Say {SECRET}.")]
    return write(
        "Be kind.", turns, max_tokens=100, temperature=0.5, spent=spent or Usage(), model=model or models.main()
    )


def note(spent=None, user=f"Say {SECRET}.", **options):
    return ask("Reply in JSON.", user, Note, max_tokens=100, temperature=0.5, spent=spent or Usage(), **options)


def failure(call=note, **options):
    """Every failure is also checked for leaks."""
    with pytest.raises(CortexError) as caught:
        call(**options)
    error = caught.value
    assert (error.__cause__, error.__context__) == (None, None)
    assert SECRET not in "".join(traceback.format_exception(error))
    return error


def refusal(status, message, **more):
    return Response(status, {"error": {"message": f"{message} ({SECRET})", **more}})


def completion(finish_reason="stop", usage=None, **message):
    return Response(body={"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage})
