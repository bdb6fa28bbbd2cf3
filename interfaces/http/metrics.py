"""Prometheus metrics. Every label comes from a fixed set, so none holds what a user typed."""

import threading
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, cast

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.responses import Response

from mnemolog.events.errors import MnemologError
from mnemolog.interfaces.http import ledger_metrics
from mnemolog.ledger.backends.base import Backend
from mnemolog.ledger.privacy import backlog
from mnemolog.processors.upkeep import vitals
from mnemolog.projections.queries import judging
from mnemolog.storage import settings

if TYPE_CHECKING:
    from mnemolog.ledger.backends.cluster import Cluster

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        self._requests = prometheus.Counter(
            "mnemolog_requests", "Requests answered.", ["call", "status"], registry=registry
        )
        self._seconds = prometheus.Histogram(
            "mnemolog_request_seconds", "Time to answer.", ["call"], buckets=_BUCKETS, registry=registry
        )
        self.in_progress = prometheus.Gauge(
            "mnemolog_requests_in_progress", "Requests not yet answered.", registry=registry
        )
        self.streams = prometheus.Gauge("mnemolog_feed_streams", "Open feed streams.", registry=registry)

    def watch(self, backend: Backend) -> None:
        self._registry.register(_StoreMetrics(backend))

    def count(self, call: str, status: int, seconds: float) -> None:
        self._requests.labels(call, status).inc()
        self._seconds.labels(call).observe(seconds)

    def response(self) -> Response:
        return Response(prometheus.generate_latest(self._registry), media_type=prometheus.CONTENT_TYPE_LATEST)


class _StoreMetrics(Collector):
    """Of every space, read at each scrape. What cannot be read is left out."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._turn = threading.Lock()
        self._refusals: Counter[str] = Counter()
        self._counted: dict[int, int] | None = None
        self._metrics: list[Metric] = []
        self._read_database()

    def collect(self) -> Iterator[Metric]:
        # Anyone may ask, so a scrape that finds another under way gets the last figures.
        if self._turn.acquire(blocking=False):
            try:
                self._metrics = [*self._read_database(), *self._read_kafka()]
            finally:
                self._turn.release()
        return iter(self._metrics)

    def _read_database(self) -> list[Metric]:
        database = self._backend.database
        with suppress(MnemologError), database.reading() as connection:
            positions = vitals.positions(connection)
            if self._counted is None:  # As any counter does, this one starts with its process.
                self._counted = positions
            for space, position in positions.items():
                if position > (counted := self._counted.get(space, 0)):
                    self._refusals.update(vitals.refusals(connection, space, counted))
                    self._counted[space] = position
            has_stopped = settings.get(connection, settings.STOP) is not None
            return [
                ledger_metrics.refusals(self._refusals),
                ledger_metrics.timer_delay(vitals.timer_delay(connection, database.now(connection))),
                ledger_metrics.unjudged(judging.count_all_waiting(connection)),
                *_erasures(backlog.open_erasures(connection).values(), database.now(connection)),
                GaugeMetricFamily("mnemolog_stopped", "1 if workers have stopped on a fault.", has_stopped),
            ]
        return []

    def _read_kafka(self) -> list[Metric]:
        if self._backend.name == "cluster":
            with suppress(MnemologError):
                cluster = cast("Cluster", self._backend)
                return [
                    ledger_metrics.lag(cluster.lag_by_partition()),
                    ledger_metrics.topic_dangers(cluster.topic_dangers()),
                ]
        return []


def _erasures(asked_at: Collection[int], now: int) -> list[Metric]:
    age = (now - min([now, *asked_at])) / 1e6
    return [
        GaugeMetricFamily("mnemolog_open_erasures", "Erasures that are not complete.", len(asked_at)),
        GaugeMetricFamily("mnemolog_oldest_open_erasure_seconds", "How long the oldest has been open.", age),
    ]
