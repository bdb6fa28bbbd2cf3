"""For each sentence, takes the likeliest source of what is still unexplained, until none is likely."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import mul

from mnemolog.processors.inference.judging import Note, SourceJudge, Verdict
from mnemolog.processors.inference.sources.evidence import Evidence, Signs
from mnemolog.processors.inference.sources.meaning import Meaning
from mnemolog.processors.inference.sources.weights import WEIGHTS
from mnemolog.processors.inference.sources.wording import Wording, sentences
from mnemolog.projections.search.embedders import Embedder

# The least chance that is taken. Most notes draw on nothing, so a first source needs more than a further
# one. A statement needs the most: it is what gets corrected, and then a false tie cascades.
_FIRST_STATEMENT, _FIRST_PASSAGE, _FURTHER = 0.35, 0.12, 0.15


def source_judge(embedder: Embedder | None) -> SourceJudge:
    return _Judge(embedder)


@dataclass(frozen=True)
class _Judge:
    embedder: Embedder | None

    def sources(self, note: Note, served: Sequence[Note]) -> list[Verdict]:
        evidence = Evidence(note, served)
        meaning = Meaning(self.embedder, evidence.served)
        verdicts: dict[int, Verdict] = {}
        for sentence in sentences(note.text):
            candidates = evidence.candidates(sentence)
            similar = meaning.similarities(sentence, candidates)
            for index, chance in _choose(sentence, candidates, evidence, similar):
                if index not in verdicts or chance > verdicts[index].confidence:
                    judge = "meaning" if index in similar else "words"
                    verdicts[index] = Verdict(served[index].id, round(chance, 3), judge)
        return [verdicts[index] for index in sorted(verdicts)]


def _choose(
    sentence: Wording, candidates: Sequence[int], evidence: Evidence, similar: Mapping[int, float]
) -> Iterator[tuple[int, float]]:
    explained: frozenset[str] = frozenset()
    while signs := evidence.signs(sentence, candidates, explained, similar):
        chances = {i: _chance(each) for i, each in signs.items()}
        likely = [i for i in chances if chances[i] >= _least_chance(evidence.served[i], bool(explained))]
        if not likely:
            return
        best = max(likely, key=chances.__getitem__)
        yield best, chances[best]
        similar = {}  # A further source explains a small part, so its likeness to the whole says nothing.
        explained |= evidence.served[best].terms & sentence.terms


def _least_chance(source: Wording, is_further: bool) -> float:
    if is_further:
        return _FURTHER
    return _FIRST_STATEMENT if source.is_one_sentence else _FIRST_PASSAGE


def _chance(signs: Signs) -> float:
    score: float = sum(map(mul, signs, WEIGHTS))
    return 1 / (1 + math.exp(-score))
