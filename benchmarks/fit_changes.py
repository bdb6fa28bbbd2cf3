"""Fits the change judge's weights to the notes in benchmarks/notes/tuning. Needs the extra `semantic`.

    python -m benchmarks.fit_changes

It is a logistic regression whose weights cannot be negative, so no sign counts against its own meaning.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.changes import OWN_NOTES, Record, in_one_scope, read_cases
from benchmarks.month import month
from mnemolog.processors.inference.changes import lexicon
from mnemolog.processors.inference.changes.comparing import comparisons
from mnemolog.processors.inference.changes.evidence import Signs, signs_of
from mnemolog.processors.inference.changes.judge import RuleJudge
from mnemolog.processors.inference.judging import Note
from mnemolog.projections.search.embedders import LocalEmbedder

# The signs of each comparison of two notes, and whether the one outdates the other.
Example = tuple[list[Signs], bool]
# No case of these contradicts another, so they also show what unrelated notes look like.
_CAN_SHARE_A_SCOPE = ("people", "operations")
_NOTES_OF_THE_MONTH = 160
_SHRINKAGE, _STEP, _ROUNDS = 0.7, 0.003, 4000
_HEADING = "# What each sign adds to the log-odds of a change. benchmarks/fit_changes.py writes it.\n"


def examples(judge: RuleJudge, records: list[Record], *, across_cases: bool = False) -> Iterator[Example]:
    scopes: dict[str, list[Note]] = defaultdict(list)
    for record in records:
        new, earlier = Note(record["ref"], record["text"], scope=record["scope"]), scopes[record["scope"]]
        stale = record.get("replaces", ())
        for old, pair in zip(earlier, judge.pairs(new, earlier), strict=True):
            is_same_case = old.id.partition(".")[0] == new.id.partition(".")[0]
            if is_same_case != across_cases and (found := list(comparisons(pair))):
                meaning = {"alike_in_meaning": pair.likeness()}
                yield [signs_of(each) | meaning for each in found], old.id in stale
        earlier[:] = [*(old for old in earlier if old.id not in stale), new]


def fit(known: list[Example], names: list[str]) -> dict[str, float]:
    """Two notes conflict if any two of their statements do, so each round learns from the likeliest two."""
    rows = np.array([[1, *(signs[name] for name in names)] for each, _ in known for signs in each], float)
    owners = np.repeat(np.arange(len(known)), [len(each) for each, _ in known])
    lasts = np.cumsum([len(each) for each, _ in known]) - 1
    labels = np.array([label for _, label in known], float)
    weights = np.zeros(len(names) + 1)
    for number in range(_ROUNDS):
        if number % 100 == 0:
            likeliest = rows[np.lexsort((rows @ weights, owners))[lasts]]
        errors = 1 / (1 + np.exp(-likeliest @ weights)) - labels
        weights -= _STEP * (likeliest.T @ errors + _SHRINKAGE * np.r_[0, weights[1:]])
        weights[1:] = weights[1:].clip(0)
    return dict(zip(["start", *names], weights.round(1).tolist(), strict=True))


def main() -> None:
    judge, known = RuleJudge(LocalEmbedder()), []
    for path in sorted((OWN_NOTES / "tuning").glob("*.txt")):
        records = list(read_cases(path))
        known += examples(judge, records)
        if path.stem in _CAN_SHARE_A_SCOPE:
            known += examples(judge, in_one_scope(records), across_cases=True)
    for path in sorted((OWN_NOTES / "tuning").glob("*.toml")):
        known += examples(judge, month(path, seed=0)[:_NOTES_OF_THE_MONTH])
    names = list(known[0][0][0])
    tables = {"words": fit(known, names[:-1]), "meaning": fit(known, names)}
    text = "".join(
        f"\n[{table}]\n" + "".join(f"{name} = {weight}\n" for name, weight in weights.items())
        for table, weights in tables.items()
    )
    Path(lexicon.__file__).with_name("weights.toml").write_text(_HEADING + text)


if __name__ == "__main__":
    main()
