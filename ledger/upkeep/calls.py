"""Checking and rebuilding the projections."""

import sqlalchemy as sa
from pydantic import StrictBool

from mnemolog.events.chain import GENESIS
from mnemolog.events.errors import Corrupt, MnemologError
from mnemolog.ledger.core import LedgerCore, Progress, unreported
from mnemolog.ledger.operations import operation
from mnemolog.ledger.privacy.proofs import check_checkpoint
from mnemolog.ledger.privacy.results import Checkpoint
from mnemolog.ledger.upkeep.results import Lag, LedgerStatus, Rebuilt, Verification
from mnemolog.processors.rules import authority
from mnemolog.processors.state import State, load_head
from mnemolog.processors.upkeep import baseline, vitals
from mnemolog.processors.upkeep.rebuild import Rebuild
from mnemolog.processors.upkeep.verification import find_problems
from mnemolog.projections import generations
from mnemolog.projections.queries import history
from mnemolog.projections.tables import memories, outcomes
from mnemolog.storage import settings, signatures, spaces

_RECENT_EVENTS = 10_000


class Maintenance(LedgerCore):
    @operation()
    def status(self) -> LedgerStatus:
        """Where the ledger stands, how well it keeps up, and how many memories the caller may read."""
        search = self._backend.semantic(self._space).status()
        try:
            lag = self._backend.lag(self._space)
        except MnemologError:
            lag = None
        with self._read() as snapshot:
            view, connection = snapshot.view, snapshot.connection
            readable = (
                sa.select(view.status().label("status"))
                .where(memories.c.space == view.space, view.readable())
                .subquery()
            )
            counts = connection.execute(
                sa.select(readable.c.status, sa.func.count()).group_by(readable.c.status)
            )
            erased_at = history.last_asked_erasure_at(connection, snapshot.generation)
            return LedgerStatus.model_validate(
                {
                    "space": self._space.name,
                    "backend": self._backend.name,
                    "memories": {row[0]: row[1] for row in sorted(counts)},
                    "actor": snapshot.actor_names([self._actor])[self._actor],
                    "role": snapshot.actor.role,
                    "position": snapshot.position,
                    "search": search,
                    "lag": lag,
                    "refusals": vitals.refusals(
                        connection, self._space.number, snapshot.position - _RECENT_EVENTS
                    ),
                    "timer_delay_seconds": vitals.timer_delay(connection, snapshot.now, [self._space.number]),
                    "seconds_since_erasure": erased_at and (snapshot.now - erased_at) / 1e6,
                    "stop": settings.get(connection, settings.STOP),
                }
            )

    @operation()
    def lag(self) -> Lag:
        """How far the workers are behind the log. Unlike `status`, this fails if Kafka does not answer."""
        with self._read():  # Refuses a guest.
            pass
        return Lag(records=self._backend.lag(self._space))

    @operation(needs="owner")
    def verify(
        self, *, checkpoint: Checkpoint | None = None, progress: Progress | None = None
    ) -> Verification:
        """Fold the log afresh, and compare its chain, the vault and the projections with what is stored.

        Someone who can write to the store could rewrite them all to agree. A `checkpoint` that was
        kept elsewhere shows that too.
        """
        # Not a snapshot: that trusts the projections which are in question here.
        with self._backend.database.reading() as connection:
            self._check_credential(connection)
            head = load_head(connection, self._space.number)
            log = self._backend.log(connection, self._space)
            problems = find_problems(connection, self._space, log, progress or unreported)
            if checkpoint is not None:
                problems += _departures_from(checkpoint, connection, self._space)
            set_aside = self._backend.set_aside(connection, self._space)
            lost_until = baseline.position_of(connection, self._space)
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
        self,
        *,
        accept_loss: StrictBool = False,
        drop_vectors: StrictBool = False,
        progress: Progress | None = None,
    ) -> Rebuilt:
        """Build the projections again from the log and the vault. Reads and writes go on meanwhile.

        If events or keys are missing it changes nothing, unless told to `accept_loss`. Vectors are carried
        over, unless told to `drop_vectors`: then every memory is embedded again afterwards.
        """
        with self._backend.database.reading() as connection:
            self._check_credential(connection)
        rebuild = Rebuild(self._backend, self._space, progress or unreported, keep_vectors=not drop_vectors)
        head = rebuild.run(accept_loss=accept_loss)
        return Rebuilt(position=head.position, head=head.hash)

    def _check_credential(self, connection: sa.Connection) -> None:
        if self._credential is not None:
            authority.admitted(
                State(connection, self._space.number, read_only=True), self._actor, self._credential
            )


def _departures_from(checkpoint: Checkpoint, connection: sa.Connection, space: spaces.Space) -> list[str]:
    """The stored chain has just been compared with the log, so it can stand for the log here."""
    try:
        check_checkpoint(checkpoint, signatures.public_key(space))
    except Corrupt as error:
        return [str(error)]
    at = sa.select(outcomes.c.hash).where(
        outcomes.c.space == generations.serving(connection, space.number),
        outcomes.c.position == checkpoint.position,
    )
    head = connection.scalar(at) if checkpoint.position else GENESIS
    if head is None:
        return [f"the log has been cut short: it had reached position {checkpoint.position}"]
    if head != checkpoint.head:
        return [f"the log up to position {checkpoint.position} has been rewritten since the checkpoint"]
    return []
