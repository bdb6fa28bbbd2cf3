"""All that the judge needs to know of one text. It is worked out once and kept."""

import re
from dataclasses import dataclass, replace
from itertools import islice

from mnemolog.processors.inference.changes.clauses import Clause, clauses
from mnemolog.processors.inference.changes.stances import Stance, stances
from mnemolog.processors.inference.changes.statements import Statement, statement
from mnemolog.projections.search.analyzer import text_terms

MOST_CHARACTERS = 8_000
_MOST_CLAUSES = 120
_LABEL = re.compile(r"(?!Note|Update|Correction|Summary|Reminder)([A-Z]\w{1,20}(?: [A-Z]\w{1,20})?): ")
_FIRST_OR_SECOND_PERSON = re.compile(r"\b(?:I|[Mm]y|[Yy]ou)\b")


@dataclass(frozen=True, slots=True)
class Reading:
    text: str
    terms: frozenset[str]
    roots: frozenset[str]
    # Questions, plans and suppositions are left out.
    statements: tuple[Statement, ...]
    stances: tuple[Stance, ...]
    clause_count: int
    tells_of_change: bool


def root(term: str) -> str:
    """What "therapy" and "therapist" have in common, which stemming leaves apart."""
    return term[:6]


def read(text: str, is_chat: bool) -> Reading:
    speaker, said = _speaker(text, is_chat)
    parsed: list[tuple[Clause, Statement]] = []
    terms = set(speaker)
    for clause in islice(clauses(said), _MOST_CLAUSES):
        made = statement(clause, parsed[-1][1] if parsed else None)
        if speaker and (made.is_about_self or not made.names):
            made = replace(made, names=speaker, is_about_self=False)
        parsed.append((clause, made))
        terms |= made.terms
    statements = tuple(each for clause, each in parsed if clause.is_asserted)
    tells_of_change = any(each.tells_of_change for each in statements)
    return Reading(
        text,
        frozenset(terms),
        frozenset(map(root, terms)),
        statements,
        tuple(stances(parsed)),
        len(parsed),
        tells_of_change,
    )


def _speaker(text: str, is_chat: bool) -> tuple[frozenset[str], str]:
    """Parts "Dana: I moved" into who speaks and what is said, but leaves "Plan: Gold" whole."""
    label = _LABEL.match(text)
    if label and (is_chat or _FIRST_OR_SECOND_PERSON.search(text)):
        return frozenset(text_terms(label[1])) - {"user"}, text[label.end() :]
    return frozenset(), text
