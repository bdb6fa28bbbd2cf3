"""What the endpoint in MNEMOLOG_JUDGE_URL makes of changes that it is handed as unsure.

python benchmarks/endpoint.py
"""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from mnemolog.processors.inference.endpoint import with_endpoint
from mnemolog.processors.inference.judging import Note, Verdict

_OUTCOMES = ("withheld", "marked", "unmarked")


class Unsure:
    def outdated(self, new: Note, earlier: Sequence[Note]) -> list[Verdict]:
        return [Verdict(note.id, 0.5, "benchmark") for note in earlier]


def main() -> None:
    if isinstance(with_endpoint(Unsure()), Unsure):
        sys.exit("Set MNEMOLOG_JUDGE_URL and MNEMOLOG_JUDGE_MODEL.")
    counts: Counter[tuple[bool, str]] = Counter()
    seconds = []
    lines = (Path(__file__).parent / "data" / "unsure.txt").read_text("utf-8").splitlines()
    for old, new in (line.split(" | ") for line in lines if not line.startswith("#")):
        start = time.perf_counter()
        # A judge for each pair, so that its rest after one failure does not count against the others.
        verdicts = with_endpoint(Unsure()).outdated(Note("new", new), [Note("old", old.removeprefix("- "))])
        seconds.append(time.perf_counter() - start)
        outcome = "unmarked" if not verdicts else "withheld" if verdicts[0].is_sure else "marked"
        counts[old.startswith("- "), outcome] += 1
    for is_outdated, name in ((True, "outdated"), (False, "still true")):
        print(f"{name:<11}", *(f"{outcome} {counts[is_outdated, outcome]:>2} " for outcome in _OUTCOMES))
    print(f"median {median(seconds):.1f} s a pair")


if __name__ == "__main__":
    main()
