"""For each sentence, takes the likeliest source of what is still unexplained, until none is likely."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import mul

from mnemolog.events.errors import Unavailable
from mnemolog.processors.inference.judging import Note, SourceJudge, Verdict
from mnemolog.processors.inference.sources.evidence import Signs, signs
from mnemolog.processors.inference.sources.meaning import paraphrased
from mnemolog.processors.inference.sources.overlap import Served
from mnemolog.processors.inference.sources.weights import WEIGHTS
from mnemolog.processors.inference.sources.wording import Wording, sentences
from mnemolog.projections.search.embedders import Embedder

# The least chance that is taken. Most notes draw on nothing, so a first source needs more than a further
# one. A statement needs the most: it is what gets corrected, and then a false tie cascades.
_FIRST_STATEMENT, _FIRST_PASSAGE, _FURTHER = 0.35, 0.12, 0.15
# Embedding would otherwise be nearly all of the cost.
_MOST_PAIRS_EMBEDDED = 6


def source_judge(embedder: Embedder | None) -> SourceJudge:
    return _Judge(embedder)


@dataclass(frozen=True)
class _Judge:
    embedder: Embedder | None

    def sources(self, note: Note, served: Sequence[Note]) -> list[Verdict]:
        given = Served(note, served)
        found: dict[int, tuple[float, str]] = {}
        doubtful: dict[int, Wording] = {}
        for sentence in sentences(note.text):
            overlaps, explained = given.overlaps(sentence), set[str]()
            while chosen := _likeliest(signs(sentence, given, overlaps, explained), given, bool(explained)):
                index, chance = chosen
                found[index] = max((chance, "words"), found.get(index, (0, "")))
                explained |= sentence.terms & given.wordings[index].terms
            if self.embedder:
                doubtful = dict(_doubtful(sentence, given, overlaps, explained)) | doubtful
        indexes = [index for index in doubtful if index not in found][:_MOST_PAIRS_EMBEDDED]
        if self.embedder and indexes:
            with suppress(Unavailable):  # The words' verdicts stand without it.
                cosines = paraphrased(self.embedder, [(doubtful[i], given.wordings[i]) for i in indexes])
                found |= {
                    i: (cosine, "meaning") for i, cosine in zip(indexes, cosines, strict=True) if cosine
                }
        return [
            Verdict(served[i].id, round(chance, 3), judge) for i, (chance, judge) in sorted(found.items())
        ]


def _likeliest(found: Mapping[int, Signs], served: Served, is_further: bool) -> tuple[int, float] | None:
    def least(index: int) -> float:
        first = _FIRST_STATEMENT if served.wordings[index].is_one_sentence else _FIRST_PASSAGE
        return _FURTHER if is_further else first

    chances = {index: 1 / (1 + math.exp(-sum(map(mul, each, WEIGHTS)))) for index, each in found.items()}
    likely = ((index, chance) for index, chance in chances.items() if chance >= least(index))
    return max(likely, key=lambda pair: pair[1], default=None)


def _doubtful(
    sentence: Wording, served: Served, overlaps: Mapping[int, frozenset[str]], explained: set[str]
) -> Iterator[tuple[int, Wording]]:
    """Statements that share too little to be taken on words alone, each with the clause that it is nearest.

    A change is as like what it replaces as a paraphrase is, so a clause with a new value is left out.
    """
    new_values = served.unknown(sentence) & sentence.values - sentence.opening
    for index, shared in overlaps.items():
        other, gain = served.wordings[index], shared - explained
        if other.is_one_sentence and not (
            served.are_only_names(gain, sentence, other) or served.is_about_others(index)
        ):
            clause = sentence.clause_with(gain)
            if not (clause.announces_change or clause.denies != other.denies or clause.terms & new_values):
                yield index, clause
