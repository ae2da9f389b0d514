"""A run's summary, as text."""

import textwrap
from typing import Any

from grillo_tasks.cli.chats import print_why, verdict_text
from grillo_tasks.cli.common import counted, say

Summary = dict[str, Any]


def observer(run: Summary) -> None:
    say(f"Observer, {_title(run)}, {run['mode']}: {_some(run['active'], 'active chat')}; {counted(run['verdicts'])}.")
    _written(run)
    for chat in run["chats"]:
        if run["dry_run"]:
            print_why({**chat, "interface_path": chat["chat"] + " (would be written to)" * chat["chosen"]})
        elif not chat["chosen"]:
            say(f"  {'held' if chat['verdict'] != 'eligible' else 'next':<10} {chat['chat']}: {verdict_text(chat)}")
    if unlisted := sum(run["verdicts"].values()) - len(run["chats"]):
        say(f"  ... and {unlisted} more chats; `grillo why CHAT` shows any of them.")
    if run["memories"]:
        say(f"Stored {run['memories']} passive memories.")
    _note(run)


def recovery(run: Summary) -> None:
    outcomes = f"would end as {counted(run['would'])}" if run["dry_run"] else counted(run["outcomes"])
    old = f" {run['too_old']} older than the window." if run["too_old"] else ""
    say(
        f"Recovery, {_title(run)}: {_some(run['failures'], 'new failure')}"
        + f"; {outcomes}" * bool(run["failures"])
        + f".{old}"
    )
    _written(run)


def compaction(run: Summary) -> None:
    say(
        f"Compaction, {_title(run)}: {_some(run['considered'], 'day')}, {_some(run['model_calls'], 'model call')}; "
        f"{counted(run['outcomes'])}."
    )
    for day in run["results"]:
        size = f"{day['source_chars']} -> {day['summary_chars']} characters" if day["summary_chars"] else ""
        say(f"  {_days(day)}  {day['status']:<17} {'; '.join(filter(None, [size, day['detail']]))}")
        if day.get("memory_content"):
            say(textwrap.indent(day["memory_content"], "      "))
    if run["skipped_covered"]:
        say(f"Skipped {_some(run['skipped_covered'], 'day')} that a memory already covers.")
    if run["error"]:
        say(f"The pass {'was ' * (run['error'] == 'cancelled')}{run['error']}.")
    _note(run)


def restored(done: Summary) -> None:
    for day in done["days"]:
        say(f"Restored {_days(day)}")
    say("These days stay raw until `grillo compact --day DAY`.")


def _some(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _title(run: Summary) -> str:
    return f"{'dry ' * run['dry_run']}run {run['run_id']}"


def _days(day: Summary) -> str:
    span = f" to {day['last_day']}" if day["last_day"] != day["day"] else ""
    return f"{day['day']}{span}" + f" {day['chat']}" * bool(day["chat"])


def _written(run: Summary) -> None:
    for row in run.get("results", ()):
        notes = f"`grillo approve {row['message_id']}` sends it" if row["status"] == "proposed" else row["detail"]
        say(f"  {row['status']:<10} {row['chat']}" + f" ({notes})" * bool(notes))
        if row["text"]:
            say(textwrap.indent(row["text"], "      "))


def _note(run: Summary) -> None:
    if run["note"]:
        say(f"Nothing to do: {run['note']}.")
