"""Scores candidates. There is no SQL here, so both back ends rank alike.

score = (share of the query's words + cosine similarity + what the conversation lends) x boosts
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from mnemolog.projections.search.results import Explanation

# BM25's k1 and b. Length counts only past a short paragraph: below that, longer is not vaguer.
SATURATION, LENGTH_PENALTY, SHORT_TEXT = 0.5, 0.75, 50
# The share of a match that a turn lends to the next, to the next if it asks, and to others within two.
TO_NEXT, TO_ANSWER, TO_NEARBY = 0.5, 0.8, 0.3
# The weight of the best match anywhere in a turn's conversation.
CONVERSATION = 0.3
SUBJECT_NAMED = 1.5
# Votes move a score by less than this share, and by half of it at two net votes.
FEEDBACK_BOUND = 0.2
# A query that names more subjects than this is a document, and they are not told apart.
_MOST_NAMES = 200


class Candidate(NamedTuple):
    position: int
    thread: int | None
    asks: bool
    length: int
    subjects: str
    terms: str
    line: str
    superseded: bool
    feedback: int
    # Positions of the turns around it. Known only for the best matches, which alone lend.
    next: int | None = None
    after_next: int | None = None
    previous: int | None = None
    before_previous: int | None = None

    def lends(self) -> list[tuple[int, float]]:
        around = (self.after_next, self.previous, self.before_previous)
        loans = [(position, TO_NEARBY) for position in around if position]
        return [*loans, (self.next, self.to_next)] if self.next else loans

    @property
    def to_next(self) -> float:
        return TO_ANSWER if self.asks else TO_NEXT


class Hit(NamedTuple):
    candidate: Candidate
    explain: Callable[[int], Explanation]

    @property
    def why(self) -> Explanation:
        return self.explain(self.candidate.position)


class Matches:
    """The positions that hold each term of a query, and those about a subject that it names."""

    def __init__(self, holders: Mapping[str, set[int]], about: set[int], documents: int) -> None:
        self.holders, self.about = holders, about
        rarity = {
            term: math.log(1 + (documents - len(found) + 0.5) / (len(found) + 0.5))
            for term, found in holders.items()
        }
        total = sum(rarity.values())
        self.shares = {term: value / total for term, value in rarity.items()}

    def holding_any(self, positions: set[int]) -> set[int]:
        return set().union(*(positions & found for found in self.holders.values()))

    def estimates(self) -> Iterator[tuple[int, float]]:
        """Each match with its score if it stood alone, were short, and held its terms once.

        Best first; of equals, the newest. Most hold one term, and are not looked at until they are needed.
        """
        terms = sorted(self.holders, key=self.shares.__getitem__, reverse=True)
        several, seen = set(self.about), set[int]()
        for term in terms:
            several |= seen & self.holders[term]
            if term != terms[-1]:
                seen |= self.holders[term]
        scores = dict.fromkeys(several, 0.0)
        alone = defaultdict(list)
        for term in reversed(terms):
            share = self.shares[term]
            alone[share].append(self.holders[term])
            for position in several & self.holders[term]:
                scores[position] += share
        tiers = defaultdict(list)
        for position, score in scores.items():
            tiers[score * SUBJECT_NAMED if position in self.about else score].append(position)
        for score in sorted(tiers.keys() | alone.keys(), reverse=True):
            tier = [*tiers.get(score, ()), *(at for found in alone.get(score, ()) for at in found - several)]
            for position in sorted(tier, reverse=True):
                yield position, score


def most_fully_named(by_term: Sequence[set[int]]) -> set[int]:
    """Of the memories whose subjects hold each term, those that no other's subjects fit better.

    "Ada Novak" names neither Ada Rao nor Ivo Novak, but "Ada" alone names both Adas.
    """
    groups: dict[frozenset[int], set[int]] = {frozenset(): set().union(*by_term)}
    for term, positions in enumerate(by_term):
        if len(groups) > _MOST_NAMES:
            return set().union(*by_term)
        for terms, group in list(groups.items()) if positions else ():
            if shared := group & positions:
                groups[terms | {term}] = shared
                group -= shared
    named = [terms for terms, group in groups.items() if group]
    return set().union(*(groups[terms] for terms in named if not any(terms < other for other in named)))


@lru_cache(maxsize=4096)
def term_weight(count: int, length: int) -> float:
    """BM25's, which is 1 for one mention in a short text."""
    dilution = 1 - LENGTH_PENALTY + LENGTH_PENALTY * length / SHORT_TEXT if length > SHORT_TEXT else 1
    return count * (SATURATION + 1) / (count + SATURATION * dilution)


