"""What the rules share: the two notes that they compare, and what they find."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mnemolog.processors.inference.changes import lexicon
from mnemolog.processors.inference.changes.reading import Reading
from mnemolog.processors.inference.changes.statements import Statement, Value


@dataclass(frozen=True, slots=True)
class Pair:
    new: Reading
    old: Reading
    # How much some terms tell, by how few of the scope's notes have them.
    weight: Callable[[Iterable[str]], float]

    def share(self, terms: frozenset[str], among: frozenset[str]) -> float:
        return self.weight(terms & among) / self.weight(terms) if terms else 1.0

    def are_about_different_things(self, new: Statement, old: Statement) -> bool:
        if new.names - self.old.terms and old.names - self.new.terms:
            return True
        if (new.subject - self.old.terms | old.subject - self.new.terms) & lexicon.OTHERS:
            return True
        return any(
            new.topic & group and old.topic & group and not new.topic & old.topic & group
            for group in lexicon.CONTRASTS
        )


@dataclass(frozen=True, slots=True)
class Conflict:
    rule: str
    # The statement of the new note. Of the notes that it conflicts with, only the closest are outdated.
    statement: Statement
    # From 0 to 1: how surely the two speak of the same attribute of the same thing.
    closeness: float
    old_values: tuple[Value, ...] = ()
    is_sure: bool = False
    # The old note says the same as the new. It is not outdated, and shields the notes that are less close.
    is_agreement: bool = False
