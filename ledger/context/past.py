"""The reader's earlier reads in a conversation, which it may have to be told no longer stand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mnemolog.events.ids import DECISION, is_a
from mnemolog.ledger.privacy import sessions
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority
from mnemolog.projections.queries import conversations
from mnemolog.projections.rows import ROOT, MemoryRow, scope_tokens


@dataclass(frozen=True, slots=True)
class Past:
    # The session's token, which finds the decisions that still have its name.
    session: str | None = None
    # The decision that this read is added to, and the one that it follows.
    named: Sequence[str] = ()
    erased_decisions: Sequence[str] = ()
    space_has_erasures: bool = False
    # For a narrowed reader, the scopes of those decisions that an erasure has left with no name.
    nameless: Sequence[str] = ()
    # What the prompt has from memory files, and that no longer holds.
    loaded: Sequence[MemoryRow] = ()

    @property
    def decisions(self) -> list[str]:
        return [*self.named, *self.erased_decisions]

    def erased(self, snapshot: Snapshot) -> list[str]:
        """The memories that the reader was shown or wrote in it, and that are erased. Latest first."""
        if not self.space_has_erasures:
            return []
        reader = replace(snapshot.actor, read=(*self.nameless, *snapshot.actor.read))
        view = replace(snapshot.view, reader=reader)
        return conversations.known_and_erased(snapshot.connection, view, self.session, self.decisions)


NO_PAST = Past()


def past_of(snapshot: Snapshot, session: str | None, decision: str | None, follows: str | None) -> Past:
    past = _actors_past(snapshot, session, decision, follows)
    return _within_bounds(snapshot, past) if snapshot.actor.is_narrowed else past


def _within_bounds(snapshot: Snapshot, past: Past) -> Past:
    """Other users of the same actor may have given their session the same name."""
    state = snapshot.state
    in_session = state.names.holders(past.session) if past.session else ()
    ids = [
        id for id in dict.fromkeys((*past.named, *in_session, *past.erased_decisions)) if is_a(DECISION, id)
    ]
    state.decisions.load(ids)
    own, nameless = set(), set()
    for row in filter(None, map(state.decisions.get, ids)):
        paths = [path for path in row.scopes if row.erased and path != ROOT]
        emptied = [path for path in paths if state.names.is_retired(scope_tokens(path)[-1])]
        if emptied or authority.is_within_bounds(snapshot.actor, row.scopes):
            own.add(row.id)
            nameless.update(emptied)
    erased = [id for id in past.erased_decisions if id in own]
    return Past(None, sorted(own.difference(erased)), erased, past.space_has_erasures, sorted(nameless))


def _actors_past(snapshot: Snapshot, session: str | None, decision: str | None, follows: str | None) -> Past:
    token = session and snapshot.token("session", session)
    named = [id for id in (decision, follows) if id]
    if not (session or named) or not conversations.last_erasure(snapshot.connection, snapshot.generation):
        return Past(token, named)
    # A narrowed reader could be told of another user's session of the same name.
    if session and not (named or snapshot.actor.is_narrowed or sessions.latest_decisions(snapshot, token)):
        named = sessions.last_before_erasure(snapshot, session)
    erased = conversations.erased_decisions(snapshot.connection, snapshot.view, token, named)
    return Past(token, named, erased, space_has_erasures=True)
