"""Recovery's declaration."""

from grillo_tasks.beats.declaration import Beat, Summary
from grillo_tasks.beats.recovery import marks
from grillo_tasks.beats.recovery.reply import POLICY, recover_chat
from grillo_tasks.beats.recovery.scan import recover
from grillo_tasks.beats.recovery.turn import RECOVERY
from grillo_tasks.beats.timing import Every
from grillo_tasks.cortex import fleet, models
from grillo_tasks.jobs.owed import Ledger
from grillo_tasks.settings import settings
from grillo_tasks.store.ledgers import Message, OwedReply
from grillo_tasks.text.counting import counted, some

REPLIES = Ledger(
    OwedReply,
    label="Owed replies",
    task="grillo.recover_chat",
    queue="grillo.chat",
    handle=recover_chat,
    lanes=lambda: fleet.lanes(*models.for_owed_replies()),
    longest_wait=20,
    message_link=Message.reply_id,
)


def _gist(run: Summary) -> str:
    would = f", which would end as {counted(run['would'])}" if run.get("would") else ""
    old = f", and {run['too_old']:,} older than the window" if run["too_old"] else ""
    return some(run["failures"], "new failure") + would + old


BEAT = Beat(
    name="recovery",
    task="grillo.recover",
    enabled=lambda: settings().failure_recovery_enabled,
    timing=lambda: Every(settings().failure_recovery_interval),
    scan=recover,
    gist=_gist,
    ledgers=[REPLIES],
    messages={RECOVERY: POLICY},
    tidy=marks.wrap_up,
)
