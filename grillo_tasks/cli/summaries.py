"""A run's summary, as text."""

import textwrap
from collections.abc import Callable

import typer

from grillo_tasks.beats.declaration import Beat, Summary
from grillo_tasks.cli.chats import print_why, verdict_text
from grillo_tasks.cli.common import say, show
from grillo_tasks.store.statuses import Standing, Status
from grillo_tasks.text.counting import counted, some


def report(summary: Summary, as_json: bool, as_text: Callable[[Summary], None]) -> None:
    """A run that was refused, stood down or stopped early exits with 1."""
    show(summary, as_json, lambda _: tell(summary, as_text))
    if not summary["started"] or summary.get("error"):
        raise typer.Exit(1)


def tell(summary: Summary, as_text: Callable[[Summary], None]) -> None:
    if summary["started"]:
        as_text(summary)
    else:
        say(f"Not started: {summary['reason']}.")


def any_beat(beat: Beat, run: Summary) -> None:
    counts = run.get("verdicts") or run.get("outcomes")
    say(f"{beat.name.capitalize()}, {_title(run)}: {beat.gist(run)}" + (f"; {counted(counts)}." if counts else "."))
    _written(run)
    if "chats" in run:
        _chats(run)
    if run.get("memories"):
        say(f"Stored {run['memories']} passive memories.")
    _note(run)


def _chats(run: Summary) -> None:
    for chat in run["chats"]:
        if run["dry_run"]:
            print_why({**chat, "interface_path": chat["chat"] + " (would be written to)" * chat["chosen"]})
        elif not chat["chosen"]:
            place = "next" if chat["verdict"] == Standing.ELIGIBLE else "held"
            say(f"  {place:<10} {chat['chat']}: {verdict_text(chat)}")
    if (unlisted := sum(run["verdicts"].values()) - len(run["chats"])) > 0:
        say(f"  ... and {unlisted} more chats; `grillo why CHAT` shows any of them.")


def compaction(run: Summary) -> None:
    say(
        f"Compaction, {_title(run)}: {some(run['considered'], 'day')}, {some(run['model_calls'], 'model call')}; "
        f"{counted(run['outcomes'])}."
    )
    for day in run["results"]:
        shortened = 0 < day["summary_chars"] < day["source_chars"]
        size = f"{day['source_chars']} -> {day['summary_chars']} characters" if shortened else ""
        say(f"  {_days(day)}  {day['status']:<17} {'; '.join(filter(None, [size, day['detail']]))}")
        if day.get("memory_content"):
            say(textwrap.indent(day["memory_content"], "      "))
    _moved_rows(run)
    if run["skipped_covered"]:
        say(f"Skipped {some(run['skipped_covered'], 'day')} that a memory already covers.")
    if run["error"]:
        say(f"The pass did not finish: {run['error']}.")
    _note(run)


def restored(done: Summary) -> None:
    for day in done["days"]:
        say(f"Restored {_days(day)}")
    _moved_rows(done)
    say("These days stay raw until `grillo compact --day DAY`.")


def _moved_rows(done: Summary) -> None:
    for sentence in done.get("moved_rows", ()):
        say(f"{sentence}.")


def _title(run: Summary) -> str:
    return f"{'dry ' * bool(run.get('dry_run'))}run {run['run_id']}"


def _days(day: Summary) -> str:
    span = f" to {day['last_day']}" if day["last_day"] != day["day"] else ""
    return f"{day['day']}{span}" + f" {day['chat']}" * bool(day["chat"])


def _written(run: Summary) -> None:
    for row in run.get("results", ()):
        notes = f"`grillo approve {row['message_id']}` sends it" if row["status"] is Status.PROPOSED else row["detail"]
        say(f"  {row['status']:<10} {row['chat']}" + f" ({notes})" * bool(notes))
        if row["text"]:
            say(textwrap.indent(row["text"], "      "))


def _note(run: Summary) -> None:
    if run.get("note"):
        say(f"Nothing to do: {run['note']}.")
