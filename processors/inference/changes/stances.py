"""What a note is for and against: what it says is so or is liked, and what has ended or is disliked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mnemolog.processors.inference.changes.clauses import Clause
from mnemolog.processors.inference.changes.statements import Statement
from mnemolog.processors.inference.changes.tokens import Token, roles_of

_TASTES = frozenset(["like", "dislike"])
_PARTICULAR_KINDS = frozenset(["name", "number", "code", "address", "tier"])


@dataclass(frozen=True, slots=True)
class Stance:
    statement: Statement
    terms: frozenset[str]
    # Those of the terms that are names or numbers.
    particulars: frozenset[str]
    is_for: bool
    is_taste: bool
    # It says outright that the opposite held before, or is turned down.
    is_turn: bool


def stances(clauses: Sequence[tuple[Clause, Statement]]) -> Iterator[Stance]:
    # The words that an "it" may stand for.
    before: list[Token] = []
    has_spoken_of_taste = False
    for clause, statement in clauses:
        # In "I used to like her books, but I find them slow", the second half only explains the first.
        spoken = _meaningful(clause.tokens)
        points_back = not spoken or ("reference" in clause.roles and not _particulars(spoken))
        explains = has_spoken_of_taste and points_back
        is_meant = clause.is_asserted or (clause.roles & _TASTES and not clause.is_open)
        if is_meant and not explains:
            for stance in _taken(clause, statement, before):
                has_spoken_of_taste |= stance.is_taste
                yield stance
        if spoken and (_particulars(spoken) or not _particulars(before)):
            before = spoken


def _taken(clause: Clause, statement: Statement, before: list[Token]) -> Iterator[Stance]:
    tokens, rejected = _without_rejected(clause)
    roles = roles_of(tokens)
    is_taste = bool(roles & _TASTES)
    is_negated = any(
        "negation" in token.roles and not token.roles & {"ending", "dislike"} for token in tokens
    )
    was_habit = any(token.word == "used" and "former" in token.roles for token in tokens)
    has_ended = "ending" in roles or was_habit
    is_for = not (is_negated ^ ("dislike" in roles) ^ has_ended)
    is_turn = has_ended or (is_negated and statement.tells_of_change)
    if "unchanged" in roles and is_negated:
        return
    if (statement.is_event or statement.is_recollection) and not (is_turn or is_taste):
        return
    matter = _matter(tokens, statement, is_taste)
    if (is_taste or has_ended) and (not matter or ("reference" in roles and not _particulars(matter))):
        matter += [token for token in before if is_taste or not matter]
    if terms := _terms(matter):
        yield Stance(statement, terms, _particulars(matter), is_for, is_taste, is_turn)
    if terms := _terms(rejected):
        yield Stance(statement, terms, _particulars(rejected), not is_for, is_taste, is_turn=True)


def _matter(tokens: list[Token], statement: Statement, is_taste: bool) -> list[Token]:
    """The words for what is liked or has ended: those after the verb, or else those before it."""
    turning = _TASTES | {"ending", "negation", "former"}
    opening = next((place for place, token in enumerate(tokens) if token.roles & turning), None)
    if opening is None:
        return _meaningful(tokens)
    after: list[Token] = []
    for token in tokens[opening:]:
        has_object = any(not (each.is_verb or each.attribute) for each in after)
        if has_object and token.word in ("for", "as", "with", "at") and not is_taste:
            break
        after += _meaningful([token])
    ahead = _meaningful(tokens[:opening])
    if not is_taste:
        return after or (ahead if "ending" in statement.roles or statement.subject else [])
    ahead = [token for token in ahead if token.term not in statement.names]
    return [token for token in ahead if token.kind == "name" or not after] + after


def _meaningful(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if (token.term or token.value) and not token.roles & _TASTES]


def _terms(tokens: list[Token]) -> frozenset[str]:
    return frozenset(term for token in tokens for term in ([token.term] if token.term else token.value))


def _particulars(tokens: list[Token]) -> frozenset[str]:
    return _terms([token for token in tokens if token.kind in _PARTICULAR_KINDS])


def _without_rejected(clause: Clause) -> tuple[list[Token], list[Token]]:
    """Parts "tea" from "coffee" in "prefers tea over coffee"."""
    tokens = clause.tokens
    contrasts = ("over", "without", "than") if "preferring" in clause.roles else ("than",)
    for place, token in enumerate(tokens):
        is_contrast = token.word in contrasts and "like" in clause.roles and "idiom" not in token.roles
        is_afterthought = token.word == "not" and place > 2 and tokens[place - 1].word == ","
        if "rejection" in token.roles or is_contrast or is_afterthought:
            return tokens[:place], tokens[place:]
    return tokens, []
