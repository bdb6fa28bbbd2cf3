"""Runs the rules over a note's candidates, and decides among the conflicts that they find."""

import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from cachetools import LRUCache, cached

from mnemolog.events.errors import Unavailable
from mnemolog.processors.inference.changes.choosing import Found, closest
from mnemolog.processors.inference.changes.conflicts import Conflict, Pair
from mnemolog.processors.inference.changes.meaning import Meaning
from mnemolog.processors.inference.changes.preferring import other_preference
from mnemolog.processors.inference.changes.reading import MOST_CHARACTERS, Reading, read
from mnemolog.processors.inference.changes.replacing import likeliest_change, other_value
from mnemolog.processors.inference.changes.restating import departed, given_up, restatement
from mnemolog.processors.inference.changes.reversing import opposite_stance
from mnemolog.processors.inference.changes.rewording import other_ending
from mnemolog.processors.inference.judging import Note, Verdict
from mnemolog.projections.search.analyzer import text_terms
from mnemolog.projections.search.embedders import Embedder

_RULES = (other_ending, other_value, opposite_stance, departed)
_LAST_RESORTS = (other_preference, likeliest_change)
_CHARACTERS_KEPT = 300_000
_MOST_VALUES_TRACED = 20
# Looking for a model that is not there can take seconds.
_SECONDS_BETWEEN_TRIES = 300
# These hold more than one fact, or somebody's very words.
_ONLY_MARKED = ("summary", "source")


class RuleJudge:
    def __init__(self, embedder: Embedder | None) -> None:
        kept: LRUCache[object, Reading] = LRUCache(_CHARACTERS_KEPT, lambda each: len(each.text) + 20)
        self._read = cached(kept, lock=threading.Lock())(read)
        self._meaning = Meaning.of(embedder)
        self._model_failed_at = -math.inf

    def outdated(self, new: Note, earlier: Sequence[Note]) -> list[Verdict]:
        if not earlier:
            return []
        pairs = self.pairs(new, earlier)
        try:
            found = _conflicts(pairs)
        except Unavailable:
            self._model_failed_at = time.monotonic()
            found = _conflicts([replace(pair, meaning=None) for pair in pairs])
        if new.kind == "summary":
            found = [each for each in found if not _is_hearsay(each[1], pairs)]
        verdicts: dict[int, Verdict] = {}
        for place, conflict in sorted([*found, *_restatements(found, earlier, pairs)], key=_strength):
            old = earlier[place]
            is_one_fact = pairs[place].old.clause_count == 1 and old.kind not in _ONLY_MARKED
            was_read_whole = max(len(old.text), len(new.text)) <= MOST_CHARACTERS
            is_sure = conflict.is_sure and is_one_fact and was_read_whole and new.kind != "summary"
            verdicts[place] = Verdict(old.id, round(conflict.confidence, 2), conflict.rule, is_sure)
        return [verdicts[place] for place in sorted(verdicts)]

    def pairs(self, new: Note, earlier: Sequence[Note]) -> list[Pair]:
        notes = (new, *earlier)
        reading, *readings = (
            self._read(each.text[:MOST_CHARACTERS], each.kind == "source") for each in notes
        )
        counts = Counter(term for each in readings for term in each.terms & reading.terms)
        given = frozenset(text_terms(" ".join([new.scope, *new.subjects])))
        is_resting = time.monotonic() - self._model_failed_at < _SECONDS_BETWEEN_TRIES
        return [Pair(reading, old, given, counts, None if is_resting else self._meaning) for old in readings]


def _conflicts(pairs: list[Pair]) -> list[Found]:
    others = [(place, pair) for place, pair in enumerate(pairs) if pair.old.text != pair.new.text]
    by_statement: dict[int, list[Found]] = defaultdict(list)
    for place, pair in others:
        for conflict in (conflict for rule in _RULES for conflict in rule(pair)):
            by_statement[id(conflict.new)].append((place, conflict))
    if by_statement:
        return [found for rivals in by_statement.values() for found in closest(rivals)]
    guesses = [
        (place, conflict) for place, pair in others for rule in _LAST_RESORTS for conflict in rule(pair)
    ]
    return sorted(guesses, key=_strength)[-1:]


def _is_hearsay(conflict: Conflict, pairs: list[Pair]) -> bool:
    """A summary that gives a value which an earlier note gave may have been made from that note."""
    values = [new for new in conflict.new.values if any(map(new.rivals, conflict.old_values))]
    stated = (old for pair in pairs for statement in pair.old.statements for old in statement.values)
    return any(new.agrees_with(old) for old in stated for new in values)


def _restatements(found: list[Found], earlier: Sequence[Note], pairs: list[Pair]) -> Iterator[Found]:
    conflicts = [*given_up(pairs[0].new), *(conflict for _, conflict in found)]
    distinct = {conflict.old_values: conflict for conflict in conflicts if conflict.old_values}
    for conflict in islice(distinct.values(), _MOST_VALUES_TRACED):
        for place, pair in enumerate(pairs):
            if old := restatement(pair, conflict, earlier[place].kind == "summary"):
                yield place, Conflict("restatement", conflict.new, old, 0.9 * conflict.confidence)


def _strength(found: Found) -> tuple[bool, float]:
    return found[1].is_sure, found[1].confidence
