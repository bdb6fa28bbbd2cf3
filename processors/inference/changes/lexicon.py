"""The word lists beside this file, as tables to look phrases up in."""

import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any, Generic, TypeVar

from mnemolog.projections.search.analyzer import text_terms

Sense = TypeVar("Sense")


class Phrases(Generic[Sense]):
    def __init__(self, senses: Iterable[tuple[Sequence[str], Sense]]) -> None:
        self._senses = {tuple(words): sense for words, sense in senses}
        self._longest = {words[0]: len(words) for words in sorted(self._senses, key=len)}

    def find(self, words: Sequence[str]) -> Iterator[tuple[int, int, Sense]]:
        """The start, end and sense of each phrase in the words. Of two that start together, the longer."""
        if self._longest.keys().isdisjoint(words):  # Most lists have nothing for most sentences.
            return
        taken = 0
        for start, word in enumerate(words):
            if start >= taken and word in self._longest:
                for end in range(min(start + self._longest[word], len(words)), start, -1):
                    if (phrase := tuple(words[start:end])) in self._senses:
                        yield start, (taken := end), self._senses[phrase]
                        break


def stem(word: str) -> str:
    """Empty for a function word."""
    if "-" in word:
        return "-".join(stem(part) or part for part in word.split("-"))
    return "-".join(text_terms(word))


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


def _listed(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",")]


def _stems(phrase: str) -> list[str]:
    return [stem(word) or word for word in phrase.split()]


def _phrases(lists: Mapping[str, str], words: Callable[[str], list[str]]) -> Phrases[str]:
    return Phrases((words(phrase), name) for name, text in lists.items() for phrase in _listed(text))


def _terms(text: str) -> frozenset[str]:
    return frozenset(next(SYNONYMS.find([term]), (0, 0, term))[2] for term in map(stem, _listed(text)))


_grammar, _ideas, _values = _load("grammar"), _load("attributes"), _load("values")
_attributes, _kinds = _ideas["attributes"], _values["telling"] | _values["plain"]

ROLES = {
    role: _phrases({role: text}, str.split)
    for role, text in (_grammar["manner"] | _grammar["matter"]).items()
}
ROLES_WITHOUT_TOPIC = frozenset(_grammar["manner"])
ATTRIBUTES = _phrases({name: each["says"] for name, each in _attributes.items()}, _stems)
ATTRIBUTE_OF_WORD: dict[str, str] = _ideas["exceptions"]
KINDS_TAKEN = {name: frozenset(each["takes"]) for name, each in _attributes.items()}
HELD_BY_PEOPLE = frozenset(name for name, each in _attributes.items() if each.get("person"))
SYNONYMS = _phrases(_ideas["synonyms"], _stems)
CONTRASTS = [_terms(text) for text in _ideas["contrasts"].values()]
OTHERS = _terms(_ideas["others"]["words"])
CHOICES = Phrases(
    (phrase.split(), (kind, choice.partition("/")[0]))
    for kind, text in _kinds.items()
    for choice in _listed(text)
    for phrase in choice.split("/")
)
LISTED_KINDS = frozenset(_kinds)
TELLING_KINDS = frozenset(_values["telling"]) | {"address", "email", "phone"}
MEASURES = {
    word: (name, size)
    for name, units in _values["measures"].items()
    for text, size in units.items()
    for word in _listed(text)
}
WEIGHTS: dict[str, dict[str, float]] = _load("weights")
