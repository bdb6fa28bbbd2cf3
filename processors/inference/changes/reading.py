"""All that the judge needs to know of one text. It is worked out once and kept."""

from dataclasses import dataclass
from itertools import islice

from mnemolog.processors.inference.changes.clauses import Clause, clauses
from mnemolog.processors.inference.changes.stances import Stance, stances
from mnemolog.processors.inference.changes.statements import Statement, statement

MOST_CHARACTERS = 8_000
_MOST_CLAUSES = 120


@dataclass(frozen=True, slots=True)
class Reading:
    text: str
    terms: frozenset[str]
    # Questions, plans and suppositions are left out.
    statements: tuple[Statement, ...]
    stances: tuple[Stance, ...]
    clause_count: int
    tells_of_change: bool


def read(text: str) -> Reading:
    parsed: list[tuple[Clause, Statement]] = []
    terms: set[str] = set()
    for clause in islice(clauses(text), _MOST_CLAUSES):
        parsed.append((clause, statement(clause, parsed[-1][1] if parsed else None)))
        terms |= parsed[-1][1].terms
    statements = tuple(each for clause, each in parsed if clause.is_asserted)
    tells_of_change = any(each.tells_of_change for each in statements)
    return Reading(text, frozenset(terms), statements, tuple(stances(parsed)), len(parsed), tells_of_change)
