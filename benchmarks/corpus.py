"""Seeded memories, questions and embeddings, the same for every store.

Texts are short notes about people. Their words follow Zipf's law, as real ones do, so a question's
words range from rare to ones that a tenth of the notes hold.
"""

import random
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, count, islice, product

import numpy as np

DIMENSIONS = 384

_GIVEN = "Ada Bo Chiara Dmitri Esi Farid Greta Hana Ivo Jun Kofi Lena Mateo Nia Omar Priya Rui Sana Tom Yara"
_FAMILY = "Okafor Lindqvist Moreau Tanaka Novak Haddad Quispe Byrne Rao Sato"
_COMMON = """
    project meeting team release budget contract customer report review plan order invoice server deadline
    design office travel supplier account test schedule price delivery launch ticket policy database training
    payment backup family weekend flight hotel doctor school garden kitchen recipe concert museum camera
    bicycle insurance lease warranty audit forecast survey workshop migration outage refund shipment interview
    proposal roadmap prototype dashboard password laptop printer parking holiday birthday allergy coffee
"""
_VERBS = """
    approved moved cancelled prefers mentioned requested finished delayed booked rejected needs changed
    discussed signed checked paid started recommended questioned updated
"""
_NOTES = (
    "{who} {verb} the {0} {1} for the {2}, and said that the {3} {4} should come before any {5} {6}.",
    "On day {number}, {who} {verb} a {0} with the {1} {2} because of the {3} in {4}.",
    "{who} {verb} {0} over {1} when the {2} {3} is about {4}, but not for {5} or {6} {7}.",
    "The {0} {1} that {who} {verb} has {number} {2} items, most of them from the {3} {4} and its {5}.",
    "After the {0}, {who} {verb} the {1} {2}. It was {number} more than the {3} {4}, so the {5} {6} waits"
    " until the {7} has been through {8}.",
)
_QUESTIONS = (
    "What did {who} say about the {0} {1}?",
    "Which {0} was for the {1} {2}?",
    "Why does {who} have a {0} with the {1} and {2}?",
)
_SYLLABLES = [first + second for first, second in product("bdfgklmnprtvz", "aiou")]
_RARE_WORDS = 20_000
# Zipf's law starts after the function words, which the templates supply.
_FIRST_RANK = 10


@cache
def _vocabulary() -> tuple[list[str], list[float]]:
    coined = random.Random(0).sample(list(product(_SYLLABLES, repeat=3)), _RARE_WORDS)
    words = [*_COMMON.split(), *map("".join, coined)]
    return words, list(accumulate(1 / rank for rank in range(_FIRST_RANK, _FIRST_RANK + len(words))))


def _drawn(seed: int) -> Iterator[tuple[str, str, list[str]]]:
    """Notes without end, each with whom it is about and its first content words."""
    chance = random.Random(seed)
    people = [" ".join(name) for name in product(_GIVEN.split(), _FAMILY.split())]
    verbs, (words, weights) = _VERBS.split(), _vocabulary()
    for number in count(1):
        who, content = chance.choice(people), chance.choices(words, cum_weights=weights, k=9)
        text = chance.choice(_NOTES).format(*content, who=who, verb=chance.choice(verbs), number=number)
        yield text, who, content[:5]


def notes(seed: int = 1) -> Iterator[str]:
    return (text for text, _, _ in _drawn(seed))


def questions(size: int, among: int, seed: int = 1) -> list[tuple[str, int]]:
    """Questions about some of the first `among` notes, each with the number of its note."""
    chance = random.Random(seed)
    asked = set(chance.sample(range(among), size))
    return [
        (chance.choice(_QUESTIONS).format(*chance.sample(content, 3), who=who), number)
        for number, (_, who, content) in enumerate(islice(_drawn(seed), among))
        if number in asked
    ]


def plain_questions(size: int, seed: int = 1) -> list[str]:
    """For a real model, which cannot read the coined words that make up the rare ones."""
    chance, names, words = random.Random(seed), _GIVEN.split(), _COMMON.split()
    return [
        chance.choice(_QUESTIONS).format(*chance.sample(words, 3), who=chance.choice(names))
        for _ in range(size)
    ]


def embed(texts: Sequence[str]) -> np.ndarray:
    """Unit vectors that are close when texts share words. Exact search costs the same for any values."""
    matrix = np.empty((len(texts), DIMENSIONS), np.float32)
    for row, text in zip(matrix, texts, strict=True):
        words = [word.strip(".,?") for word in text.split()]
        row[:] = sum(
            map(_direction, [word for word in words if len(word) > 3 and not word.isdigit()] or [text])
        )
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


@cache
def _direction(word: str) -> np.ndarray:
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(DIMENSIONS, np.float32)
