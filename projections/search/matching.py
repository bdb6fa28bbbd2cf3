"""Which memories hold each term of a query: as it is written, in another spelling, or by their date."""

from collections.abc import Callable, Sequence
from datetime import date
from itertools import islice, pairwise

from mnemolog.projections.search import spellings
from mnemolog.projections.search.analyzer import query_terms, subject_term, text_terms, words_of
from mnemolog.projections.search.dates import named_days
from mnemolog.projections.search.ranking import Matches, most_fully_named
from mnemolog.projections.search.vocabulary import ASKING_WHAT_HAPPENED

# For each group of terms, the positions that hold any of them.
LookUp = Callable[[Sequence[Sequence[str]]], list[set[int]]]

_MOST_GUESSES, _MOST_PAIRS = 2, 16


def match(query: str, today: date, look_up: LookUp, documents: int) -> Matches | None:
    """None for a query with nothing to search for."""
    groups, dates = _spelled(query), named_days(query, today)
    if not groups:
        return None
    around, on_the_day, *found = look_up(
        [dates.around, dates.exact, *groups.values(), *([subject_term(term)] for term in groups)]
    )
    holders = dict(zip(groups, found, strict=False))
    about = most_fully_named(found[len(groups) :])
    of_date = holders.keys() & {*text_terms(dates.words), *spellings.identifiers(dates.words)}
    if guesses := _guesses(query, holders, of_date):
        for term, guessed in zip(guesses, look_up(list(guesses.values())), strict=True):
            holders[term] = holders.get(term, set()) | guessed

    matches = Matches(holders, about, documents)
    # A match observed on the named date need not also spell that date out.
    dated = matches.holding_any(around) if around else set()
    if on_the_day and holders.keys() - of_date <= set(text_terms(ASKING_WHAT_HAPPENED)):
        dated |= on_the_day
    for term in of_date:
        holders[term].update(dated)
    return matches


def _spelled(query: str) -> dict[str, list[str]]:
    """Each term, with the spellings that count as it."""
    groups = {term: {term} for term in (*query_terms(query), *spellings.identifiers(query))}
    for written, closed in spellings.closed_forms(query):
        whole = text_terms(closed)[:1]
        for term in [term for term in text_terms(written) if term in groups] or whole:
            groups.setdefault(term, set()).update(whole)
    return {term: list(group) for term, group in groups.items()}


def _guesses(query: str, holders: dict[str, set[int]], of_date: set[str]) -> dict[str, list[str]]:
    missing = {term for term, found in holders.items() if not found} - of_date
    guesses: dict[str, list[str]] = {}
    if not missing:
        return guesses
    words, spelled_out = words_of(query), words_of(spellings.with_digraphs(query))
    for at, word in enumerate(words):
        terms = text_terms(word)
        if len(terms) != 1 or terms[0] not in missing:
            continue
        missing.remove(terms[0])
        near = spellings.near_terms(word)
        if len(spelled_out) == len(words) and spelled_out[at] != word:
            near += text_terms(spelled_out[at])
        if near:
            guesses[terms[0]] = near
            if len(guesses) == _MOST_GUESSES:
                break
    # A word that is written as two, and a name in code that is written as words.
    for first, second in islice(pairwise(words), _MOST_PAIRS):
        terms = [term for term in text_terms(f"{first} {second}") if term in holders]
        if min(len(first), len(second)) > 1 and not all(holders[term] for term in terms):
            for term in terms:
                guesses.setdefault(term, []).extend(text_terms(first + second)[:1])
    for name, humps in islice(spellings.humps_of(query), _MOST_GUESSES):
        if not any(holders.get(term) for term in text_terms(name)):
            guesses |= {term: [term] for term in text_terms(" ".join(humps)) if term not in holders}
    return guesses