def rank(
    pool: Mapping[int, Candidate], matches: Matches, similarities: Mapping[int, float], limit: int
) -> list[Hit]:
    """Best first; of equals, the newest."""
    keywords, conversation = _weigh_terms(pool, matches)
    # Until a new memory is embedded, its keywords vouch for its meaning.
    meaning = {at: max(0.0, similarities.get(at, keywords[at])) for at in pool} if similarities else {}
    for lender in pool.values() if meaning and conversation else ():
        if lender.next in conversation:
            conversation[lender.next] += max(
                0.0, lender.to_next * meaning[lender.position] - meaning[lender.next]
            )

    scores = {at: keywords[at] + meaning.get(at, 0.0) + conversation.get(at, 0.0) for at in pool}
    boosts = {at: _boosts(each, matches) for at, each in pool.items() if each.feedback or at in matches.about}
    for at, factors in boosts.items():
        scores[at] *= math.prod(factors.values())
    # Rounded, so that the order of additions never breaks a tie.
    scores = {at: round(score * 1e6) / 1e6 for at, score in scores.items()}
    order, outdated = _corrections_first([pool[at] for at in best_first(scores)])

    def explain(at: int) -> Explanation:
        return Explanation(
            score=round(scores[at], 4),
            terms=[term for term, holders in matches.holders.items() if at in holders],
            keywords=round(keywords[at], 4),
            meaning=round(meaning[at], 4) if meaning else None,
            conversation=round(conversation.get(at, 0.0), 4),
            boosts=boosts.get(at, {}),
            outdated=at in outdated,
        )

    return [Hit(candidate, explain) for candidate in order[:limit]]


def best_first(scores: Mapping[int, float]) -> list[int]:
    return sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)


def _weigh_terms(
    pool: Mapping[int, Candidate], matches: Matches
) -> tuple[dict[int, float], dict[int, float]]:
    """What each candidate's own terms are worth, and what its conversation changes for each turn.

    A turn takes the larger of its own weight for a term and what it is lent, never the sum, so that
    neighbours cannot lift it above a memory that matches the whole query by itself.
    """
    positions = set(pool)
    turns = [each for each in pool.values() if each.thread is not None]
    keywords = dict.fromkeys(pool, 0.0)
    lent = dict.fromkeys(pool, 0.0)
    loans = {turn.position: turn.lends() for turn in turns if turn.next or turn.previous}
    topics: defaultdict[int | None, float] = defaultdict(float)
    for term, holders in matches.holders.items():
        share, spaced = matches.shares[term], f" {term} "
        own = {
            at: share * term_weight(pool[at].terms.count(spaced) or 1, pool[at].length)
            for at in positions & holders
        }
        for at, weight in own.items():
            keywords[at] += weight
        if not turns:
            continue
        held = own.copy()
        best: dict[int | None, float] = {}
        for at, weight in own.items():
            if weight > best.get(thread := pool[at].thread, 0.0):
                best[thread] = weight
            for borrower, part in loans.get(at, ()):
                if borrower in pool and (gain := part * weight - held.get(borrower, 0.0)) > 0:
                    held[borrower] = part * weight
                    lent[borrower] += gain
        for thread, weight in best.items():
            topics[thread] += weight
    conversation = {
        at: (lent[at] + CONVERSATION * (topics[thread] - keywords[at])) / (1 + CONVERSATION)
        for at, thread, *_ in turns
    }
    return keywords, conversation


def _boosts(candidate: Candidate, matches: Matches) -> dict[str, float]:
    boosts = {}
    if candidate.position in matches.about:
        boosts["subject"] = SUBJECT_NAMED
    if votes := candidate.feedback:
        boosts["feedback"] = round(1 + FEEDBACK_BOUND * votes / (abs(votes) + 2), 4)
    return boosts


def _corrections_first(ranked: Sequence[Candidate]) -> tuple[Sequence[Candidate], set[int]]:
    """The versions of one memory keep the places that they won, and take them newest first."""
    if not any(each.superseded for each in ranked):
        return ranked, set()
    versions: defaultdict[str, list[Candidate]] = defaultdict(list)
    for each in sorted(ranked, key=lambda each: (not each.superseded, each.position)):
        versions[each.line].append(each)
    outdated = {each.position for line in versions.values() for each in line[:-1] if each.superseded}
    return [versions[each.line].pop() for each in ranked], outdated
