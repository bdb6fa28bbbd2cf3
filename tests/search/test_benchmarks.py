"""The benchmarks run, and measure what they say."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from benchmarks import report

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def run(name, *arguments):
    command = [sys.executable, BENCHMARKS / name, *arguments, "--embedder", "none"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_recall_averages_the_share_of_evidence_found(tmp_path):
    turns = [{"text": text, "kind": "source", "source": text} for text in ("apples", "pears")]
    questions = [
        {"question": "apples?", "evidence": evidence} for evidence in (["apples"], ["apples", "pears"])
    ]
    for name, records in (("memories", turns), ("questions", questions)):
        (tmp_path / f"fruit.{name}.jsonl").write_text("\n".join(map(json.dumps, records)))

    assert "recall@10 0.750" in run("recall.py", tmp_path)


def test_freshness_serves_nothing_outdated():
    assert "outdated values served: 0" in run("freshness.py", "--people", "5")


def test_the_speed_benchmark_writes_its_figures_table_and_plot(tmp_path):
    small = ["--no-peers", "--scale", "0.002", "--rounds", "1", "--out", tmp_path]
    command = [sys.executable, "-m", "benchmarks", "peers", "users", "derivatives", *small]
    subprocess.run(command, cwd=BENCHMARKS.parent, capture_output=True, check=True)

    stores = json.loads((tmp_path / "results.json").read_text())["peers"]["stores"]
    assert {name: store["found"] for name, store in stores.items()} == {"Mnemolog": 1, "SQLite, FTS5": 1}
    assert "| One user's `profile`, among 40 users |" in (tmp_path / "results.md").read_text()
    assert "| `erase`, for each of 200 derivatives |" in (tmp_path / "results.md").read_text()
    assert "Search, at 20" in ElementTree.parse(tmp_path / "results.svg").getroot().itertext()


def test_the_manual_gets_the_figures_without_their_targets():
    results = {"startup": {"show": 2.0, "imports": 1.0, "machine": "any"}}
    assert report.markdown(results, with_targets=False).endswith("| 2.00× the cost |\n")


def test_a_target_is_met_only_within_its_bound():
    def verdict(seconds):
        table = report.markdown({"startup": {"show": seconds, "imports": 1.0, "machine": "any"}})
        return table.split("|")[-2].strip()

    assert (verdict(1.5), verdict(1.51)) == ("met", "**missed**")
