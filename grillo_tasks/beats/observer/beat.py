"""The observer's declaration."""

from grillo_tasks.beats.declaration import Beat, Summary
from grillo_tasks.beats.observer import responses
from grillo_tasks.beats.observer.reach_out import POLICY, reach_out
from grillo_tasks.beats.observer.readings import read_chat
from grillo_tasks.beats.observer.scan import observe
from grillo_tasks.beats.timing import Every
from grillo_tasks.chats.facts import OUTREACH
from grillo_tasks.cortex import fleet, models
from grillo_tasks.jobs.owed import Ledger
from grillo_tasks.settings import settings
from grillo_tasks.store.ledgers import Draft, Message, Reading
from grillo_tasks.text.counting import some

DRAFTS = Ledger(
    Draft,
    label="Drafts",
    task="grillo.reach_out",
    queue="grillo.chat",
    handle=reach_out,
    lanes=lambda: fleet.lanes(models.main()),
    longest_wait=600,
    message_link=Message.draft_id,
)
READINGS = Ledger(
    Reading,
    label="Readings",
    task="grillo.read_chat",
    queue="grillo.chat",
    handle=read_chat,
    lanes=lambda: fleet.lanes(models.memory()),
    longest_wait=600,
)


def _gist(run: Summary) -> str:
    chosen = f"{run['drafts']:,} of {some(run['active'], 'active chat')} chosen"
    return f"{chosen}, {run['follow_ups']:,} for a follow-up" if run.get("follow_ups") else chosen


BEAT = Beat(
    name="observer",
    task="grillo.observe",
    enabled=lambda: settings().observer_enabled,
    timing=lambda: Every(settings().observer_interval),
    scan=observe,
    gist=_gist,
    ledgers=[DRAFTS, READINGS],
    housekeep=responses.make_final,
    messages={OUTREACH: POLICY},
)
