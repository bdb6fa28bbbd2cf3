"""What speaks for and against each served note being a source of one sentence."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from mnemolog.processors.inference.judging import Note
from mnemolog.processors.inference.sources.contrast import says_otherwise
from mnemolog.processors.inference.sources.wording import Wording
from mnemolog.projections.search.analyzer import text_terms

_CANDIDATES = 24
# A label that opens fewer notes than this may be a field's name, as in "Phone: 555-0142".
_TURNS_OF_A_SPEAKER = 3
_OTHER_WORDS_BESIDE_ONE = 1
_WHOEVER = frozenset(text_terms("user customer client"))


class Signs(NamedTuple):
    """Of one served note. Its gain is the terms that it shares and no source already chosen has.

    A term weighs more when few of the served notes have it.
    """

    constant: float
    share_of_sentence: float
    words_gained: float
    values_gained: float
    behind_best_gain: float
    share_of_it_repeated: float
    # The share of the sentence that any served note has.
    sentence_is_known: float
    is_further_source: float
    is_fact: float
    share_of_fact_repeated: float
    other_subject: float
    further_values: float
    further_share: float
    further_on_topic: float
    sentence_values: float
    gains_number: float
    length: float
    # These three are zero without an embedder.
    is_compared: float
    similarity: float
    behind_best_similarity: float


class Evidence:
    def __init__(self, note: Note, served: Sequence[Note]) -> None:
        self.served = [Wording(other.text) for other in served]
        self._holders: dict[str, list[int]] = {}
        for index, other in enumerate(self.served):
            for term in other.terms:
                self._holders.setdefault(term, []).append(index)
        self._stated = frozenset(text_terms(note.text))
        turns = Counter(other.speaker for other in self.served if other.speaker)
        speakers = {speaker for speaker, count in turns.items() if count >= _TURNS_OF_A_SPEAKER}
        named = speakers & self._stated
        self._about = _WHOEVER.union(named, text_terms(" ".join([*note.subjects, note.scope])))
        openings = Counter(term for other in self.served if other.is_fact for term in other.opening)
        self._topics = {term for term, count in openings.items() if count > 1}
        subjects = set(note.subjects)
        self._is_about_others = [
            subjects.isdisjoint(other.subjects)
            if subjects and other.subjects
            else bool(named) and wording.speaker in speakers and wording.speaker not in named
            for other, wording in zip(served, self.served, strict=True)
        ]
        self._weights: dict[int, float] = {}

    def candidates(self, sentence: Wording) -> list[int]:
        """Those that share the most with it, best first. Of equals, the later comes first."""
        shared: defaultdict[int, float] = defaultdict(float)
        for term in sorted(sentence.terms - self._about):
            weight = self._weight([term])
            for index in self._holders.get(term, ()):
                shared[index] += weight
        best = sorted(shared, key=lambda index: (-shared[index], -index))[:_CANDIDATES]
        new = {term for term in sentence.terms - self._about if term not in self._holders}
        facts = [self.served[index] for index in best if self.served[index].is_fact]
        replaced = {term for fact in facts for term in fact.former & fact.values} - self._stated
        return [
            index
            for index in best
            if self._gain(sentence, index, frozenset())
            and replaced.isdisjoint(self.served[index].values - self.served[index].former)
            and not says_otherwise(
                sentence, self.served[index], stated=self._stated, new=new, about=self._about
            )
        ]

    def signs(
        self, sentence: Wording, indexes: Iterable[int], explained: Set[str], similar: Mapping[int, float]
    ) -> dict[int, Signs]:
        gains = {index: gain for index in indexes if (gain := self._gain(sentence, index, explained))}
        if not gains:
            return {}
        said = sentence.terms - self._about
        whole, best = self._weight(said), max(map(self._weight, gains.values()))
        known = self._weight(term for term in said if term in self._holders) / whole
        closest = max(similar.values(), default=0)
        found = {}
        for index, gain in gains.items():
            other, similarity = self.served[index], similar.get(index, 0)
            values = gain & sentence.values | gain & other.values
            repeated = min(1, self._weight(gain - other.opening) / (self._weight_of(index) or 1))
            found[index] = Signs(
                constant=1,
                share_of_sentence=self._weight(gain) / whole,
                words_gained=math.log1p(self._weight(gain - values)),
                values_gained=math.log1p(self._weight(values)),
                behind_best_gain=1 - self._weight(gain) / best,
                share_of_it_repeated=repeated,
                sentence_is_known=known,
                is_further_source=bool(explained),
                is_fact=other.is_fact,
                share_of_fact_repeated=other.is_fact * repeated,
                other_subject=self._is_about_others[index],
                further_values=bool(explained) * math.log1p(self._weight(values)),
                further_share=bool(explained) * self._weight(gain) / whole,
                further_on_topic=self._weight(other.terms & explained - self._about) / whole,
                sentence_values=len(sentence.values - self._about) / len(sentence.terms),
                gains_number=any(term.isdigit() for term in gain),
                length=math.log(len(other.terms)),
                is_compared=index in similar,
                similarity=similarity,
                behind_best_similarity=closest - similarity if index in similar else 0,
            )
        return found

    def _gain(self, sentence: Wording, index: int, explained: Set[str]) -> frozenset[str]:
        """Naming the same person or thing is not drawing on what was said of them."""
        other = self.served[index]
        gain = (sentence.terms & other.terms) - explained - self._about - (sentence.opening & other.opening)
        if not sentence.former:
            gain -= other.former
        names = (
            other.opening | self._topics & other.terms
        ) & sentence.values | sentence.opening & other.values
        # One plain word in common is chance, unless the statement has little else.
        if (
            len(gain) == 1
            and other.is_one_sentence
            and gain.isdisjoint(other.values)
            and gain.isdisjoint(sentence.values)
        ):
            its_own = len(other.terms) - len(other.terms & (self._about | other.opening | sentence.terms))
            return gain if its_own <= _OTHER_WORDS_BESIDE_ONE else frozenset()
        return gain if gain - names else frozenset()

    def _weight_of(self, index: int) -> float:
        if index not in self._weights:
            other = self.served[index]
            self._weights[index] = self._weight(other.terms - self._about - other.opening - other.former)
        return self._weights[index]

    def _weight(self, terms: Iterable[str]) -> float:
        return math.fsum(1 / math.sqrt(len(self._holders.get(term, ())) or 1) for term in terms)
