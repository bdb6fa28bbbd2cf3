"""Which memories hold each term of a query: as it is written, in another spelling, or by their date."""

from collections.abc import Callable, Sequence
from datetime import date

from mnemolog.projections.search import spellings
from mnemolog.projections.search.analyzer import query_terms, subject_term, text_terms, words_of
from mnemolog.projections.search.dates import named_days
from mnemolog.projections.search.ranking import Matches, most_fully_named
from mnemolog.projections.search.vocabulary import ASKING_WHAT_HAPPENED

# For each group of terms, the positions that hold any of them.
LookUp = Callable[[Sequence[Sequence[str]]], list[set[int]]]

_MOST_GUESSES = 2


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
    of_date = holders.keys() & text_terms(dates.words)
    if guesses := _guesses(query, holders, of_date):
        holders |= zip(guesses, look_up(list(guesses.values())), strict=True)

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
    for word in words_of(query) if missing else ():
        terms = text_terms(word)
        if len(terms) == 1 and terms[0] in missing and (near := spellings.near_terms(word)):
            guesses[terms[0]] = near
            missing.remove(terms[0])
            if len(guesses) == _MOST_GUESSES:
                break
    return guesses
