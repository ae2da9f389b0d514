"""Commands that run a beat on the workers, or undo one."""

import time
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from grillo_tasks.cli import summaries
from grillo_tasks.cli.common import AsJson, DryRun, chat_path, connect, progress_bar, say, show

if TYPE_CHECKING:
    from grillo_tasks.jobs.owed import Ledger

Summary = dict[str, Any]
OfChat = Annotated[
    str | None, typer.Option("--chat", metavar="CHAT", callback=chat_path, help="The chat that owns the day.")
]
_DAY = ["%Y-%m-%d"]


def observe(dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Run the observer now. A dry run shows verdicts and reply targets, with no model call."""
    connect()
    _report(run_observer(dry_run), as_json, summaries.observer)


def recover(dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Answer the turns on which the host's model failed."""
    connect()
    _report(run_recovery(dry_run), as_json, summaries.recovery)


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
    from grillo_tasks.chats.paths import chat_key

    if cancel and (dry_run or cycles or day or chat):
        raise typer.BadParameter("--cancel takes no other option")
    connect()
    if cancel:
        return _cancel(as_json)
    only = {"day": day and day.date().isoformat(), "chat": chat and chat_key(chat)}
    _report(run_compaction(dry_run, cycles, **only), as_json, summaries.compaction)


def restore(
    day: Annotated[datetime | None, typer.Argument(formats=_DAY, metavar="[DAY]")] = None,
    chat: OfChat = None,
    run: Annotated[int | None, typer.Option(metavar="ID", help="Undo all that this pass wrote.")] = None,
    as_json: AsJson = False,
) -> None:
    """Undo compaction. The days stay raw until `grillo compact --day`."""
    from grillo_tasks.operations import compaction
    from grillo_tasks.store.db import transaction

    if (day is None) == (run is None) or (chat and not day):
        raise typer.BadParameter("give DAY, with or without --chat, or else --run ID")
    connect()
    with transaction() as db:
        done = compaction.restore_day(db, day.date(), chat) if day else compaction.restore_run(db, run or 0)
    show(done, as_json, summaries.restored)


def run_observer(dry_run: bool = False) -> Summary:
    from grillo_tasks.jobs.owed import DRAFTS
    from grillo_tasks.operations import chats
    from grillo_tasks.store.db import transaction

    summary = _run_chat_beat("grillo.observe", DRAFTS, dry_run)
    if dry_run and summary["started"]:
        with transaction() as db:
            for chat in summary["chats"]:
                chat["lines"] = chats.why(db, chat["chat"])["lines"]
    return summary


def run_recovery(dry_run: bool = False) -> Summary:
    from grillo_tasks.jobs.owed import REPLIES

    return _run_chat_beat("grillo.recover", REPLIES, dry_run)


def _run_chat_beat(task: str, ledger: "Ledger", dry_run: bool) -> Summary:
    from grillo_tasks.jobs.owed import OUTBOX
    from grillo_tasks.operations import beats
    from grillo_tasks.store.db import transaction

    queues = () if dry_run else ("grillo.chat", "grillo.delivery")
    summary = beats.call(task, *queues, dry_run=dry_run)
    if dry_run or not summary["started"]:
        return summary
    mine = {"where": "run_id = :run_id", "run_id": summary["run_id"]}
    with progress_bar(ledger.name) as draw:
        while True:
            with transaction() as db:
                db.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")  # Work moves from one ledger to the other.
                work, moving = beats.progress(db, ledger, **mine)
                sends, sending = beats.progress(db, OUTBOX, **mine)
            draw(max(0, work.total() - moving - sending), work.total())
            if not moving + sending:
                break
            beats.require_workers(*queues)
            time.sleep(beats.POLL)
    with transaction() as db:
        return summary | {"outcomes": work, "sends": sends, "results": beats.written(db, ledger, summary["run_id"])}


def run_compaction(dry_run: bool = False, cycles: int | None = None, **only: object) -> Summary:
    from grillo_tasks.beats.compaction.report import report
    from grillo_tasks.operations import beats, compaction
    from grillo_tasks.settings import settings
    from grillo_tasks.store.db import transaction

    opened = beats.call(
        "grillo.compact_now", "grillo.memory", dry_run=dry_run, cycles=cycles or settings().compact_cycles, **only
    )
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
            beats.require_workers("grillo.memory")
            time.sleep(4 * beats.POLL)


def _cancel(as_json: bool) -> None:
    from grillo_tasks.operations import nightly

    cancelled = nightly.cancel()
    text = "Cancelled. The days that were written stay so." if cancelled else "No pass is running."
    show({"cancelled": cancelled}, as_json, lambda _: say(text))


def _report(summary: Summary, as_json: bool, as_text: Any) -> None:
    """A run that was refused, stood down or stopped early exits with 1."""
    show(summary, as_json, as_text if summary["started"] else lambda _: say(f"Not started: {summary['reason']}."))
    if not summary["started"] or summary.get("error"):
        raise typer.Exit(1)
