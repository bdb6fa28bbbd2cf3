"""Runs the rules over a note's candidates, and decides among the conflicts that they find."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cachetools import LRUCache, cached

from mnemolog.events.errors import Unavailable
from mnemolog.processors.inference.changes.conflicts import Conflict, Pair
from mnemolog.processors.inference.changes.meaning import Meaning
from mnemolog.processors.inference.changes.preferring import other_preference
from mnemolog.processors.inference.changes.reading import MOST_CHARACTERS, Reading, read
from mnemolog.processors.inference.changes.replacing import other_value
from mnemolog.processors.inference.changes.restating import restatement
from mnemolog.processors.inference.changes.reversing import opposite_stance
from mnemolog.processors.inference.changes.rewording import other_ending
from mnemolog.processors.inference.judging import Note, Verdict
from mnemolog.projections.search.analyzer import text_terms
from mnemolog.projections.search.embedders import Embedder

_RULES = (other_ending, other_value, opposite_stance)
_CHARACTERS_KEPT = 300_000
# A conflict is dropped when the same statement has one whose odds are this many times better.
_OUTDONE_BY = 2.0
# These hold more than one fact, or somebody's very words.
_ONLY_MARKED = ("summary", "source")

# An earlier note's place among the candidates, and its conflict with the new note.
Found = tuple[int, Conflict]


class RuleJudge:
    def __init__(self, embedder: Embedder | None) -> None:
        kept: LRUCache[object, Reading] = LRUCache(_CHARACTERS_KEPT, lambda each: len(each.text) + 20)
        self._read = cached(kept, lock=threading.Lock())(read)
        self._meaning = Meaning.of(embedder)

    def outdated(self, new: Note, earlier: Sequence[Note]) -> list[Verdict]:
        try:
            return _verdicts(new, earlier, self.pairs(new, earlier))
        except Unavailable:
            return _verdicts(new, earlier, [replace(pair, meaning=None) for pair in self.pairs(new, earlier)])

    def pairs(self, new: Note, earlier: Sequence[Note]) -> list[Pair]:
        reading, *readings = (self._read(note.text[:MOST_CHARACTERS]) for note in (new, *earlier))
        counts = Counter(term for each in readings for term in each.terms & reading.terms)
        given = frozenset(text_terms(" ".join([new.scope, *new.subjects]).replace("/", " ")))
        return [Pair(reading, old, given, counts, self._meaning) for old in readings]


def _verdicts(new: Note, earlier: Sequence[Note], pairs: list[Pair]) -> list[Verdict]:
    by_statement: dict[int, list[Found]] = defaultdict(list)
    for place, pair in enumerate(pairs):
        if pair.old.text != pair.new.text:
            for conflict in (conflict for rule in _RULES for conflict in rule(pair)):
                by_statement[id(conflict.new)].append((place, conflict))
    kept = [found for rivals in by_statement.values() for found in _closest(rivals)]
    if not kept:
        fallbacks = [(place, each) for place, pair in enumerate(pairs) for each in other_preference(pair)]
        kept = sorted(fallbacks, key=_strength)[-1:]
    verdicts: dict[int, Verdict] = {}
    for place, conflict in sorted([*kept, *_restatements(kept, earlier, pairs)], key=_strength):
        says_no_more = pairs[place].old.clause_count == 1 and earlier[place].kind not in _ONLY_MARKED
        is_sure = conflict.is_sure and says_no_more and new.kind != "summary"
        verdicts[place] = Verdict(earlier[place].id, round(conflict.confidence, 2), conflict.rule, is_sure)
    return [verdicts[place] for place in sorted(verdicts)]


def _strength(found: Found) -> tuple[bool, float]:
    return found[1].is_sure, found[1].confidence


def _closest(rivals: list[Found]) -> Iterator[Found]:
    """One statement changes one attribute of one thing, though several notes may have given it."""
    _, best = max(rivals, key=lambda found: (found[1].confidence, found[0]))
    for place, conflict in rivals:
        is_same_thing = conflict.old.names == best.old.names
        is_same_attribute = any(
            a.is_telling and b.is_telling and a.rivals(b)
            for a in best.old_values
            for b in conflict.old_values
        )
        if _odds(conflict) * _OUTDONE_BY >= _odds(best) or (is_same_thing and is_same_attribute):
            yield place, conflict


def _odds(conflict: Conflict) -> float:
    return conflict.confidence / (1.001 - conflict.confidence)


def _restatements(kept: list[Found], earlier: Sequence[Note], pairs: list[Pair]) -> Iterator[Found]:
    distinct = {conflict.old_values: conflict for _, conflict in kept if conflict.old_values}
    # The note that first gave a value may be gone, but a note that says what it replaces needs none.
    for new in pairs[0].new.statements if pairs else ():
        given_up = tuple(value for value in new.former_values if value.is_telling or len(value.parts) > 1)
        if given_up and new.values and "change" in new.roles:
            distinct.setdefault(given_up, Conflict("restatement", new, new, 0.8, given_up))
    for conflict in distinct.values():
        for place, pair in enumerate(pairs):
            if old := restatement(pair, conflict, earlier[place].kind == "summary"):
                yield place, Conflict("restatement", conflict.new, old, 0.9 * conflict.confidence)
