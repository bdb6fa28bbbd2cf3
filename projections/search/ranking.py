"""Scores candidates. No SQL here, so both back ends rank alike.

score = (share of the query's words + cosine similarity + what the conversation lends) x boosts
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mnemolog.projections.search.results import Explanation

# BM25's k1 and b. Length counts only past a short paragraph: below that, longer is not vaguer.
SATURATION, LENGTH_PENALTY, SHORT_TEXT = 0.5, 0.75, 50
# The share of a match that a turn lends to the next, to the next if it asks, and to others within two.
TO_NEXT, TO_ANSWER, TO_NEARBY = 0.5, 0.8, 0.3
# The weight of the best match anywhere in a turn's conversation.
CONVERSATION = 0.3
SUBJECT_NAMED, DATE_NAMED, ONLY_ASKS = 1.5, 2.0, 0.8
# Votes move a score by less than this share, and by half of it at two net votes.
FEEDBACK_BOUND = 0.2


class Candidate(NamedTuple):
    position: int
    line: str
    superseded: bool
    feedback: int
    thread: int | None
    asks: bool
    length: int
    subjects: str
    terms: str
    # Positions of the turns around it. Known only for the best matches, which alone lend.
    next: int | None = None
    after_next: int | None = None
    previous: int | None = None
    before_previous: int | None = None

    def lends(self) -> Iterator[tuple[int, float]]:
        if self.next:
            yield self.next, TO_ANSWER if self.asks else TO_NEXT
        for position in (self.after_next, self.previous, self.before_previous):
            if position:
                yield position, TO_NEARBY


@dataclass(slots=True)
class Hit:
    candidate: Candidate
    # The BM25 weight of each term that it holds, and of each that it holds or is lent.
    own: dict[str, float] = field(default_factory=dict)
    held: dict[str, float] = field(default_factory=dict)
    keywords: float = 0.0
    meaning: float | None = None
    conversation: float = 0.0
    boosts: dict[str, float] = field(default_factory=dict)
    score: float = 0.0
    outdated: bool = False

    def explain(self) -> Explanation:
        return Explanation(
            score=round(self.score, 4),
            terms=list(self.own),
            keywords=round(self.keywords, 4),
            meaning=None if self.meaning is None else round(self.meaning, 4),
            conversation=round(self.conversation, 4),
            boosts=self.boosts,
            outdated=self.outdated,
        )


class Matches:
    """Which positions hold each term of a query, and which were observed on a day that it names."""

    def __init__(self, holders: Mapping[str, set[int]], dated: set[int], documents: int) -> None:
        self.holders, self.dated = holders, dated
        rarity = {
            term: math.log(1 + (max(documents - len(found), 0) + 0.5) / (len(found) + 0.5))
            for term, found in holders.items()
        }
        total = sum(rarity.values())
        self.shares = {term: value / total for term, value in rarity.items()}

    def estimates(self) -> dict[int, float]:
        """Each match's score as if it were short and held its terms once."""
        commonest, *others = sorted(self.holders, key=self.shares.__getitem__)
        estimates = dict.fromkeys(self.holders[commonest], self.shares[commonest])
        for term in others:
            share = self.shares[term]
            for position in self.holders[term]:
                estimates[position] = estimates.get(position, 0.0) + share
        for position in self.dated & estimates.keys():
            estimates[position] *= DATE_NAMED
        return estimates

    def names(self, candidate: Candidate) -> set[str]:
        """The terms of its subjects that the query has."""
        return self.holders.keys() & candidate.subjects.split()


def term_weight(count: int, length: int) -> float:
    """BM25's, which is 1 for one mention in a short text."""
    dilution = 1 - LENGTH_PENALTY + LENGTH_PENALTY * max(1, length / SHORT_TEXT)
    return count * (SATURATION + 1) / (count + SATURATION * dilution)


