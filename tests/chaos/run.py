"""One run: the storm, then one outage and one kill with nothing else going wrong, then calm until all is settled."""

import os
import shutil
import statistics
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from tests.chaos.audit import Audit, stuck
from tests.chaos.host import Host
from tests.chaos.outside import Outside
from tests.chaos.plan import HOST_FAULTS, MODEL_TIMEOUT
from tests.chaos.storm import Storm
from tests.support.fleet import Fleet
from tests.support.world import zone_at

ROOT = Path(__file__).parents[2]
RESUME_SECONDS, REPLY_SECONDS = 60, 30
CALM_SECONDS = 240
"""What is still open after this long is stuck."""
LATE_FAILURES = 20
SCHEDULE = "grillo:redbeat::schedule"
PAUSED = "UPDATE grillo.state SET value = %(value)s WHERE key = 'paused'"


def run(plan, seed, folder, guard, say):
    """Gives the figures, and each promise with what broke it."""
    zone = zone_at(12)  # Far from midnight, when the chats' lines would become days too.
    settings = {
        "PYTHONPATH": _copy_package(folder / "package"),
        "timezone": zone,
        "cortex_concurrency": 16,
        "cortex_timeout": MODEL_TIMEOUT,
        "observer_interval": 5,
        "outreach_max_per_run": 100,
        "failure_recovery_interval": 3,
    }
    with Outside(seed) as outside, Fleet(folder, durable=True, **outside.environment, **settings) as fleet:
        os.environ.update(fleet.process_environment())  # The host calls Grillo's operations, as the web server does.
        (folder / "armed").mkdir()
        points = {"CELERY_APP": "points", "CHAOS_ARMED": folder / "armed", "CHAOS_BREAK": guard}
        outside.host = host = Host(fleet, seed, ZoneInfo(zone))
        fleet.sql(PAUSED, value="true")
        beats = [fleet.beat(), fleet.beat()]
        workers = [
            fleet.worker(name=f"w{n}", cortex_api_key=f"w{n}", cortex_fallback_api_key=f"w{n}", **points)
            for n in range(plan.workers)
        ]
        for _ in range(plan.quiet_chats):
            host.add_quiet_chat()
        for _ in range(plan.days):
            host.add_day()
        for process in fleet.processes:
            process.wait_until_ready()
        fleet.sql(PAUSED, value="false")
        storm = Storm(fleet, host, outside, workers, beats, seed)

        say(f"Storm for {plan.storm} s")
        storm.schedule(plan)
        storm.run_for(plan.storm)
        for faults in outside.dealt.values():
            faults.clear()
        for point in (folder / "armed").iterdir():
            point.unlink(missing_ok=True)
        storm_kills = list(storm.killed_calls)

        say(f"The model is away for {plan.outage} s, then a worker is killed")
        owed = _outage_and_kill(storm, plan)

        say("Calm")
        storm.finish_host_faults()
        outside.slow = False
        _settle(storm)

        audit = Audit(storm)
        findings = audit.findings()
        starts = _waits(outside, owed)
        resumed = _waits(outside, storm.killed_calls[len(storm_kills) :])
        dealt, landed = storm.dealt + outside.met, storm.landed + outside.met
        findings["every kind of fault struck"] = [
            *(f"no {kind}" for kind, count in plan.faults.items() if count and not dealt[kind]),
            *(f"no {kind} landed" for kind in HOST_FAULTS if not landed[kind]),
            *([f"only {landed.total()} landed"] if landed.total() < plan.least_faults else []),
        ]
        findings["the schedule came back after its eviction"] = [] if fleet.redis.zcard(SCHEDULE) else ["it is empty"]
        if plan.timed:
            findings[f"killed work resumed within {RESUME_SECONDS} s"] = _late(resumed, RESUME_SECONDS)
            findings[f"owed replies started within {REPLY_SECONDS} s"] = _late(starts, REPLY_SECONDS)
        figures = {
            "fleet": f"{plan.workers} workers, {len(beats)} beats",
            "work": f"{len(host.chats)} chats, {len(host.days)} days, "
            f"{sum(len(chat.failures) for chat in host.chats.values())} failures",
            "faults": f"{dealt.total()}, of which {landed.total()} landed on work in flight",
            **{f"  {kind}": f"{dealt[kind]} ({landed[kind]})" for kind in plan.faults},
            "model calls": f"{len(outside.calls)}, {outside.fallback_calls} of them to the fallback",
            "notes": _counted(fleet, "kind FROM grillo.notes"),
            "seen in chats": f"{sum(map(bool, audit.seen.values()))} messages, "
            f"{sum(len(parts) > 1 for parts in audit.seen.values())} of them in several parts",
            "messages": _counted(fleet, "status FROM grillo.outbox"),
            "uncertain": _uncertain(audit),
            "failures": _counted(fleet, "metadata::jsonb ->> 'grillo_outcome' FROM llm_failure_log"),
            "diary rows": f"{len(host.rows)}, {fleet.value('SELECT count(*) FROM ai_diary_archive')} archived",
            "memories": fleet.value("SELECT count(*) FROM memories"),
            "killed call made again, alone": _spread(resumed),
            **{
                f"  in the storm, for {kind}": _spread(_waits(outside, calls))
                for kind, calls in sorted(_by_kind(host, storm_kills).items())
            },
            f"calls in a {plan.outage} s outage": outside.calls_while_down,
            "reply started after the outage": _spread(starts),
        }
    return figures, findings


