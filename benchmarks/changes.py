"""How well the judge finds the notes that a new one outdates. See docs/measurements.md.

    python -m benchmarks.changes [FOLDER ...] [--embedder none] [--show]

With no folder it measures the project's own notes, in benchmarks/notes. A folder may hold:

    NAME.jsonl  `remember_many` records in order. `replaces` lists the `ref` of each that one outdates.
    NAME.txt    A scope a line, with its notes between "|". The last outdates those that begin with "-".
    NAME.toml   The wording of a simulated month.
"""

import argparse
import json
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.month import Record, month
from mnemolog.processors.inference.changes import change_judge
from mnemolog.processors.inference.judging import ChangeJudge, Note, Verdict
from mnemolog.projections.search.analyzer import text_terms
from mnemolog.projections.search.embedders import choose

OWN_NOTES = Path(__file__).with_name("notes")
_ALL_UP_TO, _NEWEST, _NEAREST = 40, 20, 40
_COLUMNS = "Set", "Notes", "Outdated", "Found", "Withheld", "Wrongly marked", "Wrongly withheld", "A second"


@dataclass
class Tally:
    notes: int = 0
    replacements: int = 0
    found: int = 0
    withheld: int = 0
    # A note that is wrongly withheld is in both.
    wrongly_marked: set[str] = field(default_factory=set)
    wrongly_withheld: set[str] = field(default_factory=set)
    seconds: float = 0
    mistakes: list[str] = field(default_factory=list)

    def count_outdated(self, old: Note, new: Note, verdict: Verdict | None) -> None:
        self.replacements += 1
        if verdict:
            self.found += 1
            self.withheld += verdict.is_sure
        else:
            self.mistakes.append(f"missed {old.kind}: {old.text[:300]} => {new.text[:300]}")

    def count_wronged(self, old: Note, new: Note, verdict: Verdict) -> None:
        self.wrongly_marked.add(old.id)
        if verdict.is_sure:
            self.wrongly_withheld.add(old.id)
        done = "withheld" if verdict.is_sure else "marked"
        self.mistakes.append(f"{done} by {verdict.judge}: {old.text[:300]} => {new.text[:300]}")


def read_cases(path: Path) -> Iterator[Record]:
    for case, line in enumerate(path.read_text(encoding="utf-8").splitlines()):
        texts = {f"{case}.{place}": text.strip() for place, text in enumerate(line.split("|"))}
        stale = [ref for ref, text in texts.items() if text.startswith("-")]
        for place, (ref, text) in enumerate(texts.items(), 1):
            replaces = stale if place == len(texts) else []
            yield {"ref": ref, "text": text.lstrip("-"), "scope": f"case{case}", "replaces": replaces}


def in_one_scope(records: list[Record]) -> list[Record]:
    """The same notes in one scope, with every change after all the rest."""
    return [record | {"scope": ""} for record in sorted(records, key=lambda record: bool(record["replaces"]))]


def read_sets(folder: Path) -> Iterator[tuple[str, list[Record]]]:
    for path in sorted(folder.glob("*.txt")):
        yield path.stem, (records := list(read_cases(path)))
        if path.stem.startswith("one-"):
            yield f"{path.stem}, in one scope", in_one_scope(records)
    for path in sorted(folder.glob("*.toml")):
        yield path.stem, month(path)
    for path in sorted(folder.glob("*.jsonl")):
        with path.open(encoding="utf-8") as lines:
            records = [json.loads(line) for line in lines if line.strip()]
        if records and "text" in records[0]:
            yield path.stem, records
        if drawn := [record for record in records if record.get("kind") == "inference"]:
            yield f"{path.stem}, inferences alone", drawn


def candidates(new: Note, earlier: list[Note], terms: dict[str, set[str]]) -> list[Note]:
    """Much as the ledger picks them, but by keyword alone: the newest and the nearest."""
    if new.subjects:
        earlier = [note for note in earlier if not note.subjects or set(note.subjects) & set(new.subjects)]
    if len(earlier) <= _ALL_UP_TO:
        return earlier
    shared = {note.id: terms[note.id] & terms[new.id] for note in earlier}
    counts = Counter(term for each in shared.values() for term in each)
    rarity = {term: math.log(1 + len(earlier) / count) for term, count in counts.items()}
    nearest = sorted(earlier, key=lambda note: math.fsum(rarity[term] for term in shared[note.id]))
    chosen = {note.id for note in earlier[-_NEWEST:] + nearest[-_NEAREST:]}
    return [note for note in earlier if note.id in chosen]


def measure(judge: ChangeJudge, records: list[Record]) -> Tally:
    tally = Tally(notes=len(records))
    written = [
        Note(
            each.get("ref", f"#{n}"),
            each["text"],
            each.get("kind", "report"),
            each.get("subjects", ()),
            each.get("scope", ""),
        )
        for n, each in enumerate(records)
    ]
    notes = {note.id: note for note in written}
    terms = {note.id: set(text_terms(note.text)) for note in written}
    active: dict[str, list[Note]] = defaultdict(list)
    stale: set[str] = set()
    for new, record in zip(written, records, strict=True):
        shown = candidates(new, active[new.scope], terms)
        start = time.process_time()
        verdicts = {verdict.id: verdict for verdict in judge.outdated(new, shown)}
        tally.seconds += time.process_time() - start
        for old in record.get("replaces", ()):
            stale.add(old)
            tally.count_outdated(notes[old], new, verdicts.get(old))
        for old in sorted(verdicts.keys() - stale):
            tally.count_wronged(notes[old], new, verdicts[old])
        withheld = {verdict.id for verdict in verdicts.values() if verdict.is_sure}
        active[new.scope] = [*(note for note in active[new.scope] if note.id not in withheld), new]
    return tally


def row(name: str, tally: Tally) -> str:
    rates = (
        f"{count / tally.replacements:.2f}" if tally.replacements else "-"
        for count in (tally.found, tally.withheld)
    )
    wrongs = (f"{len(notes) / tally.notes:.1%}" for notes in (tally.wrongly_marked, tally.wrongly_withheld))
    cells = name, tally.notes, tally.replacements, *rates, *wrongs, round(tally.notes / tally.seconds)
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "folders", nargs="*", type=Path, default=sorted(OWN_NOTES.iterdir()), metavar="FOLDER"
    )
    parser.add_argument("--embedder", help="as MNEMOLOG_EMBEDDER: a model, a URL or `none`")
    parser.add_argument("--show", action="store_true", help="list each mistake")
    options = parser.parse_args()
    if missing := [folder for folder in options.folders if not folder.is_dir()]:
        parser.error(f"{missing[0]} is not a folder")
    embedder = choose(options.embedder)
    if isinstance(embedder, str):
        print(f"By words alone: {embedder}.\n")
    print(f"| {' | '.join(_COLUMNS)} |\n{'|---' * len(_COLUMNS)}|")
    for folder in options.folders:
        for name, records in read_sets(folder):
            tally = measure(change_judge(None if isinstance(embedder, str) else embedder), records)
            print(row(f"{folder.name}/{name}", tally), *(tally.mistakes if options.show else ()), sep="\n")


if __name__ == "__main__":
    main()
