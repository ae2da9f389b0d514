"""`grillo doctor`: every setting and connection, checked. It writes nothing, and sends no message."""

from collections.abc import Callable, Generator, Iterable, Iterator

from grillo_tasks.logs import describe
from grillo_tasks.operations.doctor import fleet, keys, outside, rights, store, synth
from grillo_tasks.operations.doctor.finding import Finding

Check = Callable[[], Iterable[Finding]]

# A refused URL is unset for the checks, so a call would take its key or token to the default address instead.
_MODEL_KEYS = (
    "GRILLO_CORTEX_URL",
    "GRILLO_CORTEX_API_KEY",
    "GRILLO_CORTEX_FALLBACK_URL",
    "GRILLO_CORTEX_FALLBACK_API_KEY",
)
_PLATFORM_URLS = ("GRILLO_TELEGRAM_API_URL", "GRILLO_DISCORD_API_URL")


def examine(find_store: Callable[[], object]) -> Iterator[Finding]:
    """Findings, as they come. `find_store` takes on the settings of a running `grillo up`."""
    yield from _run("settings", keys.unknown)
    with keys.bad_ones_unset() as bad:
        yield from bad.findings
        if bad.unreadable:
            yield Finding("everything else", "skipped", "the settings cannot be read")
            return
        if "GRILLO_DATABASE_URL" not in bad.keys:
            find_store()

        def unless_bad(*names: str) -> str | None:
            return next((f"mend {name} first" for name in names if name in bad.keys), None)

        no_database = yield from _run("database", store.connection, unless_bad("GRILLO_DATABASE_URL"))
        no_tables = yield from _run("tables", store.tables, no_database)
        yield from _run("rights", rights.grillos, no_database)
        yield from _run("backup", rights.backup, no_database)
        no_schema = yield from _run("schema", store.schema, no_tables)
        no_redis = yield from _run("redis", fleet.redis, unless_bad("GRILLO_REDIS_URL", "CELERY_BROKER_URL"))
        yield from _run("workers", fleet.workers, no_redis)
        yield from _run("neighbours", fleet.neighbours, no_redis or no_schema)
        yield from _run("beat", fleet.beat, no_redis)
        yield from _run("schedule", fleet.schedule, no_schema)
        yield from _run("model", outside.model, unless_bad(*_MODEL_KEYS))
        yield from _run("prompts", outside.prompt_files)
        yield from _run("meaning model", outside.meaning_model)
        yield from _run("transports", outside.transports, unless_bad(*_PLATFORM_URLS))
        yield from _run("chats", outside.chats_with_no_transport, no_schema)
        yield from _run("API token", outside.api_token, unless_bad("GRILLO_API_TOKEN"))
        yield from _run("persona", synth.persona, no_schema)
        yield from _run("SyntH", synth.beats, no_schema)
        yield from _run("SyntH's config", synth.differences, no_schema)


def _run(name: str, check: Check, skip: str | None = None) -> Generator[Finding, None, str | None]:
    """Run one check, whatever it raises. Gives the reason to skip the checks that rest on it, or None."""
    if skip:
        yield Finding(name, "skipped", skip)
        return skip
    findings: list[Finding] = []
    try:
        findings.extend(check())
    except Exception as error:
        findings.append(Finding(name, "fault", describe(error)))
    yield from findings
    return f"mend the fault in {name} first" if any(finding.status == "fault" for finding in findings) else None
