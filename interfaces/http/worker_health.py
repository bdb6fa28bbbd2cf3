"""A worker's /healthz, /readyz and /metrics."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import orjson
import prometheus_client as prometheus
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from mnemolog.events.chain import Outcome
from mnemolog.interfaces.http import ledger_metrics
from mnemolog.interfaces.http.listening import listen
from mnemolog.processors.worker.vitals import Vitals

logger = logging.getLogger("mnemolog.worker")

_JSON = "application/json"


class _WorkerMetrics(Collector):
    def __init__(self, vitals: Vitals) -> None:
        self._vitals = vitals

    def collect(self) -> Iterator[Metric]:
        vitals = self._vitals
        outcomes = dict(vitals.outcomes)
        yield GaugeMetricFamily("mnemolog_worker_ready", "1 while /readyz passes.", not vitals.trouble())
        yield CounterMetricFamily("mnemolog_events", "Events folded.", sum(outcomes.values()))
        yield CounterMetricFamily("mnemolog_set_aside", "Records that were not authentic.", vitals.set_aside)
        yield GaugeMetricFamily(
            "mnemolog_fold_stalled_seconds",
            "How long records have waited with none folded.",
            vitals.stalled_seconds,
        )
        yield ledger_metrics.topic_dangers(vitals.topic_dangers)
        yield ledger_metrics.lag(vitals.lag)
        yield ledger_metrics.refusals({code: n for code, n in outcomes.items() if Outcome(code).refused})
        yield ledger_metrics.timer_delay(vitals.timer_delay)
        yield ledger_metrics.unjudged(vitals.unjudged)


@contextmanager
def serving_health(vitals: Vitals, host: str, port: int) -> Iterator[None]:
    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    registry.register(_WorkerMetrics(vitals))

    def answer(path: str) -> tuple[int, str, bytes]:
        if path == "/metrics":
            return 200, prometheus.CONTENT_TYPE_LATEST, prometheus.generate_latest(registry)
        if path not in ("/healthz", "/readyz"):
            return 404, _JSON, b'{"ok":false,"message":"a worker has /healthz, /readyz and /metrics"}'
        if path == "/readyz" and (trouble := vitals.trouble()):
            return 503, _JSON, orjson.dumps({"ok": False, "message": trouble})
        return 200, _JSON, b'{"ok":true}'

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, content_type, body = answer(self.path.partition("?")[0])
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """It would quote the request."""

    class Server(ThreadingHTTPServer):
        def handle_error(self, request: object, client_address: object) -> None:
            logger.warning("a health request failed", exc_info=True)

    with Server((host, port), Handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = listen(host, port)
        port = server.socket.getsockname()[1]
        threading.Thread(target=server.serve_forever, name="mnemolog-health", daemon=True).start()
        logger.info("health and metrics on port %d", port, extra={"fields": {"port": port}})
        try:
            yield
        finally:
            server.shutdown()
