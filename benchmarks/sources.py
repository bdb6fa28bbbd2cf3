"""Precision and recall of inferred sources.

    python -m benchmarks.sources [FOLDER] [--embedder none] [--mistakes]

It always measures the project's own everyday notes and generated accounts. Below FOLDER it also reads:

NAME.memories.jsonl, as recall.py does. The writer of each `inference` counts as served every turn of the
sessions that it cites. For "no source", it is served the inferences of the session before instead.

wice.jsonl: a claim (`text`), sentences (`served`), and each set of their indexes that supports it
(`supported_by`). An answer is scored against the set that it is closest to.
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from benchmarks.accounts import account
from mnemolog.processors.inference.judging import Note, SourceJudge
from mnemolog.processors.inference.sources import source_judge
from mnemolog.projections.search.embedders import choose


class Case(NamedTuple):
    note: Note
    served: list[Note]
    # Any one of these is a right answer.
    answers: list[set[str]]
    sort: str = ""


def read(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def everyday(*, aside: bool) -> Iterator[Case]:
    for group in yaml.safe_load((Path(__file__).parent / "data" / "sources.yaml").read_bytes()):
        if group.get("aside", False) == aside:
            subjects = group.get("subjects", ())
            served = [Note(id, text, subjects=subjects) for id, text in group["served"].items()]
            for sort in ("summary", "conclusion", "paraphrase", "change", "unrelated"):
                for line in group.get(sort, ()):
                    text, _, ids = line.partition(" |")
                    yield Case(Note("note", text, subjects=subjects), served, [set(ids.split())], sort)


def note(record: dict[str, Any]) -> Note:
    return Note(record.get("ref", record["text"]), record["text"], record["kind"], record.get("subjects", ()))


def observations(records: list[dict[str, Any]]) -> Iterator[Case]:
    turns = [record for record in records if record["kind"] == "source"]
    session_of = {turn["ref"]: turn["session"] for turn in turns}
    for record in records:
        if record["kind"] == "inference" and (cited := set(record.get("derived_from", ()))):
            sessions = {session_of[ref] for ref in cited}
            yield Case(note(record), [note(turn) for turn in turns if turn["session"] in sessions], [cited])


def fresh_observations(records: list[dict[str, Any]]) -> Iterator[Case]:
    sessions = defaultdict(list)
    for record in records:
        if record["kind"] == "inference":
            sessions[record["observed_at"]].append(note(record))
    for before, session in pairwise(sessions.values()):
        yield from (Case(each, before, [set()], "unrelated") for each in session)


def claims(path: Path) -> Iterator[Case]:
    for record in read(path):
        served = [Note(str(index), text) for index, text in enumerate(record["served"])]
        yield Case(Note("note", record["text"]), served, [set(map(str, s)) for s in record["supported_by"]])


def sets(folder: Path | None) -> dict[str, list[Case]]:
    found = defaultdict(list)
    found["everyday"] += everyday(aside=False)
    found["everyday, kept aside"] += everyday(aside=True)
    for seed in range(100):
        found["generated accounts"] += (
            Case(new, served, [ids], sort) for new, served, ids, sort in account(seed)
        )
    for path in sorted(folder.rglob("*.jsonl")) if folder else ():
        if path.name.endswith(".memories.jsonl"):
            found["LoCoMo"] += observations(records := read(path))
            found["LoCoMo, no source"] += fresh_observations(records)
        elif path.name == "wice.jsonl":
            found["WiCE"] += claims(path)
    return found


def measure(judge: SourceJudge, cases: list[Case], *, mistakes: bool = False) -> str:
    counts: Counter[str] = Counter()
    start = time.process_time()
    for note, served, answers, sort in cases:
        found = {verdict.id for verdict in judge.sources(note, served)}
        wanted = max(answers, key=lambda ids: (len(ids & found) / (len(ids) + len(found) or 1), -len(ids)))
        counts.update(right=len(found & wanted), found=len(found), wanted=len(wanted))
        counts.update({sort: 1, f"{sort} tied": bool(found)})
        if mistakes and found != wanted:
            print(note.text)
            for other in served:
                if other.id in found ^ wanted:
                    print(f"    {'false' if other.id in found else 'missed'}: {other.text}")
    speed = len(cases) / (time.process_time() - start)
    precision, recall = (counts["right"] / (counts[total] or 1) for total in ("found", "wanted"))
    tied = "".join(
        f"  {sort} tied {counts[f'{sort} tied']}/{counts[sort]}"
        for sort in ("change", "unrelated")
        if counts[sort]
    )
    rates = f"  precision {precision:.3f}  recall {recall:.3f}" if counts["wanted"] else ""
    return f"{len(cases):>5} notes {speed:>6.0f} a CPU second{rates}{tied}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--embedder", help="a model, an endpoint, or none")
    parser.add_argument("--mistakes", action="store_true", help="print each false and missed source")
    options = parser.parse_args()
    if options.folder and not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    chosen = choose(options.embedder)
    embedder = None if isinstance(chosen, str) else chosen
    if embedder:
        embedder.embed(["Loading the model is not timed."])
    for name, cases in sets(options.folder).items():
        print(f"{name:<21}{measure(source_judge(embedder), cases, mistakes=options.mistakes)}", flush=True)
    print(f"embedder: {embedder.name if embedder else chosen}")


if __name__ == "__main__":
    main()
