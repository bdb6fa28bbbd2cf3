"""Embeds what a model will take, so that one text which it refuses costs only that text its vector."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from mnemolog.events.errors import MnemologError
from mnemolog.projections.search.embedders import Embedder
from mnemolog.projections.search.failures import Failed

if TYPE_CHECKING:
    from mnemolog.projections.search.similarity import Floats

BATCH = 32
MOST_CHARACTERS = 2000
# Most refusals are of a text with more tokens than the model takes.
_SHORTER = (500, 120)

# A text's position, and the piece's number.
_Piece = tuple[int, int]


def embed_pieces(embedder: Embedder, texts: Mapping[int, Sequence[str]]) -> "dict[int, list[Floats]]":
    """A unit vector for each piece, or zeros if it was refused. A text with none at all is left out."""
    cut = (((at, n), piece[:MOST_CHARACTERS]) for at in texts for n, piece in enumerate(texts[at]))
    made: dict[_Piece, Floats] = {}
    while batch := list(islice(cut, BATCH)):
        made |= _embed(embedder, batch)
    zeros = {at: 0 * vector for (at, _), vector in made.items()}
    return {at: [made.get((at, n), zeros[at]) for n in range(len(texts[at]))] for at in zeros}


def blame_the_text(embedder: Embedder, error: Exception) -> None:
    """Raises if the fault is the embedder's, as when it takes no text at all."""
    if isinstance(error, MnemologError) and not isinstance(error, Failed):
        raise error
    embedder.embed(["status"])


def _embed(
    embedder: Embedder, batch: list[tuple[_Piece, str]], lengths: tuple[int, ...] = _SHORTER
) -> "dict[_Piece, Floats]":
    from mnemolog.projections.search.similarity import unit_vectors

    try:
        embedded = embedder.embed([text for _, text in batch])
    except Exception as error:
        blame_the_text(embedder, error)
    else:
        return dict(zip((key for key, _ in batch), unit_vectors(embedded, len(batch)), strict=True))
    if half := len(batch) // 2:
        return _embed(embedder, batch[:half]) | _embed(embedder, batch[half:])
    [(key, text)] = batch
    return _embed(embedder, [(key, text[: lengths[0]])], lengths[1:]) if lengths else {}
