"""All that the judge needs to know of one text. It is worked out once and kept."""

from dataclasses import dataclass
from itertools import islice

from mnemolog.processors.inference.changes.clauses import clauses
from mnemolog.processors.inference.changes.stances import Stance, stances, terms_of
from mnemolog.processors.inference.changes.statements import Statement, statement

MOST_CHARACTERS = 8_000
_MOST_CLAUSES = 120


@dataclass(frozen=True, slots=True)
class Reading:
    text: str
    terms: frozenset[str]
    statements: tuple[Statement, ...]
    stances: tuple[Stance, ...]


def read(text: str) -> Reading:
    statements: list[Statement] = []
    taken: list[Stance] = []
    terms: set[str] = set()
    previous, context = None, frozenset[str]()
    for clause in islice(clauses(text), _MOST_CLAUSES):
        previous = statement(clause, previous)
        own = terms_of(clause.tokens)
        terms.update(own, *(token.value for token in clause.tokens))
        if clause.is_asserted:
            statements.append(previous)
            taken += stances(clause, previous, context)
        context = own - previous.names or context
    return Reading(text, frozenset(terms), tuple(statements), tuple(taken))
