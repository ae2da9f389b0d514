"""Commands about the store as a whole."""

from typing import Any

from grillo_tasks.cli.common import AsJson, clock, connect, find_store, say, show
from grillo_tasks.operations import status as fleet
from grillo_tasks.store import migrate as migrations

PAUSED = "Scheduled runs are paused. Manual runs still work; `grillo resume` starts the schedule."


def migrate(as_json: AsJson = False) -> None:
    """Set up the database, or bring it up to date."""
    find_store()
    done: dict[str, Any] = {"changes": migrations.migrate(), "paused": fleet.paused()}
    show(done, as_json, lambda _: say("\n".join([*(done["changes"] or ["Up to date."]), *[PAUSED] * done["paused"]])))


def status(as_json: AsJson = False) -> None:
    """Show each beat's last and next run, the backlog, and anything that is wrong."""
    connect()
    show(fleet.status(), as_json, _print_status)


def _print_status(state: dict[str, Any]) -> None:
    say(f"Store: {'SyntH' if state['store'] == 'synth' else 'Grillo'}'s. Time zone: {state['timezone']}.")
    if state["paused"]:
        say(PAUSED)
    for name, beat in state["beats"].items():
        run = beat["last_run"]
        last = (
            f"{clock(run['started_at'])} (run {run['id']}: {'dry run, ' * run['dry_run']}{fleet.gist(run)})"
            if run
            else "never"
        )
        next_run = clock(beat["next_run_at"]) if beat["next_run_at"] else "paused" if beat["enabled"] else "disabled"
        say(f"{name:<11} last {last}\n{'':<11} next {next_run}")
    say(f"Backlog: {_tally(state['backlog'])}." + f" {state['proposed']} await approval." * bool(state["proposed"]))
    for kind, label in (("follow_up", "Follow-ups"), ("other", "Other outreach")):
        if (figures := state["outreach"][kind])["sent"]:
            say(f"{label} in 30 days: {_responses(figures)}.")
    for problem in state["problems"]:
        say(f"Problem: {problem}.")


def _responses(figures: dict[str, Any]) -> str:
    seconds = figures["median_reply_seconds"]
    return (
        f"{figures['sent']:,} sent, {figures['replied']:,} answered within a day ({figures['reply_rate']:.0%})"
        + ("" if seconds is None else f" after a median of {seconds / 60:,.0f} min")
        + f", {figures['opt_outs']:,} opted out, {figures['tokens']:,} tokens"
    )


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items() if count) or "none"


def pause(as_json: AsJson = False) -> None:
    """Hold scheduled runs. Manual runs, and work that is already owed, go on."""
    _set_paused(True, as_json)


def resume(as_json: AsJson = False) -> None:
    """Let scheduled runs start."""
    _set_paused(False, as_json)


def _set_paused(value: bool, as_json: bool) -> None:
    connect()
    fleet.set_paused(value)
    show({"paused": value}, as_json, lambda _: say(PAUSED if value else "Scheduled runs are on."))
