"""How alike a sentence and its candidates are by an embedder. No vector outlives the note, or an erasure."""

import math
from collections.abc import Sequence
from operator import mul
from typing import Any

from mnemolog.events.errors import Unavailable
from mnemolog.processors.inference.sources.wording import Wording
from mnemolog.projections.search.embedders import DEFAULT_FLOOR, Embedder

# Embedding is most of the cost, so it is kept for the candidates that share the most words.
_FEWEST_COMPARED, _TERMS_A_CANDIDATE = 3, 5


class Meaning:
    def __init__(self, embedder: Embedder | None, served: Sequence[Wording]) -> None:
        self._embedder, self._served = embedder, served
        self._vectors: dict[int, list[float]] = {}

    def similarities(self, sentence: Wording, candidates: Sequence[int]) -> dict[int, float]:
        """From 0 at the embedder's floor to 1. Empty if it is missing, down or cannot read the sentence."""
        if self._embedder is None or not candidates:
            return {}
        compared = candidates[: _FEWEST_COMPARED + len(sentence.terms) // _TERMS_A_CANDIDATE]
        try:
            return self._compare(self._embedder, sentence.predicate, compared)
        except Unavailable:
            self._embedder = None
            return {}

    def _compare(self, embedder: Embedder, text: str, indexes: Sequence[int]) -> dict[int, float]:
        embed_query = getattr(embedder, "embed_query", None)
        vector = embed_query(text) if embed_query else embedder.embed([text])[0]
        if vector is None:
            return {}
        if missing := [index for index in indexes if index not in self._vectors]:
            embedded = embedder.embed([self._served[index].predicate for index in missing])
            if len(embedded) != len(missing):
                raise Unavailable("it did not return one vector for each text")
            self._vectors.update(zip(missing, map(_unit, embedded), strict=True))
        ours, floor = _unit(vector), min(getattr(embedder, "floor", DEFAULT_FLOOR), 0.99)
        return {i: (sum(map(mul, ours, self._vectors[i])) - floor) / (1 - floor) for i in indexes}


def _unit(vector: Any) -> list[float]:
    numbers = list(map(float, vector))
    length = math.hypot(*numbers)
    if not 0 < length < math.inf:
        raise Unavailable("it did not return a vector of finite numbers")
    return [number / length for number in numbers]
