"""Have one model answer a turn that the host failed to."""

from contextlib import suppress
from itertools import takewhile

from grillo_tasks.beats.scene import Scene
from grillo_tasks.chats.history import Line
from grillo_tasks.cortex import prompts
from grillo_tasks.cortex.client import Write
from grillo_tasks.cortex.echo import hands_back
from grillo_tasks.cortex.errors import Garbled
from grillo_tasks.cortex.turns import Turn, plain_name
from grillo_tasks.cortex.written import NoMessage

MAX_TOKENS = 1024


def answer(scene: Scene, asked: Line, write: Write, window: int) -> str | NoMessage:
    """The reply to `asked`, and to what its writer has added since. A model that gives none is asked once more."""
    with suppress(Garbled):
        if isinstance(reply := _try(scene, asked, write, window, again=False), str):
            return reply
    return _try(scene, asked, write, window, again=True)


def _try(scene: Scene, asked: Line, write: Write, window: int, *, again: bool) -> str | NoMessage:
    person = plain_name(asked.speaker)
    earlier = [line for line in scene.lines if line.at < asked.at]
    later = [line for line in scene.lines if line.at > asked.at]
    # What the bot has said since is no answer to this line. It goes first, so that the chat ends on the question.
    open_lines = [asked, *(line for line in later if not line.own)]
    turns = [
        *(scene.turn(line) for line in (*earlier, *(line for line in later if line.own))),
        *(scene.turn(line, dated=False) for line in open_lines),
        Turn(False, prompts.render("recovery_cue", person=person, group=scene.is_group, again=again)),
    ]
    system = prompts.render("recovery", context=scene.context(person, window), person=person)
    text = write(system, turns, max_tokens=min(MAX_TOKENS, window // 4), temperature=0.7 if again else 0.3)
    reply = scene.message_in(text, "recovery", "recovery_cue")
    if isinstance(reply, NoMessage):
        return reply
    unanswered = [*takewhile(lambda line: not line.own, reversed(earlier))][::-1] + open_lines
    theirs = [line.text for line in unanswered if line.speaker == asked.speaker]
    return NoMessage.ECHO if hands_back(reply, theirs) else reply
