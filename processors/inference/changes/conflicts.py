"""What the rules share: the two notes that they compare, and what they find."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from mnemolog.processors.inference.changes import lexicon
from mnemolog.processors.inference.changes.meaning import Meaning
from mnemolog.processors.inference.changes.reading import Reading, root
from mnemolog.processors.inference.changes.statements import Statement
from mnemolog.processors.inference.changes.values import Value


@dataclass(frozen=True, slots=True)
class Pair:
    new: Reading
    old: Reading
    # The terms of the scope's name and of the subjects that both have, which a note need not repeat.
    given: frozenset[str]
    # How many of the earlier notes have each term of the new one.
    counts: Mapping[str, int]
    meaning: Meaning | None

    def weight(self, terms: Iterable[str]) -> float:
        """A term tells less when many notes have it."""
        return math.fsum(min(1, math.sqrt(2 / (self.counts.get(term) or 1))) for term in terms)

    def share(self, terms: frozenset[str], among: frozenset[str]) -> float:
        return self.weight(terms & among) / self.weight(terms) if terms else 1.0

    def missing_in_old(self, terms: frozenset[str]) -> frozenset[str]:
        return frozenset(term for term in terms - self.old.terms if root(term) not in self.old.roots)

    def missing_in_new(self, terms: frozenset[str]) -> frozenset[str]:
        return frozenset(term for term in terms - self.new.terms if root(term) not in self.new.roots)

    def likeness(self) -> float:
        return self.meaning.likeness(self.new.text, self.old.text) if self.meaning else 0.0

    def are_about_different_things(self, new: Statement, old: Statement) -> bool:
        if new.names - self.old.terms - self.given and old.names - self.new.terms - self.given:
            return True
        if (new.subject - self.old.terms | old.subject - self.new.terms) & lexicon.OTHERS:
            return True
        return any(
            new.terms & group and old.terms & group and not new.terms & old.terms & group
            for group in lexicon.CONTRASTS
        )


@dataclass(frozen=True, slots=True)
class Conflict:
    rule: str
    new: Statement
    old: Statement
    # From 0 to 1.
    confidence: float
    old_values: tuple[Value, ...] = ()
    is_sure: bool = False
