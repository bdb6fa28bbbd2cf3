"""The reader's earlier reads in a conversation, which it may have to be told no longer stand."""

from collections.abc import Sequence
from dataclasses import dataclass

from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.queries import conversations


@dataclass(frozen=True, slots=True)
class Past:
    # The session's token, which finds the decisions that still have its name.
    session: str | None = None
    # The decision that this read is added to, and the one that it follows.
    named: Sequence[str] = ()
    erased_decisions: Sequence[str] = ()
    space_has_erasures: bool = False

    @property
    def decisions(self) -> list[str]:
        return [*self.named, *self.erased_decisions]

    def erased(self, snapshot: Snapshot) -> list[str]:
        """The memories that the reader was shown or wrote in it, and that are erased. Latest first."""
        if not self.space_has_erasures:
            return []
        return conversations.known_and_erased(
            snapshot.connection, snapshot.view, self.session, self.decisions
        )


NO_PAST = Past()


def past_of(snapshot: Snapshot, session: str | None, decision: str | None, follows: str | None) -> Past:
    token = session and snapshot.token("session", session)
    named = [id for id in (decision, follows) if id]
    if not (token or named) or not conversations.last_erasure(snapshot.connection, snapshot.generation):
        return Past(token, named)
    erased = conversations.erased_decisions(snapshot.connection, snapshot.view, token, named)
    return Past(token, named, erased, space_has_erasures=True)
