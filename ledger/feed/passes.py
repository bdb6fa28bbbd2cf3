"""How far an id reaches when a consumer acknowledges it.

An erasure can gain a pass at any moment, even between a consumer's catching up and its acknowledgement. So
an id never comes to cover more of what the consumer may have copied: such a pass has an id of its own.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from mnemolog.events.ids import ACTOR, is_a
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.queries import history
from mnemolog.projections.rows import ErasureRow


def covered_by(snapshot: Snapshot, id: str) -> int | None:
    """The position that an erasure's id stands for, or a later pass's. None if nothing has been applied."""
    if (first := _first_part(snapshot, id) or snapshot.state.erasures.get(id)) is None:
        return None
    return _reach(history.erasures_after(snapshot.connection, snapshot.generation, first.position - 1), 0)


def waiting_after(snapshot: Snapshot, position: int) -> Iterator[str]:
    """Oldest first: each erasure's id, and then those of the passes that it does not cover."""
    parts = history.erasures_after(snapshot.connection, snapshot.generation, position)
    covered: dict[str, int] = {}
    for index, part in enumerate(parts):
        if not part.events or part.position <= covered.get(part.erasure, 0):
            continue
        if part.erasure not in covered:
            yield part.erasure
        if part.id != part.erasure and (first := _first_part(snapshot, part.erasure)) and first.id != part.id:
            yield part.id
        covered[part.erasure] = _reach(parts, index)


def _first_part(snapshot: Snapshot, erasure: str) -> ErasureRow | None:
    """A consumer first hears of an erasure when it takes something."""
    parts = history.parts_of_erasure(snapshot.connection, snapshot.generation, erasure)
    return next((part for part in parts if part.events), parts[0] if parts else None)


def _reach(parts: Sequence[ErasureRow], start: int) -> int:
    """To the end of a pass, and on over its erasure's later ones until something copyable goes."""
    last = parts[start]
    for part in islice(parts, start + 1, None):
        is_own = part.erasure == last.erasure
        is_same_pass = is_own and not last.is_last and part.position == last.position + 1
        if not is_same_pass and _may_have_copies(part):
            break
        if is_own:
            last = part
    return last.position


def _may_have_copies(part: ErasureRow) -> bool:
    """The rest, such as a subject's aliases, is in no memory, decision or notice."""
    return bool(part.memories or part.decisions or any(is_a(ACTOR, id) for id in part.others))
