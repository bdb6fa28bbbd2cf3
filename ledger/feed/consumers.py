"""Systems that copy from the feed, and must confirm that each erasure has reached them."""

from mnemolog.events.errors import Conflict, NotFound
from mnemolog.events.types import Acknowledged, ConsumerAdded, ConsumerRemoved, NamePayload
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import Draft, checked_id, name
from mnemolog.ledger.feed import passes
from mnemolog.ledger.feed.results import Consumer
from mnemolog.ledger.inputs import Id, Label, Position
from mnemolog.ledger.operations import operation
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority
from mnemolog.projections.rows import ConsumerRow


@operation(writes=True)
def add_consumer(
    store: Store, name: Label, *, actor: Label | None = None, request_id: Label | None = None
) -> Consumer:
    """Register a consumer of the feed. Later erasures are complete only once it acknowledges them.

    An owner can register it for another `actor`, and must for one that may write nowhere.
    """
    run_by = None
    if actor is not None:
        with store.read() as snapshot:
            authority.require_owner(snapshot.actor)
            run_by = snapshot.actor_named(actor).id
    return _consumer_after(store, _registering(name, run_by).identify(store.actor, request_id))


@operation(writes=True)
def acknowledge(
    store: Store, consumer: Label, through: Position | Id, *, request_id: Label | None = None
) -> Consumer:
    """Say that a consumer has applied every erasure up to a position, or up to the one with this id.

    An erasure's id does not cover a later pass that took more. The consumer's `unacknowledged` has its id.
    """
    with store.read() as snapshot:
        id = _named(snapshot, consumer).id
        if isinstance(through, str):
            if (position := passes.covered_by(snapshot, checked_id(through))) is None:
                is_waiting = snapshot.state.proposals.get(through) and snapshot.actor.reads_everything
                raise (
                    Conflict(f"{through} has not been applied")
                    if is_waiting
                    else NotFound(f"{through} was not found")
                )
            through = position
    return _consumer_after(
        store, Draft(Acknowledged, None, target=id, through=through).identify(store.actor, request_id)
    )


@operation(needs="owner", writes=True)
def remove_consumer(store: Store, name: Label, *, request_id: Label | None = None) -> list[Consumer]:
    """Stop waiting for a consumer, and for what it has not acknowledged. Returns those that remain."""
    with store.read() as snapshot:
        id = _named(snapshot, name).id
    store.write(Draft(ConsumerRemoved, None, target=id).identify(store.actor, request_id))
    return consumers(store)


@operation()
def consumers(store: Store) -> list[Consumer]:
    """The caller's consumers, or for an owner all of them, with the erasures that wait for each."""
    with store.read() as snapshot:
        return [_describe(snapshot, consumer) for consumer in _own(snapshot)]


def _consumer_after(store: Store, draft: Draft) -> Consumer:
    id = store.write(draft).subject or ""
    with store.read() as snapshot:
        return _describe(snapshot, snapshot.state.consumers[id])


def _registering(consumer: str, run_by: str | None) -> Draft:
    return Draft(ConsumerAdded, NamePayload(name=consumer), name=name("consumer", consumer), run_by=run_by)


def _own(snapshot: Snapshot) -> list[ConsumerRow]:
    actor = snapshot.actor
    return [
        row
        for row in snapshot.state.consumers.oldest_first()
        if actor.role == "owner" or (row.actor == actor.id and not actor.is_narrowed)
    ]


def _named(snapshot: Snapshot, consumer: str) -> ConsumerRow:
    token = snapshot.token("consumer", consumer)
    ids = snapshot.state.names.holders(token) if token else {consumer}
    for row in _own(snapshot):
        if row.id in ids:
            return row
    raise NotFound(f"the caller has no consumer named {consumer!r}")


def _describe(snapshot: Snapshot, consumer: ConsumerRow) -> Consumer:
    # Even those that took nothing which it may read now: they wait for it, and it may once have read more.
    waiting = list(passes.waiting_after(snapshot, consumer.through))
    return Consumer(
        id=consumer.id,
        name=snapshot.payload(consumer.position, NamePayload).name or consumer.id,
        actor=snapshot.actor_names([consumer.actor])[consumer.actor],
        through=consumer.through,
        unacknowledged=waiting,
    )
