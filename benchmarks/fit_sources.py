"""Prints processors/inference/sources/weights.py, fitted to the sets that sources.py reads. Needs NumPy.

python -m benchmarks.fit_sources FOLDER
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.sources import Case, sets
from mnemolog.processors.inference.sources.evidence import Signs, signs
from mnemolog.processors.inference.sources.overlap import Served
from mnemolog.processors.inference.sources.wording import sentences

# So that the largest sets do not decide alone.
_WORTH = {"everyday": 8, "generated accounts": 1, "WiCE": 4, "LoCoMo": 1, "LoCoMo, no source": 1 / 3}
_RIDGE, _NEWTON_STEPS = 2, 12


def examples(case: Case) -> Iterator[tuple[Signs, bool]]:
    """Each choice that the judge would face if it always took a true source."""
    served, true = Served(case.note, case.served), set().union(*case.answers)
    for sentence in sentences(case.note.text):
        overlaps, explained = served.overlaps(sentence), set[str]()
        while found := signs(sentence, served, overlaps, explained):
            right = [index for index in found if case.served[index].id in true]
            yield from ((each, index in right) for index, each in found.items())
            if not right:
                break
            best = max(right, key=lambda index: found[index].share_of_sentence)
            explained |= sentence.terms & served.wordings[best].terms


def fit(folder: Path) -> Signs:
    cases = sets(folder)
    rows = [
        (*each, worth) for name, worth in _WORTH.items() for case in cases[name] for each in examples(case)
    ]
    given, wanted, worth = (np.array(column, float) for column in zip(*rows, strict=True))
    weights = np.zeros(len(Signs._fields))
    for _ in range(_NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-given @ weights))
        slope = given.T @ (worth * (chances - wanted)) + _RIDGE * weights
        curve = (given.T * worth * chances * (1 - chances)) @ given + _RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curve, slope)
    return Signs(*weights.round(2).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    weights = fit(parser.parse_args().folder)
    print('"""A logistic regression, as benchmarks/fit_sources.py prints it."""\n')
    print(f"from {Signs.__module__} import Signs\n\nWEIGHTS = Signs(")
    print(*(f"    {name}={weight}," for name, weight in weights._asdict().items()), ")", sep="\n")


if __name__ == "__main__":
    main()
