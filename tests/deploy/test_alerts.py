"""Prometheus's own checker runs the alert rules, on a healthy ledger and on each trouble in turn."""

import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from mnemolog.interfaces.http.worker_health import _WorkerMetrics
from mnemolog.processors.worker.vitals import Vitals
from tests.cluster.support import open_ledger
from tests.serving import serving

FILE = Path(__file__).parents[2] / "deploy/prometheus/alerts.yml"
RULES = {rule["alert"]: rule for rule in yaml.safe_load(FILE.read_text())["groups"][0]["rules"]}
HEALTHY = {
    "mnemolog_lag_records": 3,
    "mnemolog_stopped": 0,
    "mnemolog_fold_stalled_seconds": 5,
    "mnemolog_worker_ready": 1,
    "mnemolog_unsafe_topic_settings": 0,
    "mnemolog_oldest_open_erasure_seconds": 600,
    "mnemolog_timer_delay_seconds": 0,
    "mnemolog_unjudged_memories": 20,
}
TROUBLES = [
    (None, {}),
    ("MnemologLag", {"mnemolog_lag_records": 5000}),
    ("MnemologFoldStopped", {"mnemolog_stopped": 1}),
    ("MnemologFoldStalled", {"mnemolog_fold_stalled_seconds": 300}),
    ("MnemologNoWorker", {"mnemolog_worker_ready": 0}),
    ("MnemologNoWorker", {"mnemolog_worker_ready": "_"}),
    ("MnemologUnsafeTopic", {"mnemolog_unsafe_topic_settings": 1}),
    ("MnemologOpenErasure", {"mnemolog_oldest_open_erasure_seconds": 100_000}),
    ("MnemologTimersLate", {"mnemolog_timer_delay_seconds": 200}),
    ("MnemologProcessorsBehind", {"mnemolog_unjudged_memories": 9000}),
]


def scenario(alert, changes):
    series = [{"series": name, "values": f"{value}x45"} for name, value in (HEALTHY | changes).items()]
    firing = {"expr": 'group by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "40m"}
    expected = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
    return {
        "interval": "1m",
        "input_series": series,
        "promql_expr_test": [firing | {"exp_samples": expected}],
    }


def test_each_trouble_raises_its_own_alert_and_no_other(require, tmp_path):
    require([] if shutil.which("promtool") else ["promtool (apt-get install prometheus)"])
    assert {alert for alert, _ in TROUBLES} == {None, *RULES}
    scenarios = tmp_path / "scenarios.yml"
    scenarios.write_text(
        yaml.dump({"rule_files": [str(FILE)], "tests": [scenario(*each) for each in TROUBLES]})
    )
    for arguments in (("check", "rules", FILE), ("test", "rules", scenarios)):
        ran = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.mark.cluster
def test_every_metric_in_a_rule_is_one_that_a_server_or_a_worker_gives(cluster):
    with open_ledger(cluster) as ledger, serving(ledger) as server:
        given = set(re.findall(r"^# TYPE (\w+)", httpx.get(f"{server.url}/metrics").text, re.MULTILINE))
    given |= {metric.name for metric in _WorkerMetrics(Vitals()).collect()}
    assert {name for rule in RULES.values() for name in re.findall(r"mnemolog_\w+", rule["expr"])} <= given
