"""Commands about the store as a whole."""

from pathlib import Path
from typing import Annotated, Any

import typer

from grillo_tasks.cli.common import AsJson, clock, connect, find_store, say, show

PAUSED = "Scheduled runs are paused. Manual runs still work; `grillo resume` starts the schedule."

imports = typer.Typer(help="Import a JSON Lines file. Repeating an import adds nothing.", no_args_is_help=True)
File = Annotated[Path, typer.Argument(metavar="FILE")]


def migrate(as_json: AsJson = False) -> None:
    """Set up the database, or bring it up to date."""
    from grillo_tasks.operations.status import paused
    from grillo_tasks.store.migrate import migrate

    find_store()
    done: dict[str, Any] = {"changes": migrate(), "paused": paused()}
    show(done, as_json, lambda _: say("\n".join([*(done["changes"] or ["Up to date."]), *[PAUSED] * done["paused"]])))


def status(as_json: AsJson = False) -> None:
    """Show each beat's last and next run, the backlog, and anything that is wrong."""
    from grillo_tasks.operations.status import status

    connect()
    show(status(), as_json, _print_status)


def _print_status(state: dict[str, Any]) -> None:
    say(f"Store: {'SyntH' if state['store'] == 'synth' else 'Grillo'}'s. Time zone: {state['timezone']}.")
    if state["paused"]:
        say(PAUSED)
    for name, beat in state["beats"].items():
        run = beat["last_run"]
        last = f"{clock(run['started_at'])} (run {run['id']}: {_how_it_went(run)})" if run else "never"
        next_run = clock(beat["next_run_at"]) if beat["next_run_at"] else "paused" if beat["enabled"] else "disabled"
        say(f"{name:<11} last {last}\n{'':<11} next {next_run}")
    say(f"Backlog: {_tally(state['backlog'])}." + f" {state['proposed']} await approval." * bool(state["proposed"]))
    for problem in state["problems"]:
        say(f"Problem: {problem}.")


def _how_it_went(run: dict[str, Any]) -> str:
    if not run["finished_at"]:
        return "running"
    summary = run["summary"]
    counts = {key: summary.get(key, 0) for key in ("drafts", "failures", "persisted", "left_unchanged", "errors")}
    return "dry run, " * bool(run["dry_run"]) + str(run["error"] or summary.get("note") or _tally(counts))


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items() if count) or "none"


def pause(as_json: AsJson = False) -> None:
    """Hold scheduled runs. Manual runs, and work that is already owed, go on."""
    _set_paused(True, as_json)


def resume(as_json: AsJson = False) -> None:
    """Let scheduled runs start."""
    _set_paused(False, as_json)


def _set_paused(value: bool, as_json: bool) -> None:
    from grillo_tasks.beats.schedule import set_paused
    from grillo_tasks.store.db import transaction

    connect()
    with transaction() as db:
        set_paused(db, value)
    show({"paused": value}, as_json, lambda _: say(PAUSED if value else "Scheduled runs are on."))


@imports.command()
def diary(file: File, as_json: AsJson = False) -> None:
    """Diary days: {"date": "2026-03-31", "text": "..."}, a line each."""
    from grillo_tasks.operations.imports import import_diary

    connect()
    show(import_diary(file), as_json, _print_import)


@imports.command()
def chat(file: File, as_json: AsJson = False) -> None:
    """Chat lines: {"interface_path", "sender_id", "sender_name", "text", "created_at"}, a line each."""
    from grillo_tasks.operations.imports import import_chat

    connect()
    show(import_chat(file), as_json, _print_import)


def _print_import(counts: dict[str, int]) -> None:
    say(
        f"Imported {counts['added']} of {counts['read']}."
        + " The others were already there, or are forgotten." * bool(counts["skipped"])
    )
