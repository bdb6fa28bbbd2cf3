"""Finds the candidates for a query, among the memories that the caller may be served.

The indexes propose positions, best first, and SQL admits them in growing pages until there are enough.
So a filter costs nothing where most memories pass it, and loses nothing where few do.
What is hidden or out of reach is dropped before anything is counted, so it changes no score and no cut-off.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from itertools import chain, islice

from sqlalchemy import ColumnElement, Connection

from mnemolog.projections.search import postings, ranking, vectors
from mnemolog.projections.search.analyzer import text_terms
from mnemolog.projections.search.gate import Gate
from mnemolog.projections.search.looking_back import LookingBack
from mnemolog.projections.search.matching import match
from mnemolog.projections.search.ranking import Candidate, Hit, Matches
from mnemolog.projections.search.results import SearchStatus
from mnemolog.projections.search.semantic import SemanticIndex, Similarities
from mnemolog.projections.search.sight import sight_of
from mnemolog.projections.view import Reach, Scope, View

# How many of the best matches by keyword, and by meaning, are scored in full.
BY_KEYWORD, BY_MEANING = 50, 20
_GROWTH, _LARGEST_PAGE = 4, 20_000


def find(
    connection: Connection,
    view: View,
    reach: Reach,
    query: str,
    today: date,
    allowed: ColumnElement[bool],
    limit: int,
    semantic: SemanticIndex | None = None,
    back: LookingBack | None = None,
) -> list[Hit]:
    """The best hits among the memories in reach that `allowed` admits.

    Each holds a word of the query, is close to it in meaning, or is of the date that is all it asks for.
    """
    space = view.space
    if not (progress := vectors.progress(connection, space)).documents:
        return []
    sight = sight_of(connection, view, reach)
    few = sight.positions if sight and sight.is_small_part(progress.documents) else None

    def look_up(groups: Sequence[Sequence[str]]) -> list[set[int]]:
        if few is not None:
            return postings.find_among(connection, space, groups, few)
        posted = postings.find(connection, space, groups, progress.posted_through)
        return [holders & sight.positions for holders in posted] if sight else posted

    documents = len(sight.positions) if sight else progress.documents
    holders_of = back.narrowed(look_up, (space, reach, view.reader.read)) if back else look_up
    if not documents or (matches := match(query, today, holders_of, documents)) is None:
        return []
    gate = Gate(connection, space, allowed, sight, back.until if back else None)

    pool = _best_by_keyword(gate, matches.estimates(), max(BY_KEYWORD, limit), limit)
    close = None
    if semantic is not None:
        close = semantic.compare(
            connection, space, progress, _without_names(query, pool.values(), matches), few
        )
    if semantic is not None and close is not None:
        pool |= _best_by_meaning(gate, close, semantic.floor, max(BY_MEANING, limit), pool)

    nearby = {position for lender in pool.values() if lender.thread for position, _ in lender.lends()}
    pool |= gate.admit(matches.holding_any(nearby - pool.keys()), lenders=False)
    return ranking.rank(pool, matches, close.of(pool) if close else {}, limit)


def status_for(connection: Connection, view: View, status: SearchStatus) -> SearchStatus:
    """The status of a space, with only those memories waiting that this reader may read."""
    if not status.waiting or (sight := sight_of(connection, view, view.reach(Scope()))) is None:
        return status
    progress = vectors.progress(connection, view.space)
    done = progress.embedded_through if progress.embedder == status.embedder else 0
    return status.model_copy(update={"waiting": sum(position > done for position in sight.positions)})


def _best_by_keyword(
    gate: Gate, estimates: Iterator[tuple[int, float]], count: int, limit: int
) -> dict[int, Candidate]:
    best: list[tuple[float, int, Candidate]] = []
    size, following = count, list(islice(estimates, 1))
    while following:
        page = dict(chain(following, islice(estimates, size - 1)))
        size, following = min(size * _GROWTH, _LARGEST_PAGE), list(islice(estimates, 1))
        for position, candidate in gate.admit(page).items():
            best.append((page[position] * ranking.term_weight(1, candidate.length), position, candidate))
        best = sorted(best, reverse=True)[:count]
        # Long texts hold many words by chance, so go on while a short one could still displace them.
        if len(best) == count and following and best[limit - 1][0] >= following[0][1]:
            break
    return {position: candidate for _, position, candidate in best}


def _best_by_meaning(
    gate: Gate, close: Similarities, floor: float, count: int, known: Mapping[int, Candidate]
) -> dict[int, Candidate]:
    admitted, asked = dict(known), set(known)
    size = count
    while True:
        nearest = close.nearest(size, floor)
        admitted |= gate.admit(set(nearest) - asked)
        asked.update(nearest)
        best = [position for position in nearest if position in admitted][:count]
        if len(best) == count or len(nearest) < size:
            return {position: admitted[position] for position in best}
        size *= _GROWTH


def _without_names(query: str, candidates: Collection[Candidate], matches: Matches) -> str:
    """A name swamps a short query's embedding, and keywords have matched it already."""
    names = matches.holders.keys() & " ".join(candidate.subjects for candidate in candidates).split()
    if not names or names >= matches.holders.keys():
        return query

    def is_name(word: str) -> bool:
        return word[0].isupper() and bool(terms := text_terms(word)) and names.issuperset(terms)

    return " ".join(word for word in query.split() if not is_name(word))
