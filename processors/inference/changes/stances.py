"""What a note is for and against: what it says is so or is liked, and what has ended or is disliked."""

from collections.abc import Iterator
from dataclasses import dataclass

from mnemolog.processors.inference.changes.clauses import Clause
from mnemolog.processors.inference.changes.statements import Statement
from mnemolog.processors.inference.changes.tokens import Token


@dataclass(frozen=True, slots=True)
class Stance:
    statement: Statement
    terms: frozenset[str]
    is_for: bool
    is_taste: bool
    # It says outright that the opposite held before, or is turned down.
    is_turn: bool


def terms_of(tokens: list[Token]) -> frozenset[str]:
    return frozenset(term for token in tokens for term in ([token.term] if token.term else token.value))


def stances(clause: Clause, statement: Statement, context: frozenset[str]) -> Iterator[Stance]:
    """`context` holds the terms that an "it" in the clause may stand for."""
    tokens, rejected = _without_rejected(clause)
    roles = {role for token in tokens for role in token.roles}
    words = {token.word for token in tokens}
    is_taste = bool(roles & {"like", "dislike"})
    is_former = "used" in words and "former" in roles and not words & {"anymore", "now"}
    has_ended = "ending" in roles
    is_negated = "negation" in roles and not (has_ended and words & {"longer", "more"})
    is_for = not (is_negated ^ ("dislike" in roles and "stand" not in words) ^ (is_former or has_ended))
    is_turn = is_former or has_ended or (is_negated and statement.tells_of_change)
    if statement.is_history and not (is_turn or is_taste):
        return
    opening = next((n for n, token in enumerate(tokens) if token.roles & {"like", "dislike", "ending"}), 0)
    terms = terms_of(tokens[opening:]) - statement.names
    if not terms:
        terms = terms_of(tokens) if has_ended and not is_taste else frozenset()
    if terms := terms or context:
        yield Stance(statement, terms, is_for, is_taste, is_turn)
    if rejected_terms := terms_of(rejected) - terms:
        yield Stance(statement, rejected_terms, not is_for, is_taste, is_turn=True)


def _without_rejected(clause: Clause) -> tuple[list[Token], list[Token]]:
    """Parts "tea" from "coffee" in "prefers tea over coffee" and "switched from coffee to tea"."""
    tokens = clause.tokens
    for place, token in enumerate(tokens):
        if "rejection" in token.roles or (token.word in ("over", "without") and "preferring" in clause.roles):
            return tokens[:place], tokens[place:]
        if token.word == "from" and "change" in clause.roles and "ending" not in token.roles:
            end = next((n for n in range(place, len(tokens)) if tokens[n].word == "to"), None)
            if end:
                return tokens[:place] + tokens[end:], tokens[place:end]
    return tokens, []
