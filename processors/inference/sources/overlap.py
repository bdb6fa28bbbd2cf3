"""Which of a sentence's terms each served note could have supplied."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from mnemolog.processors.inference.judging import Note
from mnemolog.processors.inference.sources.contrast import says_otherwise
from mnemolog.processors.inference.sources.wording import Wording, sentences
from mnemolog.projections.search.analyzer import text_terms

_CANDIDATES = 24
# A label that opens fewer notes than this may be a field's name, as in "Phone: 555-0142".
_TURNS_OF_A_SPEAKER = 3
_CLAUSES_OF_A_SUMMARY = 3
_WHOEVER = frozenset(text_terms("user customer client"))


class Served:
    """What a note's writer was served, each known by its index."""

    def __init__(self, note: Note, served: Sequence[Note]) -> None:
        self._note, self._notes = note, served
        self.wordings = [Wording(other.text) for other in served]
        self._holders: dict[str, list[int]] = {}
        for index, other in enumerate(self.wordings):
            for term in other.terms:
                self._holders.setdefault(term, []).append(index)
        self._stated = frozenset(text_terms(note.text))
        self._speakers = _recurring((each.speaker for each in self.wordings), _TURNS_OF_A_SPEAKER) - {""}
        self._named_speakers = self._speakers & self._stated
        self._topics = _recurring(
            (term for each in self.wordings if each.is_fact for term in each.opening), 2
        )
        # Whom the note is about, which is no sign of a source.
        self.about = _WHOEVER.union(self._named_speakers, text_terms(" ".join([*note.subjects, note.scope])))
        clauses = sum(len(sentence.clauses) for sentence in sentences(note.text))
        self._is_summarising = note.kind == "summary" or clauses >= _CLAUSES_OF_A_SUMMARY
        self._summaries: dict[int, bool] = {}
        self._own_weights: dict[int, float] = {}

    def overlaps(self, sentence: Wording) -> dict[int, frozenset[str]]:
        """For those that share the most with it and agree with it: best first, then latest first."""
        nearest = self._nearest(sentence)
        new = self.unknown(sentence)
        facts = [self.wordings[index] for index in nearest if self.wordings[index].is_fact]
        replaced = {term for fact in facts for term in fact.former & fact.values} - self._stated
        found: dict[int, frozenset[str]] = {}
        frame: frozenset[str] = frozenset()
        for index in nearest:
            other = self.wordings[index]
            if says_otherwise(
                sentence,
                other,
                stated=self._stated,
                new=new,
                about=self.about,
                in_summary=self._is_summarising,
            ):
                # What it shares with the note that it rewrites counts only for one that it repeats whole.
                if index == nearest[0] and len(sentence.terms - other.terms) < len(sentence.terms) / 2:
                    frame = other.terms
            elif not (replaced & other.values) - other.former:
                shared = (sentence.terms & other.terms) - self.about - (sentence.opening & other.opening)
                if len(shared) < len(other.terms) - len(other.opening):
                    shared -= frame
                if self._is_summary(index):
                    shared = self._only_in_summaries(shared, sentence)
                found[index] = shared if sentence.former else shared - other.former
        return found

    def is_retold(self, index: int, gain: frozenset[str]) -> bool:
        """Whether the note is a summary that has all that this fact tells."""
        told = self._told_by(index) if self._is_summarising else frozenset()
        return bool(told & gain) and told <= self._stated

    def are_only_names(self, terms: frozenset[str], sentence: Wording, other: Wording) -> bool:
        """Naming the same person or thing is not drawing on what was said of them."""
        return all(
            (term in sentence.values and (term in other.opening or term in self._topics))
            or (term in sentence.opening and term in other.values)
            for term in terms
        )

    def is_about_others(self, index: int) -> bool:
        ours, theirs = self._note.subjects, self._notes[index].subjects
        if ours and theirs:
            return set(ours).isdisjoint(theirs)
        return bool(self._named_speakers) and self.wordings[index].speaker in self._speakers - self.about

    def unknown(self, sentence: Wording) -> set[str]:
        """Its terms that nothing served has."""
        return {term for term in sentence.terms - self.about if term not in self._holders}

    def weight(self, terms: Iterable[str]) -> float:
        """A term weighs more when few of the served notes have it."""
        return math.fsum(1 / math.sqrt(len(self._holders.get(term, ())) or 1) for term in terms)

    def own_weight(self, index: int) -> float:
        if index not in self._own_weights:
            other = self.wordings[index]
            self._own_weights[index] = self.weight(other.terms - self.about - other.opening - other.former)
        return self._own_weights[index]

    def _nearest(self, sentence: Wording) -> list[int]:
        shared: defaultdict[int, float] = defaultdict(float)
        for term in sorted(sentence.terms - self.about):
            weight = self.weight([term])
            for index in self._holders.get(term, ()):
                shared[index] += weight
        return sorted(shared, key=lambda index: (-shared[index], -index))[:_CANDIDATES]

    def _is_summary(self, index: int) -> bool:
        """By its kind, or because half its clauses retell facts that were served with it."""
        if index not in self._summaries:
            other, kind = self.wordings[index], self._notes[index].kind
            clauses = sum(len(sentence.clauses) for sentence in sentences(other.text))
            may_be = kind not in ("source", "summary") and clauses >= _CLAUSES_OF_A_SUMMARY
            retold: list[frozenset[str]] = []
            for each in self._nearest(other) if may_be else ():
                told = self._told_by(each)
                if each != index and told and told <= other.terms and all(map(told.isdisjoint, retold)):
                    retold.append(told)
            is_largely_retold = len(retold) > 1 and 4 * sum(map(len, retold)) >= len(other.terms - self.about)
            self._summaries[index] = kind == "summary" or (is_largely_retold and len(retold) >= clauses / 2)
        return self._summaries[index]

    def _only_in_summaries(self, shared: frozenset[str], sentence: Wording) -> frozenset[str]:
        """A summary may be stale in part, so what it retells is credited to the notes that first said it."""
        own = frozenset(term for term in shared if all(map(self._is_summary, self._holders[term])))
        is_most_of_it = 2 * len(own) > len(sentence.terms - self.about) + 1
        return own if is_most_of_it or own & sentence.values else frozenset()

    def _told_by(self, index: int) -> frozenset[str]:
        """A fact's names and numbers, or else its point. Empty for any other note."""
        other, topics = self.wordings[index], self._topics | self.about
        if not other.is_fact:
            return frozenset()
        point = other.point - topics
        # In "Dana handles the account for Ben", the topic comes last.
        if other.opening and other.opening.isdisjoint(topics) and other.values & topics:
            return point & other.values | other.opening
        return point & other.values or point


def _recurring(terms: Iterable[str], times: int) -> set[str]:
    return {term for term, count in Counter(terms).items() if count >= times}
