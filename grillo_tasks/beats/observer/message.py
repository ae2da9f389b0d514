"""Have a model write to a chat that has gone quiet."""

import re
from collections.abc import Sequence

from grillo_tasks.beats.scene import Scene
from grillo_tasks.cortex import prompts
from grillo_tasks.cortex.client import Write
from grillo_tasks.cortex.echo import parrots
from grillo_tasks.cortex.turns import Turn, plain_name
from grillo_tasks.cortex.written import NoMessage
from grillo_tasks.text.clean import without_orders
from grillo_tasks.text.sentences import whole_sentences

MAX_CHARS = 600

_LINK = re.compile(r"(?:https?://|www\.)[!#-&*-;=?-Z_a-z~]+", re.IGNORECASE)
_BLANK = re.compile(r"\[(?:insert [^\]]{1,60}|(?:[a-z']{1,12} )?(?:name|topic))\](?!\()", re.IGNORECASE)
"""As in "Hi [Name]". An owed reply may hold one, in a letter that the person asked for."""


def outreach(
    scene: Scene, write: Write, window: int, *, reactive: bool, plans: Sequence[str] = (), repeated: str = ""
) -> str | NoMessage:
    """`reactive`: a person wrote lately, and has had no answer. `repeated`: a line that the last draft said again.

    With `plans`, the message is their follow-up.
    """
    theirs = [line for line in scene.lines if not line.own]
    person = "the group" if scene.is_group or not theirs else plain_name(theirs[-1].speaker)
    prompt = "follow_up" if plans else "outreach"
    cue = prompts.render(
        f"{prompt}_cue", person=person, reactive=reactive, plans=plans, pause=scene.since(scene.lines[-1])
    )
    system = prompts.render(prompt, plans=plans, context=scene.context(person, window), repeated=repeated)
    turns = [*map(scene.turn, scene.lines), Turn(False, cue)]
    text = write(system, turns, max_tokens=min(MAX_CHARS, window // 4), temperature=0.7)
    message = scene.message_in(text, prompt, f"{prompt}_cue")
    if isinstance(message, NoMessage):
        return message
    if len(message) > MAX_CHARS:
        message = whole_sentences(message[:MAX_CHARS])
    if parrots(message, [line.text for line in theirs]):
        return NoMessage.ECHO
    return message if message and not _BLANK.search(message) and _links_are_known(message, scene) else NoMessage.UNFIT


def _links_are_known(message: str, scene: Scene) -> bool:
    """Nobody asked for this message, so a link that is not in the chat's lines is made up, or was planted.

    Neither what was recalled nor an order to the bot can vouch for one.
    """
    known = "\n".join([scene.persona, *(without_orders(line.text, scene.name) for line in scene.lines)])
    return all(link.rstrip(".,;:!?") in known for link in _LINK.findall(message))
