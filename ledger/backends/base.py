"""What differs between the embedded ledger and a cluster: where the log is, and who folds it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection

from mnemolog.events.chain import Outcome
from mnemolog.events.errors import NotFound
from mnemolog.events.times import to_micros
from mnemolog.ledger.drafts import Run, Sealed
from mnemolog.processors.fold import Folded
from mnemolog.processors.inference.processor import Choice, Judges, Processor
from mnemolog.projections.search.embedders import Embedder
from mnemolog.projections.search.semantic import SemanticIndex
from mnemolog.storage import settings, spaces
from mnemolog.storage.database import Database
from mnemolog.storage.spaces import Space

Clock = Callable[[], datetime]


class Backend(ABC):
    name: Literal["embedded", "cluster"]

    def __init__(self, database: Database, clock: Clock | None) -> None:
        self.database = database
        self.is_closed = False
        # Or why there is none.
        self.embedder: Embedder | str = "embeddings are turned off"
        # The spaces that are known to hold no name in a spelling of format 1.
        self.respelled: set[int] = set()
        self._clock = clock
        self._judges: Judges | None = None
        self._semantic: dict[int, SemanticIndex] = {}

    def semantic(self, space: Space) -> SemanticIndex:
        """Shared by all who use the space in this process."""
        return self._semantic.get(space.number) or self._semantic.setdefault(
            space.number, SemanticIndex(self.database, space.number, self.embedder, admit=self.now)
        )

    def processor(self, space: Space) -> Processor:
        self._judges = self._judges or Judges(None if isinstance(self.embedder, str) else self.embedder)
        return Processor(self, space, self._judges)

    def now(self, connection: Connection) -> int:
        return to_micros(self._clock()) if self._clock else self.database.now(connection)

    def during_call(self) -> AbstractContextManager[None]:
        return nullcontext()

    def open_space(self, name: str, *, create: bool = True) -> Space:
        with self.database.reading() as connection:
            space = spaces.find(connection, name)
            is_exposed = space is not None and spaces.is_exposed(connection, space)
        if space is None and not create:
            raise NotFound(f"there is no space {name!r}: check its name")
        if space is None:
            with self.database.writing() as connection:
                space = spaces.create(connection, name)
        elif is_exposed:
            with self.database.writing() as connection:
                spaces.rewrap(connection, space)
                settings.note_leftovers(connection)
            self.scrub()
        return space

    @abstractmethod
    def fire_timers(self, space: Space) -> None:
        """Record the deadlines that have passed, where no worker does. This never applies retention."""

    @abstractmethod
    def append(self, space: Space, run: Run | Sealed) -> list[Outcome]:
        """Write a run of events, and wait for their outcomes."""

    def append_sealed(self, space: Space, choose: Choice) -> list[Outcome]:
        """Write events of the ledger's own. Others may land between the choice and these."""
        with self.database.reading() as connection:
            events = choose(connection)
        return self.append(space, Sealed(lambda _: events)) if events else []

    @abstractmethod
    def place(self, space: Space) -> int:
        """The partition that the space lives in, chosen now if it has none."""

    @abstractmethod
    def adopt(self, connection: Connection, space: Space, folded: Folded) -> None:
        """Put events in the log that were just folded in this transaction."""

    @abstractmethod
    def adopt_piece(self, connection: Connection, space: Space, piece: bytes) -> None:
        """Put the next piece of a baseline in a log that has no event yet."""

    def log(self, connection: Connection, space: Space) -> Iterator[bytes]:
        """The events that had been folded as of the connection's snapshot, in order."""
        return self.log_between(space, 0, self.log_end(connection, space))

    @abstractmethod
    def log_end(self, connection: Connection, space: Space) -> int:
        """Marks the end of what has been folded. Zero marks the log's start."""

    @abstractmethod
    def log_between(self, space: Space, start: int, end: int) -> Iterator[bytes]:
        """The events between two marks. No transaction is open while the caller handles one."""

    @abstractmethod
    def set_aside(self, connection: Connection, space: Space) -> list[int]:
        """The offsets of unauthenticated records beside the space's own."""

    @abstractmethod
    def lag(self, space: Space) -> int:
        """How many records of the space's partition wait to be folded."""

    @abstractmethod
    def scrub(self, space: Space | None = None) -> bool:
        """Clear erased bytes from the ledger's files. False if some, of this space or of any, must wait."""

    def close(self) -> None:
        self.is_closed = True
        for index in list(self._semantic.values()):
            index.close()
        self.database.close()
