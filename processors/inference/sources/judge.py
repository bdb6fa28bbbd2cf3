"""For each sentence, takes the likeliest source of what is still unexplained, until none is likely."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import mul

from mnemolog.processors.inference.judging import Note, SourceJudge, Verdict
from mnemolog.processors.inference.sources.evidence import Evidence, Signs
from mnemolog.processors.inference.sources.meaning import Meaning
from mnemolog.processors.inference.sources.weights import BY_MEANING, BY_WORDS
from mnemolog.processors.inference.sources.wording import Wording, sentences
from mnemolog.projections.search.embedders import Embedder

_LIKELY = 0.25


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
        chances = {i: _chance(each, BY_MEANING if i in similar else BY_WORDS) for i, each in signs.items()}
        best = max(chances, key=chances.__getitem__)
        if chances[best] < _LIKELY:
            return
        yield best, chances[best]
        explained |= evidence.served[best].terms & sentence.terms


def _chance(signs: Signs, weights: Signs) -> float:
    score: float = sum(map(mul, signs, weights))
    return 1 / (1 + math.exp(-score))
