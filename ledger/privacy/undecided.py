"""What an erasure leaves for a person to decide, as one reader may know of it."""

from collections.abc import Iterator, Sequence

from mnemolog.events.ids import ACTOR, CONSUMER, HOLD, is_a
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import selection


class Undecided:
    def __init__(self, snapshot: Snapshot, ids: Sequence[str]) -> None:
        is_officer = snapshot.actor.is_officer
        self._own = selection.erasable(snapshot.state, snapshot.actor, ids)
        self._actors = [id for id in ids if is_a(ACTOR, id)]
        self.settings = [id for id in ids if is_a(HOLD, id) or is_a(CONSUMER, id)]
        self._has_hidden = len(self._own) + len(self._actors) + len(self.settings) < len(ids)
        self.actors = self._actors if is_officer else []
        self.visible = [*self._own, *self.actors, *(self.settings if is_officer else ())]

    def reasons(self) -> Iterator[str]:
        if count := len(self._own):
            what = "1 memory or decision" if count == 1 else f"{count:,} memories or decisions"
            yield f"{what} may concern it too: erase again, with each in `take` or `keep`"
        if self._has_hidden:
            yield "more of it is beyond this actor's grants: ask an owner to erase the same"
        if self._actors:
            yield "an actor has the subject's name: have an owner `take` or `keep` it, or `erase-actor-name`"
