"""How well the judge finds the notes that a new one outdates. docs/judges.md gives the method.

    python -m benchmarks.changes [FOLDER ...] [--embedder none] [--show]

With no folder it measures the project's own notes. A folder holds NAME.jsonl: `remember_many` records
in order, where `replaces` lists the `ref` of each record that one outdates.
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.month import month
from mnemolog.processors.inference.changes import change_judge
from mnemolog.processors.inference.judging import ChangeJudge, Note
from mnemolog.projections.search.analyzer import text_terms
from mnemolog.projections.search.embedders import choose

Record = dict[str, Any]
OWN_NOTES = Path(__file__).with_name("notes")
_ALL_UP_TO, _OF_EACH_SORT = 40, 20


@dataclass
class Tally:
    notes: int = 0
    replacements: int = 0
    found: int = 0
    withheld: int = 0
    wrongly_marked: set[str] = field(default_factory=set)
    wrongly_withheld: set[str] = field(default_factory=set)
    seconds: float = 0
    mistakes: list[str] = field(default_factory=list)


def read_cases(path: Path) -> Iterator[Record]:
    """A line is a scope, with its notes between "|". The last outdates those that begin with "-"."""
    for case, line in enumerate(path.read_text(encoding="utf-8").splitlines()):
        texts = {f"{case}.{place}": text.strip() for place, text in enumerate(line.split("|"))}
        stale = [ref for ref, text in texts.items() if text.startswith("-")]
        for place, (ref, text) in enumerate(texts.items(), 1):
            replaces = stale if place == len(texts) else []
            yield {"ref": ref, "text": text.lstrip("-"), "scope": f"case-{case}", "replaces": replaces}


def in_one_scope(records: list[Record]) -> list[Record]:
    """The same notes in one scope, with every change after all the rest."""
    return [record | {"scope": ""} for record in sorted(records, key=lambda record: bool(record["replaces"]))]


def read_sets(folder: Path) -> Iterator[tuple[str, list[Record]]]:
    for path in sorted(folder.glob("*.txt")):
        yield path.stem, list(read_cases(path))
    for path in sorted(folder.glob("*.toml")):
        yield path.stem, month(path)
    for path in sorted(folder.glob("*.jsonl")):
        with path.open(encoding="utf-8") as lines:
            records = [json.loads(line) for line in lines if line.strip()]
        if records and "text" in records[0]:
            yield path.stem, records


def candidates(new: Note, earlier: list[Note], terms: dict[str, set[str]]) -> list[Note]:
    """Much as the ledger picks them, but by keyword alone: the newest and the nearest."""
    earlier = [n for n in earlier if not (n.subjects and new.subjects) or set(n.subjects) & set(new.subjects)]
    if len(earlier) <= _ALL_UP_TO:
        return earlier
    shared = {note.id: terms[note.id] & terms[new.id] for note in earlier}
    counts = Counter(term for each in shared.values() for term in each)
    nearest = sorted(earlier, key=lambda note: sum(1 / counts[term] for term in sorted(shared[note.id])))
    chosen = {note.id for note in earlier[-_OF_EACH_SORT:] + nearest[-2 * _OF_EACH_SORT :]}
    return [note for note in earlier if note.id in chosen]


def measure(judge: ChangeJudge, records: list[Record]) -> Tally:
    tally = Tally(notes=len(records))
    scopes: dict[str, dict[str, Note]] = defaultdict(dict)
    terms: dict[str, set[str]] = {}
    texts: dict[str, str] = {}
    stale: set[str] = set()
    for number, record in enumerate(records):
        ref, scope, replaces = (
            record.get("ref", f"#{number}"),
            record.get("scope", ""),
            record.get("replaces", []),
        )
        new = Note(
            ref, record["text"], record.get("kind", "report"), record.get("subjects", ()), scope, number
        )
        terms[ref], texts[ref] = set(text_terms(new.text)), new.text
        shown = candidates(new, list(scopes[scope].values()), terms)
        start = time.process_time()
        verdicts = {verdict.id: verdict for verdict in judge.outdated(new, shown)}
        tally.seconds += time.process_time() - start
        stale.update(replaces)
        tally.replacements += len(replaces)
        for old in replaces:
            tally.found += old in verdicts
            tally.withheld += old in verdicts and verdicts[old].is_sure
            if old not in verdicts:
                tally.mistakes.append(f"missed: {texts[old][:300]} => {new.text[:300]}")
        for old, verdict in verdicts.items():
            if old not in stale:
                (tally.wrongly_withheld if verdict.is_sure else tally.wrongly_marked).add(old)
                did = "WITHHELD" if verdict.is_sure else "marked"
                tally.mistakes.append(f"{did} by {verdict.judge}: {texts[old][:300]} => {new.text[:300]}")
            if verdict.is_sure:
                del scopes[scope][old]
        scopes[scope][ref] = new
    return tally


def row(name: str, tally: Tally) -> str:
    def of_replacements(count: int) -> str:
        return f"{count / tally.replacements:.2f}" if tally.replacements else "-"

    cells = (
        name,
        tally.notes,
        tally.replacements,
        of_replacements(tally.found),
        of_replacements(tally.withheld),
        f"{len(tally.wrongly_marked | tally.wrongly_withheld) / tally.notes:.1%}",
        f"{len(tally.wrongly_withheld) / tally.notes:.1%}",
        f"{tally.notes / tally.seconds:.0f}",
    )
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "folders", nargs="*", type=Path, default=sorted(OWN_NOTES.iterdir()), metavar="FOLDER"
    )
    parser.add_argument("--embedder", help="as MNEMOLOG_EMBEDDER: a model, a URL or `none`")
    parser.add_argument("--show", action="store_true", help="list each mistake")
    options = parser.parse_args()
    embedder = choose(options.embedder)
    print("| Set | Notes | Replacements | Found | Withheld | Wrongly marked | Wrongly withheld | A second |")
    print("|---" * 8 + "|")
    for folder in options.folders:
        for name, records in read_sets(folder):
            tally = measure(change_judge(None if isinstance(embedder, str) else embedder), records)
            print(row(name, tally), *(tally.mistakes if options.show else ()), sep="\n")


if __name__ == "__main__":
    main()
