"""Probes and Prometheus metrics. Figures come from Postgres and Redis, so any web process gives the whole fleet's."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from grillo_tasks.beats.registry import LEDGERS
from grillo_tasks.jobs import tallies
from grillo_tasks.operations import listings, status
from grillo_tasks.store.db import transaction
from grillo_tasks.store.migrate import check_store

router = APIRouter()


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """200 while this process answers. It needs no token."""
    return {"status": "ok"}


@router.get("/readyz")
def ready() -> dict[str, str]:
    """200 while Postgres answers, else 503. The API can store without Redis. It needs no token."""
    check_store()
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, openapi_extra={"security": [{"HTTPBearer": []}]})
def metrics() -> Response:
    """The fleet's figures, in Prometheus's text format."""
    return Response(generate_latest(Fleet()), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class Fleet(Collector):
    def collect(self) -> Iterator[Metric]:
        state = status.status()
        yield from _present(state)
        with transaction() as db:
            totals, finished = tallies.totals(db, LEDGERS), listings.run_counts(db, db.now - timedelta(days=1))
        runs = {
            (beat, "error" if failed else "ok"): finished[beat, failed]
            for beat in state["beats"]
            for failed in (False, True)
        }
        yield _family("runs", "Runs that finished in the last 24 hours, without dry runs", "beat result", runs)
        outcomes = {(row.ledger, row.outcome): row.rows for row in totals}
        yield _family("outcomes_total", "Settled drafts, owed replies, days and messages", "ledger outcome", outcomes)
        calls = Counter({ledger.name: 0 for ledger in LEDGERS})
        tokens = Counter({(name, kind): 0 for name in calls for kind in ("prompt", "completion")})
        for row in totals:
            calls[row.ledger] += row.model_calls
            tokens[row.ledger, "prompt"] += row.prompt_tokens
            tokens[row.ledger, "completion"] += row.completion_tokens
        yield _family("model_calls_total", "Model calls of settled work", "ledger", calls)
        yield _family("tokens_total", "Tokens of settled work", "ledger kind", tokens)


def _present(state: dict[str, Any]) -> Iterator[Metric]:
    for name, text, label, rows, key in (
        ("beat_success_age_seconds", "Since the beat's last success", "beat", state["beats"], "success_age_seconds"),
        ("beat_overdue", "1 when no run has succeeded for three intervals", "beat", state["beats"], "overdue"),
        ("queue_depth", "Tasks that wait in the broker", "queue", state["queues"] or {}, "depth"),
        ("workers", "Workers that serve the queue", "queue", state["queues"] or {}, "workers"),
    ):
        yield _family(name, text, label, {which: row[key] for which, row in rows.items()})
    for name, text, key in (
        ("outreach_sent", "Outreach sent in the last 30 days", "sent"),
        ("outreach_replied", "Of those, answered within a day", "replied"),
        ("outreach_reply_seconds", "The median time to such an answer", "median_reply_seconds"),
        ("outreach_opt_outs", "Of those sent, followed by an opt-out within a day", "opt_outs"),
        ("outreach_tokens", "Spent on outreach in the last 30 days", "tokens"),
    ):
        known = {kind: row[key] for kind, row in state["outreach"].items() if row[key] is not None}
        yield _family(name, text, "kind", known)
    yield _family("backlog", "Work that is owed", "ledger", state["backlog"])
    yield GaugeMetricFamily("grillo_proposals", "Messages that wait for approval", state["proposed"])
    yield GaugeMetricFamily("grillo_paused", "1 while scheduled runs are held", state["paused"])
    yield GaugeMetricFamily("grillo_redis_up", "1 while Redis answers", state["queues"] is not None)
    yield GaugeMetricFamily("grillo_problems", "The problems that `grillo status` lists", len(state["problems"]))


def _family(name: str, text: str, labels: str, values: Mapping[Any, float]) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"grillo_{name}", text, labels=labels.split())
    for key, value in values.items():
        family.add_metric([key] if isinstance(key, str) else key, value)
    return family
