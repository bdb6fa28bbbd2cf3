"""Evidence recall on conversations with labelled answers, such as LoCoMo's.

    python benchmarks/recall.py FOLDER [--embedder none] [--ledger kafka://... --database postgresql://...]

FOLDER holds NAME.memories.jsonl (`remember_many` records; chat turns are of kind `source`) and
NAME.questions.jsonl (`question`, and as `evidence` the `source` of each turn that answers it).
"""

import argparse
import json
import secrets
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from typing import Any

import mnemolog

Record = dict[str, Any]


def read(path: Path) -> list[Record]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def turns(records: list[Record]) -> Iterator[tuple[Record, list[str]]]:
    """Each record to load, with the evidence that finding it counts for."""
    return ((record, [record["source"]]) for record in records if record.get("kind") == "source")


def facts(records: list[Record]) -> Iterator[tuple[Record, list[str]]]:
    """The facts drawn from the turns, with no conversation around them."""
    sources = {record["ref"]: record.get("source") for record in records if "ref" in record}
    for record in records:
        if record.get("kind") == "inference":
            fields = {name: record[name] for name in ("text", "subjects", "observed_at") if name in record}
            yield fields, [sources[ref] for ref in record.get("derived_from", ())]


def measure(
    ledger: mnemolog.Ledger, memories: Path, options: argparse.Namespace
) -> list[tuple[float, float]]:
    """For each question, the share of its evidence that was found, and the seconds taken."""
    records, evidence = zip(*(facts if options.facts else turns)(read(memories)), strict=True)
    written = ledger.remember_many(list(records))
    ledger.index()
    stands_for = {memory.id: each for memory, each in zip(written, evidence, strict=True)}
    available = {source for each in evidence for source in each}
    results = []
    for asked in read(memories.with_name(memories.name.replace(".memories.", ".questions."))):
        wanted = set(asked["evidence"]) & available if options.facts else set(asked["evidence"])
        if wanted:
            start = time.perf_counter()
            hits = ledger.recall(asked["question"], limit=options.limit)
            seconds = time.perf_counter() - start
            found = {source for hit in hits for source in stands_for[hit.id]}
            results.append((len(wanted & found) / len(wanted), seconds))
    return results


def report(name: str, results: list[tuple[float, float]], limit: int) -> None:
    shares, seconds = zip(*results, strict=True)
    speed = f"median {median(seconds) * 1000:.1f} ms"
    print(f"{name:<10} {len(shares):>5} questions  recall@{limit} {fmean(shares):.3f}  {speed}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--facts", action="store_true", help="load the stand-alone facts, not the turns")
    parser.add_argument("--limit", type=int, default=10)
    parser.add_argument("--embedder", help="a model, an endpoint, or none")
    parser.add_argument("--ledger", help="a cluster to use in place of a temporary folder; spaces are added")
    parser.add_argument("--database")
    options = parser.parse_args()
    conversations = sorted(options.folder.glob("*.memories.jsonl"))
    if not conversations:
        parser.error(f"{options.folder} has no *.memories.jsonl")

    results = []
    with tempfile.TemporaryDirectory() as folder:
        for path in conversations:
            with mnemolog.open(
                options.ledger or folder,
                database=options.database,
                space=f"recall-{secrets.token_hex(4)}",
                embedder=options.embedder,
            ) as ledger:
                results += (each := measure(ledger, path, options))
                report(path.name.partition(".")[0], each, options.limit)
                status = ledger.status().search
    report("all", results, options.limit)
    print(f"search: {status.mode} ({status.reason or f'{status.embedder}, vectors in {status.vectors}'})")


if __name__ == "__main__":
    main()
