"""How alike two notes are in meaning, by the one sentence model that the weights were measured with."""

import math
import operator
import threading
from array import array

from cachetools import LRUCache, cached

from mnemolog.projections.search.embedders import DEFAULT_MODEL, Embedder

_VECTORS_KEPT = 4_000
_MOST_CHARACTERS = 600


class Meaning:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vector = cached(LRUCache(_VECTORS_KEPT), lock=threading.Lock())(self._embed)

    @classmethod
    def of(cls, embedder: Embedder | None) -> "Meaning | None":
        """Another model's cosines run on another scale."""
        is_known = embedder is not None and embedder.name.endswith(DEFAULT_MODEL.rpartition("/")[2])
        return cls(embedder) if embedder and is_known else None

    def likeness(self, one: str, other: str) -> float:
        vectors = (self._vector(text[:_MOST_CHARACTERS]) for text in (one, other))
        return math.fsum(map(operator.mul, *vectors))

    def _embed(self, text: str) -> "array[float]":
        vector = [float(number) for number in self._embedder.embed([text])[0]]
        length = math.hypot(*vector) or 1
        return array("f", (number / length for number in vector))