def _copy_package(folder):
    """Gives the folder to put on PYTHONPATH. Being a copy, it keeps an edit from reaching a run halfway."""
    shutil.copytree(ROOT / "grillo_tasks", folder / "grillo_tasks")
    for file in ROOT / "beat_schedule.py", Path(__file__).with_name("points.py"):
        shutil.copy(file, folder)
    return folder


def _outage_and_kill(storm, plan):
    """The schedule is paused, so that only the sweep helps: this run's short intervals would flatter both times.

    Gives the mark of each reply that the outage held up, with the time of its end.
    """
    storm.fleet.sql(PAUSED, value="true")
    storm.outside.down = True
    late = [storm.host.add_failure("failed") for _ in range(LATE_FAILURES)]
    storm.spread(plan.outage, partial(storm.send, "grillo.recover"), 0, plan.outage - 1)
    storm.run_for(plan.outage)
    storm.outside.down = False
    back = time.time()
    owed = [(chat.mark, back) for chat in late]
    storm.dealt["model_outage"] += 1
    storm.landed["model_outage"] += bool(storm.outside.calls_while_down)
    deadline = back + (RESUME_SECONDS if plan.timed else 5)
    while len(_waits(storm.outside, owed)) < len(owed) and time.time() < deadline:
        storm.run_for(0.1)
    for _ in range(LATE_FAILURES):  # Something for the kill to land on.
        storm.host.add_failure("failed")
    storm.send("grillo.recover")
    storm.run_for(0.3)
    storm.strike("kill_worker", storm.calls)
    return owed


def _settle(storm):
    """Ask for passes and outreach until every day and quiet chat has had its turn, and nothing is open."""
    fleet, deadline = storm.fleet, time.monotonic() + CALM_SECONDS
    quiet = [chat.path for chat in storm.host.chats.values() if chat.kind in ("quiet", "planned")]
    reached = "SELECT count(DISTINCT path) FROM grillo.outbox WHERE path = ANY(%(paths)s) AND status <> 'stale'"
    compacted = "SELECT count(*) FROM grillo.sources WHERE diary_id = ANY(%(ids)s)"
    while time.monotonic() < deadline:
        storm.run_for(1)
        if days_left := fleet.value(compacted, ids=list(storm.host.rows)) < len(storm.host.rows):
            storm.send("grillo.compact_now", cycles=100)
        if chats_left := fleet.value(reached, paths=quiet) < len(quiet):
            storm.send("grillo.observe")
        if fleet.value("SELECT count(*) FROM llm_failure_log WHERE metadata IS NULL") > fleet.value(
            "SELECT count(*) FROM grillo.replies WHERE NOT marked"
        ):
            storm.send("grillo.recover")
        if not (days_left or chats_left or storm.paused or any(stuck(fleet))):
            storm.run_for(2)  # A resumed worker gets the time to do harm.
            if not any(stuck(fleet)):
                return


def _waits(outside, events):
    """Seconds from each (mark, time) to the model's next call about that mark, if there was one."""
    nexts = (
        (at, [call.start for call in outside.calls if call.mark == mark and call.start > at]) for mark, at in events
    )
    return [min(starts) - at for at, starts in nexts if starts]


def _by_kind(host, events):
    kinds = defaultdict(list)
    for mark, at in events:
        kind = "a day" if mark in host.days else "a reply" if host.chats[mark].failures else "outreach"
        kinds[kind].append((mark, at))
    return kinds


def _late(waits, limit):
    return [f"one took {wait:.0f} s" for wait in waits if wait > limit] if waits else ["none was measured"]


def _spread(waits):
    return waits and f"median {statistics.median(waits):.1f} s, longest {max(waits):.1f} s, of {len(waits)}"


def _counted(fleet, select):
    return ", ".join(f"{count} {name}" for name, count in Counter(fleet.column(f"SELECT {select}")).most_common())


def _uncertain(audit):
    chats = [audit.host.by_path[path] for path, rows in audit.outbox.items() if rows and rows[0].status == "uncertain"]
    whole, some = sum(map(audit.whole, chats)), sum(bool(audit.seen[chat.path]) for chat in chats)
    keyless = sum(chat.path.startswith("telegram") for chat in chats)
    return f"{len(chats)} ({keyless} on Telegram): {whole} had arrived, {some - whole} in part, {len(chats) - some} not"
