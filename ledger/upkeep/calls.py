"""Checking and rebuilding the projections."""

from pydantic import StrictBool
from sqlalchemy import Connection

from mnemolog.events.errors import Corrupt, MnemologError
from mnemolog.ledger.core import Progress, Store, unreported
from mnemolog.ledger.feed.positions import projections_of
from mnemolog.ledger.operations import operation
from mnemolog.ledger.privacy.proofs import check_checkpoint
from mnemolog.ledger.privacy.results import Checkpoint
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.ledger.upkeep.results import Lag, LedgerStatus, Rebuilt, Verification
from mnemolog.processors.rules import authority
from mnemolog.processors.state import State, load_head
from mnemolog.processors.upkeep import baseline, vitals
from mnemolog.processors.upkeep.rebuild import Rebuild
from mnemolog.processors.upkeep.verification import find_problems
from mnemolog.projections import generations
from mnemolog.projections.queries import history, judging, listings
from mnemolog.projections.search import retrieval
from mnemolog.storage import settings, signatures, spaces

_RECENT_EVENTS = 10_000


@operation()
def status(store: Store) -> LedgerStatus:
    """Where the ledger stands, how well it keeps up, and how many memories the caller may read."""
    search = store.backend.semantic(store.space).status()
    try:
        lag = store.backend.lag(store.space)
    except MnemologError:
        lag = None
    with store.read() as snapshot:
        view, connection = snapshot.view, snapshot.connection
        cursor = judging.cursor(connection, store.space.number, snapshot.state.head)
        return LedgerStatus.model_validate(
            {
                "space": store.space.name,
                "backend": store.backend.name,
                "memories": listings.count_by_status(connection, view),
                "actor": snapshot.actor_names([store.actor])[store.actor],
                "role": snapshot.actor.role,
                "position": snapshot.position,
                "search": retrieval.status_for(snapshot.connection, snapshot.view, search),
                "lag": lag,
                "unjudged": judging.count_waiting(connection, view, cursor.position, snapshot.position),
                "unjudged_before_upgrade": judging.count_waiting(connection, view, 0, cursor.floor),
                "refusals": vitals.refusals(
                    connection, store.space.number, snapshot.position - _RECENT_EVENTS
                ),
                "timer_delay_seconds": vitals.timer_delay(connection, snapshot.now, [store.space.number]),
                "seconds_since_erasure": min(_erased_ago(snapshot).values(), default=None),
                "projections": projections_of(snapshot),
                "stop": settings.get(connection, settings.STOP),
            }
        )


@operation()
def seconds_since_erasures(store: Store) -> dict[str, float]:
    """Since the latest that was asked for, by its selector: `ids`, `text`, or `names` such as a subject.

    It is for a writer whose writes have waited, and unlike `status` it counts nothing.
    """
    with store.read() as snapshot:
        return _erased_ago(snapshot)


def _erased_ago(snapshot: Snapshot) -> dict[str, float]:
    latest = history.last_asked_erasures(snapshot.connection, snapshot.generation)
    return {sort: (snapshot.now - at) / 1e6 for sort, at in latest.items()}


@operation()
def lag(store: Store) -> Lag:
    """How far the workers are behind the log. Unlike `status`, this fails if Kafka does not answer."""
    with store.read():  # Refuses a guest.
        pass
    return Lag(records=store.backend.lag(store.space))


@operation(needs="owner")
def verify(
    store: Store, *, checkpoint: Checkpoint | None = None, progress: Progress | None = None
) -> Verification:
    """Fold the log afresh, and compare its chain, the vault and the projections with what is stored.

    Someone who can write to the store could rewrite them all to agree. A `checkpoint` that was
    kept elsewhere shows that too.
    """
    # Not a snapshot: that trusts the projections which are in question here.
    with store.backend.database.reading() as connection:
        _check_credential(store, connection)
        head = load_head(connection, store.space.number)
        log = store.backend.log(connection, store.space)
        problems = find_problems(connection, store.space, log, progress or unreported)
        if checkpoint is not None:
            problems += _departures_from(checkpoint, connection, store.space)
        set_aside = store.backend.set_aside(connection, store.space)
        lost_until = baseline.position_of(connection, store.space)
    return Verification(
        ok=not problems,
        position=head.position,
        head=head.hash,
        problems=problems,
        set_aside=set_aside,
        baseline=lost_until,
    )


@operation(needs="owner", writes=True)
def rebuild(
    store: Store,
    *,
    accept_loss: StrictBool = False,
    drop_vectors: StrictBool = False,
    progress: Progress | None = None,
) -> Rebuilt:
    """Build the projections again from the log and the vault. Reads and writes go on meanwhile.

    If events or keys are missing it changes nothing, unless told to `accept_loss`. Vectors are carried
    over, unless told to `drop_vectors`: then every memory is embedded again afterwards.
    """
    with store.backend.database.reading() as connection:
        _check_credential(store, connection)
    rebuild = Rebuild(store.backend, store.space, progress or unreported, keep_vectors=not drop_vectors)
    head = rebuild.run(accept_loss=accept_loss)
    return Rebuilt(position=head.position, head=head.hash)


def _check_credential(store: Store, connection: Connection) -> None:
    if store.credential is not None:
        state = State(connection, store.space.number, read_only=True)
        authority.admitted(state, store.actor, store.credential.id, None, store.backend.now(connection))


def _departures_from(checkpoint: Checkpoint, connection: Connection, space: spaces.Space) -> list[str]:
    """The stored chain has just been compared with the log, so it can stand for the log here."""
    try:
        check_checkpoint(checkpoint, signatures.public_key(space))
    except Corrupt as error:
        return [str(error)]
    head = history.head_at(connection, generations.serving(connection, space.number), checkpoint.position)
    if head is None:
        return [f"the log has been cut short: it had reached position {checkpoint.position}"]
    if head != checkpoint.head:
        return [f"the log up to position {checkpoint.position} has been rewritten since the checkpoint"]
    return []
