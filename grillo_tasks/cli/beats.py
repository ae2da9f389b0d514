"""Commands that run a beat on the workers. Each declared beat has one."""

import time
from collections import Counter
from collections.abc import Callable
from importlib import import_module

from grillo_tasks.beats import PACKAGES
from grillo_tasks.beats.declaration import Beat, Summary
from grillo_tasks.beats.registry import BY_COMMAND, OUTBOX
from grillo_tasks.cli import summaries
from grillo_tasks.cli.common import AsJson, DryRun, connect, progress_bar
from grillo_tasks.cli.compaction import compact
from grillo_tasks.operations import beats, chats
from grillo_tasks.store.db import transaction
from grillo_tasks.store.ledgers import Message

__all__ = ["command", "compact", "run"]  # `compact` has options of its own.


def command(name: str) -> Callable[..., None]:
    def run_now(dry_run: DryRun = False, as_json: AsJson = False) -> None:
        connect()
        beat = BY_COMMAND[name]
        summaries.report(run(beat, dry_run), as_json, lambda done: summaries.any_beat(beat, done))

    run_now.__doc__ = import_module(PACKAGES[name]).__doc__
    return run_now


def run(beat: Beat, dry_run: bool = False) -> Summary:
    """Gives the run's summary, once its rows and their messages have settled or are waiting."""
    summary = beats.call(beat.task, [] if dry_run else beats.queues_of(beat), dry_run=dry_run)
    if not summary["started"]:
        return summary
    if not dry_run:
        return summary | _follow(beat, summary["run_id"])
    with transaction() as db:
        for chat in summary.get("chats", ()):
            chat["lines"] = chats.why(db, chat["chat"])["lines"]
    return summary


def _follow(beat: Beat, run_id: int) -> Summary:
    with progress_bar(beat.name) as draw:
        while True:
            # Work moves from one ledger to the next, so all are read at one moment.
            with transaction(one_snapshot=True) as db:
                work = [beats.progress(db, ledger, ledger.table.run_id == run_id) for ledger in beat.ledgers]
                sends = beats.progress(db, OUTBOX, Message.run_id == run_id)
                outcomes = sum((one.statuses for one in work), Counter[str]())
                moving = sum(one.moving for one in (*work, sends))
                draw(max(0, outcomes.total() - moving), outcomes.total())
                if not moving:
                    results = [row for ledger in beat.ledgers[:1] for row in beats.written(db, ledger, run_id)]
                    return {"outcomes": outcomes, "sends": sends.statuses, "results": results}
            beats.require_workers(*beats.queues_of(beat))
            time.sleep(5 * beats.POLL)
