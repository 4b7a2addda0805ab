"""Prometheus metrics. They name no project, since /metrics takes no key."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from mvcars.jobs.leases import Census
from mvcars.jobs.models import State

ENDINGS = ("succeeded", "failed", "canceled")


class Metrics:
    def __init__(self) -> None:
        self._census: Census | None = None
        self._registry = registry = CollectorRegistry()
        self._requests = Counter(
            "mvcars_http_requests", "Requests answered.", ["method", "route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "mvcars_http_request_seconds", "Time to answer, waits included.", ["route"], registry=registry
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def render(self, census: Census | None) -> bytes:
        """This process's own figures, and those of the whole service if Redis gave them."""
        self._census = census
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        census = self._census
        yield GaugeMetricFamily("mvcars_redis_up", "Whether Redis answers.", int(census is not None))
        if census is None:
            return
        yield GaugeMetricFamily("mvcars_workers", "Live workers.", census.workers)
        yield GaugeMetricFamily("mvcars_webhooks_pending", "Deliveries still owed.", census.webhooks)
        jobs = GaugeMetricFamily("mvcars_jobs", "Stored jobs.", labels=["state"])
        for state in get_args(State):
            jobs.add_metric([state], census.counts.get(state, 0))
        yield jobs
        ended = CounterMetricFamily("mvcars_jobs_ended", "Jobs that have ended.", labels=["state"])
        for ending in ENDINGS:
            ended.add_metric([ending], census.counts.get(f"{ending}_total", 0))
        yield ended
        seconds = census.counts.get("seconds_total", 0)
        yield CounterMetricFamily("mvcars_job_seconds", "Time spent on jobs that succeeded.", seconds)
