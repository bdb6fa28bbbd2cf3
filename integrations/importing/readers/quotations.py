"""Finds the entries of a note that a line was copied from, though flattened, cut short or reworded."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from mnemolog.integrations.importing.readers.markdown import Entry
from mnemolog.projections.search.analyzer import text_terms

# A term in more entries than this tells little, and a copy is of a few lines.
_MOST_UNDER_A_TERM, _MOST_HINTED = 32, 200
# The share of the shorter text's terms that the other must have: on the hinted lines, and elsewhere.
_NEAR, _FAR = 0.5, 0.7


class Quotable:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._terms = [frozenset(text_terms(entry.body)) for entry in entries]
        self._under: defaultdict[str, list[int]] = defaultdict(list)
        for at, terms in enumerate(self._terms):
            for term in terms:
                self._under[term].append(at)

    def quoted_by(self, copy: str, first_line: int, last_line: int) -> list[Entry]:
        """Those that it holds in full, and those on these lines that resemble it, or else the likest."""
        terms = frozenset(text_terms(copy))
        start = bisect_left(self._entries, first_line, key=lambda entry: entry.last_line)
        ahead = range(start, min(start + _MOST_HINTED, len(self._entries)))
        hinted = {at for at in ahead if self._entries[at].first_line <= last_line}
        others = {at for term in terms for at in self._under.get(term, ())[:_MOST_UNDER_A_TERM]}
        share = {
            at: len(terms & self._terms[at]) / (min(len(terms), len(self._terms[at])) or 1)
            for at in hinted | others
        }
        found = {at for at in others if len(self._terms[at]) > 1 and self._terms[at] <= terms}
        # Once the lines have moved, what is now in their place may be alike by chance.
        if not found or found & hinted:
            found |= {at for at in hinted if share[at] >= _NEAR}
        if not found and others and share[likest := max(sorted(others), key=share.__getitem__)] >= _FAR:
            found = {likest}
        return [self._entries[at] for at in sorted(found)[:_MOST_HINTED]]
