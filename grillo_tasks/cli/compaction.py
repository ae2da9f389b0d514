"""Commands that run a compaction pass, or undo one."""

import time
from datetime import datetime
from typing import Annotated

import typer

from grillo_tasks.beats.compaction.beat import DAYS
from grillo_tasks.beats.compaction.report import report
from grillo_tasks.beats.declaration import Summary
from grillo_tasks.chats.paths import chat_key
from grillo_tasks.cli import summaries
from grillo_tasks.cli.common import AsJson, DryRun, chat_path, connect, progress_bar, say, show
from grillo_tasks.operations import beats, compaction
from grillo_tasks.store.db import transaction

OfChat = Annotated[
    str | None, typer.Option("--chat", metavar="CHAT", callback=chat_path, help="The chat that owns the day.")
]
_DAY = ["%Y-%m-%d"]


def compact(
    dry_run: DryRun = False,
    cycles: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Batches to take. [default: the night's]")
    ] = None,
    day: Annotated[
        datetime | None, typer.Option("--day", formats=_DAY, metavar="DAY", help="Do this day alone, again if need be.")
    ] = None,
    chat: OfChat = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop the pass that is running.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run the nightly compaction now. A dry run calls the model, and shows each memory without writing it."""
    if cancel and (dry_run or cycles or day or chat):
        raise typer.BadParameter("--cancel takes no other option")
    connect()
    if cancel:
        cancelled = compaction.cancel()
        text = "Cancelled. The days that were written stay so." if cancelled else "No pass is running."
        return show({"cancelled": cancelled}, as_json, lambda _: say(text))
    only = {"day": day and day.date().isoformat(), "chat": chat and chat_key(chat)}
    summaries.report(run_pass(dry_run, cycles, **only), as_json, summaries.compaction)


def restore(
    day: Annotated[datetime | None, typer.Argument(formats=_DAY, metavar="[DAY]")] = None,
    chat: OfChat = None,
    run: Annotated[int | None, typer.Option(metavar="ID", help="Undo all that this pass wrote.")] = None,
    as_json: AsJson = False,
) -> None:
    """Undo compaction. The days stay raw until `grillo compact --day`."""
    if (day is None) == (run is None) or (chat and not day):
        raise typer.BadParameter("give DAY, with or without --chat, or else --run ID")
    connect()
    with transaction() as db:
        done = compaction.restore_day(db, day.date(), chat) if day else compaction.restore_run(db, run or 0)
    show(done, as_json, summaries.restored)


def run_pass(dry_run: bool = False, cycles: int | None = None, **only: object) -> Summary:
    opened = compaction.open_pass(dry_run, cycles, **only)
    if not opened["started"]:
        return opened
    with progress_bar("days") as draw:
        while True:
            with transaction() as db:
                run = compaction.find_pass(db, opened["run_id"])
                assert run
                counts = report(db, run)
                draw(counts["considered"], counts["planned"])
                if run.finished_at:
                    return compaction.summary(db, run)
            beats.require_workers(DAYS.queue)
            time.sleep(4 * beats.POLL)
