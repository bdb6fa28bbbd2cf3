"""Finds paraphrases with an embedder. It keeps no vector, so it has none to erase."""

import math
from collections.abc import Sequence
from operator import mul
from typing import Any

from mnemolog.events.errors import Unavailable
from mnemolog.processors.inference.sources.wording import Wording
from mnemolog.projections.search.embedders import DEFAULT_FLOOR, Embedder

# How far from the embedder's floor towards sameness a paraphrase is.
_PARAPHRASE = 0.3


def paraphrased(embedder: Embedder, pairs: Sequence[tuple[Wording, Wording]]) -> list[float | None]:
    """The cosine of each pair whose first retells its second, else None."""
    texts = list(dict.fromkeys(each.predicate for pair in pairs for each in pair))
    # An embedder with this method says which texts it cannot judge.
    if embed_query := getattr(embedder, "embed_query", None):
        embedded = list(map(embed_query, texts))
    elif len(embedded := embedder.embed(texts)) != len(texts):
        raise Unavailable("it did not return one vector for each text")
    vectors = dict(zip(texts, map(_unit, embedded), strict=True))
    floor = getattr(embedder, "floor", DEFAULT_FLOOR)
    cosines = (sum(map(mul, vectors[ours.predicate], vectors[theirs.predicate])) for ours, theirs in pairs)
    return [min(cosine, 1) if cosine >= floor + _PARAPHRASE * (1 - floor) else None for cosine in cosines]


def _unit(vector: Any) -> list[float]:
    """Empty if it is no use, which makes it like nothing."""
    numbers = [] if vector is None else list(map(float, vector))
    length = math.hypot(*numbers)
    return [number / length for number in numbers] if 0 < length < math.inf else []
