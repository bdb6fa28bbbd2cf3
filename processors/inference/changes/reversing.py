"""The rule for a note that ends, denies or turns against what another was for."""

from collections.abc import Iterator

from mnemolog.processors.inference.changes.conflicts import Conflict, Pair


def opposite_stance(pair: Pair) -> Iterator[Conflict]:
    for new in pair.new.stances:
        for old in pair.old.stances:
            if new.is_for == old.is_for or new.terms.isdisjoint(old.terms):
                continue
            if pair.are_about_different_things(new.statement, old.statement):
                continue
            of_new, of_old = pair.share(new.terms, old.terms), pair.share(old.terms, new.terms)
            if new.is_turn or (new.is_taste and old.is_taste):
                holds = of_new >= 0.5
            else:
                holds = min(of_new, of_old) >= 0.7
            if holds:
                yield Conflict("opposite", new.statement, (2 * of_new + of_old) / 3)
