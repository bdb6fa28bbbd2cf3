"""The benchmarks run, and measure what they say."""

import json
import subprocess
import sys
from pathlib import Path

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