def rank(candidates: Collection[Candidate], matches: Matches, similarities: Mapping[int, float]) -> list[Hit]:
    """Best first; of equals, the newest."""
    hits = {candidate.position: Hit(candidate) for candidate in candidates}
    _weigh_terms(hits, matches)
    lent_meaning = _lend(hits, similarities)
    topics = _topics(hits.values())
    for position, hit in hits.items():
        hit.keywords = sum(hit.own.values())
        hit.meaning = similarities.get(position)
        # Until a new memory is embedded, its keywords vouch for its meaning.
        meaning = max(0.0, hit.meaning) if hit.meaning is not None else hit.keywords if similarities else 0.0
        if (thread := hit.candidate.thread) is not None:
            in_context = (sum(hit.held.values()) + CONVERSATION * topics[thread]) / (1 + CONVERSATION)
            hit.conversation = in_context - hit.keywords + max(0.0, lent_meaning.get(position, 0.0) - meaning)
        hit.boosts = _boosts(hit.candidate, matches)
        hit.score = (hit.keywords + meaning + hit.conversation) * math.prod(hit.boosts.values())
    # Rounded, so that the order of additions never breaks a tie.
    ranked = sorted(
        hits.values(), key=lambda hit: (round(hit.score, 6), hit.candidate.position), reverse=True
    )
    return _corrections_first(ranked)


def _weigh_terms(hits: Mapping[int, Hit], matches: Matches) -> None:
    positions = set(hits)
    for term, holders in matches.holders.items():
        share, spaced = matches.shares[term], f" {term} "
        for position in positions & holders:
            hit = hits[position]
            count = f" {hit.candidate.terms}".count(spaced)
            hit.own[term] = hit.held[term] = share * term_weight(count, hit.candidate.length)


def _lend(hits: Mapping[int, Hit], similarities: Mapping[int, float]) -> dict[int, float]:
    """A term is lent, never added: no turn gains by one that it holds, or outdoes a full match."""
    lent_meaning = {}
    for lender in hits.values():
        for position, share in lender.candidate.lends():
            if (borrower := hits.get(position)) is None:
                continue
            for term, weight in lender.own.items():
                if share * weight > borrower.held.get(term, 0.0):
                    borrower.held[term] = share * weight
            if position == lender.candidate.next:
                lent_meaning[position] = share * similarities.get(lender.candidate.position, 0.0)
    return lent_meaning


def _topics(hits: Collection[Hit]) -> dict[int, float]:
    """How much of the query each conversation covers."""
    best: defaultdict[int, dict[str, float]] = defaultdict(dict)
    for hit in hits:
        if hit.candidate.thread is not None:
            weights = best[hit.candidate.thread]
            for term, weight in hit.own.items():
                if weight > weights.get(term, 0.0):
                    weights[term] = weight
    return {thread: sum(weights.values()) for thread, weights in best.items()}


def _boosts(candidate: Candidate, matches: Matches) -> dict[str, float]:
    boosts = {}
    if candidate.subjects and matches.names(candidate):
        boosts["subject"] = SUBJECT_NAMED
    if candidate.position in matches.dated:
        boosts["date"] = DATE_NAMED
    if candidate.asks and candidate.thread is not None:
        boosts["question"] = ONLY_ASKS
    if votes := candidate.feedback:
        boosts["feedback"] = round(1 + FEEDBACK_BOUND * votes / (abs(votes) + 2), 4)
    return boosts


def _corrections_first(ranked: list[Hit]) -> list[Hit]:
    """The versions of one memory keep the places that they won, and take them newest first."""
    if not any(hit.candidate.superseded for hit in ranked):
        return ranked
    versions: defaultdict[str, list[Hit]] = defaultdict(list)
    for hit in sorted(ranked, key=lambda hit: (not hit.candidate.superseded, hit.candidate.position)):
        versions[hit.candidate.line].append(hit)
    for line in versions.values():
        for hit in line[:-1]:
            hit.outdated = hit.candidate.superseded
    return [versions[hit.candidate.line].pop() for hit in ranked]
