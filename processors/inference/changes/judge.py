"""Runs the rules over a note's candidates, and keeps the closest conflicts."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from cachetools import LRUCache, cached

from mnemolog.processors.inference.changes.conflicts import Conflict, Pair
from mnemolog.processors.inference.changes.reading import MOST_CHARACTERS, Reading, read
from mnemolog.processors.inference.changes.replacing import other_value
from mnemolog.processors.inference.changes.reversing import opposite_stance
from mnemolog.processors.inference.changes.rewording import same_words
from mnemolog.processors.inference.judging import Note, Verdict
from mnemolog.projections.search.embedders import Embedder

_RULES = (same_words, other_value, opposite_stance)
_CHARACTERS_KEPT = 500_000
_MARGIN = 0.1


class RuleJudge:
    def __init__(self, embedder: Embedder | None) -> None:
        kept: LRUCache[object, Reading] = LRUCache(_CHARACTERS_KEPT, lambda each: len(each.text) + 20)
        self._read = cached(kept, lock=threading.Lock())(read)

    def outdated(self, new: Note, earlier: Sequence[Note]) -> list[Verdict]:
        reading = self._read(new.text[:MOST_CHARACTERS])
        readings = [self._read(note.text[:MOST_CHARACTERS]) for note in earlier]
        counts = Counter(term for each in readings for term in each.terms & reading.terms)

        def weight(terms: Iterable[str]) -> float:
            return math.fsum(1 / math.sqrt(counts[term] or 1) for term in terms)

        found: dict[object, list[tuple[int, Conflict]]] = defaultdict(list)
        for place, old in enumerate(readings):
            for rule in _RULES:
                for conflict in rule(Pair(reading, old, weight)):
                    found[conflict.statement].append((place, conflict))
        verdicts: dict[int, Verdict] = {}
        for conflicts in found.values():
            best = max(conflict.closeness for _, conflict in conflicts)
            kept = [(p, c) for p, c in conflicts if c.closeness >= best - _MARGIN and not c.is_agreement]
            stale = [value for _, conflict in kept for value in conflict.old_values]
            kept += [
                (p, c) for p, c in conflicts if any(a.agrees_with(b) for a in c.old_values for b in stale)
            ]
            for place, conflict in kept:
                note = earlier[place]
                is_sure = conflict.is_sure and len(readings[place].statements) == 1
                is_sure = is_sure and note.kind not in ("summary", "source")
                verdicts[place] = Verdict(note.id, round(conflict.closeness, 2), conflict.rule, is_sure)
        return [verdicts[place] for place in sorted(verdicts)]
