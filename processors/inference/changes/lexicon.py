"""The word lists beside this file, as tables to look phrases up in."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, Generic, TypeVar

from mnemolog.projections.search.analyzer import text_terms

Meaning = TypeVar("Meaning")


@dataclass
class Phrases(Generic[Meaning]):
    meanings: dict[tuple[str, ...], list[Meaning]] = field(default_factory=dict)
    _longest: dict[str, int] = field(default_factory=dict)

    def add(self, words: Sequence[str], meaning: Meaning) -> None:
        self.meanings.setdefault(tuple(words), []).append(meaning)
        self._longest[words[0]] = max(len(words), self._longest.get(words[0], 0))

    def find(self, words: Sequence[str]) -> Iterator[tuple[int, int, list[Meaning]]]:
        """The start, end and meanings of each phrase in the words. Of two that start together, the longer."""
        start = 0
        while start < len(words):
            end = min(start + self._longest.get(words[start], 0), len(words))
            while end > start and tuple(words[start:end]) not in self.meanings:
                end -= 1
            if end > start:
                yield start, end, self.meanings[tuple(words[start:end])]
            start = max(end, start + 1)


def stem(word: str) -> str:
    """Empty for a function word."""
    return "-".join(text_terms(word))


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


def _listed(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",")]


def _stems(phrase: str) -> list[str]:
    return [stem(word) or word for word in phrase.split()]


def _by_stems(lists: Mapping[str, str]) -> Phrases[str]:
    phrases = Phrases[str]()
    for name, text in lists.items():
        for phrase in _listed(text):
            phrases.add(_stems(phrase), name)
    return phrases


def _roles() -> dict[str, Phrases[str]]:
    roles = {}
    for role, text in _load("grammar").items():
        roles[role] = Phrases[str]()
        for phrase in _listed(text):
            roles[role].add(phrase.split(), role)
    return roles


def _choices() -> Phrases[tuple[str, str]]:
    phrases = Phrases[tuple[str, str]]()
    for kind, text in (_values["telling"] | _values["plain"]).items():
        for choice in _listed(text):
            for phrase in choice.split("/"):
                phrases.add(phrase.split(), (kind, choice.partition("/")[0]))
    return phrases


def _terms(text: str) -> frozenset[str]:
    return frozenset(SYNONYMS.meanings.get((stem(word),), [stem(word)])[0] for word in _listed(text))


_attributes, _values = _load("attributes"), _load("values")
ROLES = _roles()
CHOICES = _choices()
TELLING_KINDS = frozenset(_values["telling"]) | {"address", "email", "phone"}
LISTED_KINDS = frozenset(_values["telling"] | _values["plain"])
MEASURES = {word: name for name, text in _values["measures"].items() for word in _listed(text)}
HELD_BY_PEOPLE = frozenset(name for name, each in _attributes["attributes"].items() if each.get("person"))
ATTRIBUTES = _by_stems({name: each["says"] for name, each in _attributes["attributes"].items()})
KINDS_TAKEN = {name: frozenset(each["takes"]) for name, each in _attributes["attributes"].items()}
SYNONYMS = _by_stems(_attributes["synonyms"])
CONTRASTS = [_terms(text) for text in _attributes["contrasts"].values()]
OTHERS = _terms(_attributes["others"]["words"])
WEIGHTS: dict[str, dict[str, float]] = _load("weights")
