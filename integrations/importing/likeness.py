"""Pairs the lines that have gone from a file with the new lines that reword them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from mnemolog.projections.search.analyzer import text_terms

# The share of their terms that two lines, and two passages, must have in common.
_OF_LINES, _OF_PASSAGES = 0.5, 0.45
# A term that more lines have than this does not propose any of them, which keeps the work linear.
_MOST_HOLDERS = 30


@dataclass(frozen=True)
class Wording:
    # What must be equal in two versions of a line.
    setting: Hashable
    text: str
    # Of a new line: its text less the headings, which it would share with unrelated lines.
    body: str | None = None
    # Of a new passage, only if no other has it.
    heading: str | None = None

    @cached_property
    def terms(self) -> list[str]:
        return text_terms(self.text)


def pair_up(gone: Sequence[Wording], new: Sequence[Wording], *, are_passages: bool) -> dict[int, int]:
    """For a new one's index, that of the one it rewords. Each must be the other's one best match."""
    same: defaultdict[tuple[Hashable, str], list[int]] = defaultdict(list)
    for at, old in reversed(list(enumerate(gone))):
        same[old.setting, old.text].append(at)
    pairs = {at: olds.pop() for at, each in enumerate(new) if (olds := same.get((each.setting, each.text)))}

    taken = set(pairs.values())
    holders: defaultdict[tuple[Hashable, str], list[int]] = defaultdict(list)
    for at, old in enumerate(gone):
        for term in set(old.terms) if at not in taken else ():
            holders[old.setting, term].append(at)
    scores = {}
    for at, each in enumerate(new):
        proposing = (holders.get((each.setting, term), ()) for term in set(each.terms) if at not in pairs)
        for other in {other for those in proposing if len(those) <= _MOST_HOLDERS for other in those}:
            score = _likeness(gone[other], each, are_passages)
            if score >= (_OF_PASSAGES if are_passages else _OF_LINES):
                scores[at, other] = score
    pairs |= _mutual_best(scores)
    return pairs | dict(_alone_under_a_heading(gone, new, pairs)) if are_passages else pairs


def _likeness(old: Wording, new: Wording, are_passages: bool) -> float:
    lead = len(text_terms(new.text.removesuffix(new.body))) if new.body else 0
    shares_lead = old.terms[:lead] == new.terms[:lead]
    before, after = (each.terms[lead if shares_lead else 0 :] for each in (old, new))
    if not (before and after):
        return 0
    # "Ana likes tea" and "Bo likes tea" are about different things.
    if not are_passages and before[0] not in after and after[0] not in before:
        return 0
    score = 2 * len(set(before) & set(after)) / (len(set(before)) + len(set(after)))
    return score + 0.1 * (are_passages and old.heading == new.heading)


def _mutual_best(scores: dict[tuple[int, int], float]) -> dict[int, int]:
    rivals: defaultdict[tuple[int, int], list[float]] = defaultdict(list)
    for pair, score in scores.items():
        for side in enumerate(pair):
            rivals[side].append(score)
    best = {side: max(all) for side, all in rivals.items() if all.count(max(all)) == 1}
    return dict(
        pair for pair, score in scores.items() if all(best.get(side) == score for side in enumerate(pair))
    )


def _alone_under_a_heading(
    gone: Sequence[Wording], new: Sequence[Wording], pairs: dict[int, int]
) -> Iterator[tuple[int, int]]:
    """A clause that was wholly rewritten is still that clause."""
    left: defaultdict[str | None, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, (wordings, paired) in enumerate(((new, set(pairs)), (gone, set(pairs.values())))):
        for at, each in enumerate(wordings):
            if at not in paired:
                left[each.heading][side].append(at)
    for heading, (news, olds) in left.items():
        if heading is not None and len(news) == len(olds) == 1:
            yield news[0], olds[0]
