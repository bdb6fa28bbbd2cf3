"""Prometheus metrics. Every label comes from a fixed set, so none holds what a user typed."""

import prometheus_client as prometheus
from starlette.responses import Response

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

    def count(self, call: str, status: int, seconds: float) -> None:
        self._requests.labels(call, status).inc()
        self._seconds.labels(call).observe(seconds)

    def response(self) -> Response:
        return Response(prometheus.generate_latest(self._registry), media_type=prometheus.CONTENT_TYPE_LATEST)
