"""`Ledger`: every use case, for one actor in one space."""

from types import TracebackType
from typing import Self

from mnemolog import credentials
from mnemolog.calls.actors import Actors
from mnemolog.calls.batches import Batches
from mnemolog.calls.changing import Changing
from mnemolog.calls.consumers import Consumers
from mnemolog.calls.custody import Custody
from mnemolog.calls.decisions import Decisions
from mnemolog.calls.erasing import Erasing
from mnemolog.calls.feed import Feed
from mnemolog.calls.imports import Imports
from mnemolog.calls.investigating import Investigating
from mnemolog.calls.maintenance import Maintenance
from mnemolog.calls.proving import Proving
from mnemolog.calls.reading import Reading
from mnemolog.calls.recall import Recall
from mnemolog.calls.retention import Retaining
from mnemolog.calls.review import Review
from mnemolog.calls.subjects import Subjects
from mnemolog.calls.writing import Writing
from mnemolog.inputs import checked_label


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
