"""Ending, confirming and checking. An agent's call may become a proposal that waits."""

from pydantic import StrictBool

from mnemolog.events.types import (
    AttestationPayload,
    Attested,
    Confirmed,
    Expired,
    NotePayload,
    Reinstated,
    Released,
    Retracted,
    Signalled,
    SourceChanged,
    Targeted,
)
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import Draft, checked_id, name, scope_names
from mnemolog.ledger.inputs import Id, Label, Note, ScopePath, When, micros
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.operations import operation


def targeting(event: type[Targeted], id: str, reason: str | None) -> Draft:
    return Draft(event, NotePayload(reason=reason), target=checked_id(id))


@operation(writes=True)
def retract(
    store: Store,
    id: Id,
    *,
    reason: Note | None = None,
    propose: StrictBool = False,
    request_id: Label | None = None,
) -> Memory:
    """Say that a memory was wrong, with nothing to replace it. What derives from it needs review."""
    draft = Draft(Retracted, NotePayload(reason=reason), target=checked_id(id), proposed=propose or None)
    return store.write_memory(draft, request_id)


@operation(writes=True)
def expire(store: Store, id: Id, *, reason: Note | None = None, request_id: Label | None = None) -> Memory:
    """Say that a memory was right, and has now ended. What derives from it needs review."""
    return store.write_memory(targeting(Expired, id, reason), request_id)


@operation(writes=True)
def confirm(
    store: Store,
    id: Id,
    *,
    review_after: When | None = None,
    reason: Note | None = None,
    request_id: Label | None = None,
) -> Memory:
    """Say that a flagged memory still holds. It then rests on the current versions of its sources."""
    draft = Draft(
        Confirmed, NotePayload(reason=reason), target=checked_id(id), review_after=micros(review_after)
    )
    return store.write_memory(draft, request_id)


@operation(writes=True)
def reinstate(store: Store, id: Id, *, reason: Note | None = None, request_id: Label | None = None) -> Memory:
    """Undo what a stream processor found about a memory, and all that followed. It is not judged so again.

    That is the finding which withholds or marks it or, if there is none, its inferred sources.
    """
    return store.write_memory(targeting(Reinstated, id, reason), request_id)


@operation(writes=True)
def attest(store: Store, id: Id, against: Note, *, request_id: Label | None = None) -> Memory:
    """Record that a memory was checked, and against what. For people, and actors granted it."""
    return store.write_memory(
        Draft(Attested, AttestationPayload(against=against), target=checked_id(id)), request_id
    )


@operation(needs="person", writes=True)
def release(store: Store, id: Id, *, reason: Note | None = None, request_id: Label | None = None) -> Memory:
    """Let a derivative be read by everyone who may read its scope, though not its sources."""
    return store.write_memory(targeting(Released, id, reason), request_id)


@operation(writes=True)
def signal(
    store: Store,
    condition: Label,
    *,
    scope: ScopePath | None = None,
    reason: Note | None = None,
    request_id: Label | None = None,
) -> list[Memory]:
    """Say that an `end_condition` has come true, in a scope and below. Returns what that ended."""
    note = NotePayload(reason=reason)
    draft = Draft(Signalled, note, condition=name("condition", condition), scope=scope_names(scope))
    return _changed_by(store, draft, request_id)


@operation(writes=True)
def source_changed(
    store: Store, source: Label, *, reason: Note | None = None, request_id: Label | None = None
) -> list[Memory]:
    """Say that an outside source has changed. Returns all that now needs review because of it."""
    return _changed_by(
        store, Draft(SourceChanged, NotePayload(reason=reason), source=name("source", source)), request_id
    )


def _changed_by(store: Store, draft: Draft, request_id: str | None) -> list[Memory]:
    outcome = store.write(draft.identify(store.actor, request_id))
    with store.read() as snapshot:
        return present(snapshot, snapshot.rows(snapshot.visible(outcome.ids)))
