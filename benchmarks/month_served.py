"""Plays a month of plain notes on a real ledger, and counts what `context` serves of its 100 changes.

python -m benchmarks.month_served benchmarks/notes/tuning/month.toml
"""

import statistics
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import mnemolog
from benchmarks.month import Record, month

_QUESTIONS = ("What is {}'s address?", "Which plan is {} on?", "Who is our contact at {}?")


def _write(ledger: mnemolog.Ledger, records: list[Record]) -> tuple[dict[str, str], float]:
    """Each memory's id by its ref, and the median seconds of a write. A summary is written under a read."""
    agents = cycle([ledger.as_actor(ledger.add_actor(f"agent{number}").name) for number in range(3)])
    ids, seconds = {}, []
    for agent, record in zip(agents, records, strict=False):
        fields = {name: record[name] for name in ("kind", "scope")}
        if record["kind"] == "summary":
            fields["decision"] = agent.context(record["text"], scope=record["scope"]).decision
        began = time.perf_counter()
        ids[record["ref"]] = agent.remember(record["text"], **fields).id
        seconds.append(time.perf_counter() - began)
    return ids, statistics.median(seconds)


def _count(ledger: mnemolog.Ledger, records: list[Record], ids: dict[str, str]) -> str:
    changes = [record for record in records if "replaces" in record]
    unmarked = without_change = summaries = 0
    for change in changes:
        old = {ids[ref] for ref in change["replaces"]}
        scope, stale = change["scope"], ledger.get_many(list(old))
        question = _QUESTIONS[change["attribute"]].format(scope.partition("/")[2])
        served = {memory.id: memory for memory in ledger.context(question, scope=scope).memories}
        shown = [served[id] for id in old if id in served]
        unmarked += any(memory.kind != "summary" and not memory.outdated_by for memory in shown)
        without_change += ids[change["ref"]] not in served
        summaries += any(m.kind == "summary" and m.status == "active" and not m.outdated_by for m in stale)
    true = ledger.get_many(
        list(set(ids.values()) - {ids[ref] for each in changes for ref in each["replaces"]})
    )
    marked = sum(memory.status == "active" and memory.outdated_by is not None for memory in true)
    return (
        f"of {len(changes)} changes: old value unmarked {unmarked}, change not served {without_change}, "
        f"stale summary unmarked {summaries}. Of {len(true)} true notes: marked {marked}, "
        f"withheld {sum(memory.status != 'active' for memory in true)}"
    )


def main(wording: Path) -> None:
    records = month(wording)
    with tempfile.TemporaryDirectory() as folder:
        with mnemolog.open(f"{folder}/after", background=False) as ledger:
            ids, alone = _write(ledger, records)
            print("Before judging,", _count(ledger, records, ids))
            began = time.process_time()
            judged = ledger.process().judged
            print(f"Judged {judged / (time.process_time() - began):,.0f} memories a CPU second")
            print("After judging,", _count(ledger, records, ids))
        with mnemolog.open(f"{folder}/beside", background=True) as ledger:
            print(
                f"A write takes {_write(ledger, records)[1] / alone:.2f} times as long with judging beside it"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
