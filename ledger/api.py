"""`Ledger`: every use case, for one actor in one space."""

from types import TracebackType
from typing import Self

from mnemolog.ledger.actors import credentials
from mnemolog.ledger.actors.calls import Actors
from mnemolog.ledger.backup.calls import Custody
from mnemolog.ledger.context.calls import Decisions
from mnemolog.ledger.feed.calls import Feed
from mnemolog.ledger.feed.consumers import Consumers
from mnemolog.ledger.forensics.calls import Investigating
from mnemolog.ledger.imports.calls import Imports
from mnemolog.ledger.inputs import checked_label
from mnemolog.ledger.memories.batches import Batches
from mnemolog.ledger.memories.changing import Changing
from mnemolog.ledger.memories.reading import Reading
from mnemolog.ledger.memories.recall import Recall
from mnemolog.ledger.memories.writing import Writing
from mnemolog.ledger.privacy.erasing import Erasing
from mnemolog.ledger.privacy.proving import Proving
from mnemolog.ledger.privacy.retention import Retaining
from mnemolog.ledger.privacy.subjects import Subjects
from mnemolog.ledger.review.calls import Review
from mnemolog.ledger.upkeep.calls import Maintenance


class Ledger(
    Writing,
    Batches,
    Imports,
    Review,
    Changing,
    Reading,
    Recall,
    Decisions,
    Investigating,
    Erasing,
    Subjects,
    Retaining,
    Consumers,
    Proving,
    Custody,
    Actors,
    Feed,
    Maintenance,
):
    """Shared memory that can be corrected, replayed and erased. Get one from `mnemolog.open`.

    It is safe across threads.
    """

    # Only the ledger that `open` returned closes the store; those derived from it share it.
    _owns_store = False

    def as_actor(self, name: str) -> "Ledger":
        """The same ledger, acting as another actor. Only for whoever opened the store directly."""
        self._require_direct_owner("act as another actor")
        self._refresh_space()
        return Ledger(self._backend, self._space, self._actor_id(checked_label("name", name)))

    def as_token(self, token: str) -> "Ledger":
        """The same store, acting as a token's actor in that token's space."""
        return Ledger(self._backend, *credentials.authenticate(self._backend.database, token))

    def close(self) -> None:
        if self._owns_store and not self._backend.is_closed:
            self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, type: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()
