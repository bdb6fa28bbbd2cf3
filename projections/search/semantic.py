"""One space's search by meaning: embeds memories off the write path, and compares a query with them.

A failing embedder never fails a recall. It is left alone for a while, and `status` gives the cause.
"""

import atexit
import logging
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Protocol, cast

from sqlalchemy import Connection

from mnemolog.events.errors import MnemologError, Unavailable
from mnemolog.projections import generations
from mnemolog.projections.search import vectors
from mnemolog.projections.search.embedders import DEFAULT_FLOOR, Embedder
from mnemolog.projections.search.failures import Throttled
from mnemolog.projections.search.pieces import searched_pieces
from mnemolog.projections.search.refusals import BATCH, MOST_CHARACTERS, blame_the_text, embed_pieces
from mnemolog.projections.search.results import SearchStatus
from mnemolog.storage import forks
from mnemolog.storage.database import Database

if TYPE_CHECKING:
    from mnemolog.projections.search.similarity import Floats, VectorCache

# While an embedder is this quick, more of its batches are stored in one commit.
_MOST_A_COMMIT, _SECONDS_A_COMMIT = 1024, 0.1
_PIECES_A_STEP = 256
_PAUSE_SECONDS = 60
# For a limit on the rate: the pause if none is asked for, and how many in a row indexing sits out.
_THROTTLE_SECONDS, _MOST_THROTTLES = 5, 6
# How long a recall waits for the indexing that it starts, so that a few new memories are searched in full.
# The first wait also covers loading the model.
_COURTESY_SECONDS, _FIRST_COURTESY_SECONDS = 0.25, 3.0

_log = logging.getLogger(__name__)


class Similarities(Protocol):
    """Cosine similarities to one query, by position."""

    def nearest(self, count: int, floor: float) -> list[int]:
        """Best first, of those that are at least as similar as `floor`."""

    def of(self, positions: Collection[int]) -> dict[int, float]: ...


class _EmbedderFailed(Unavailable):
    """As against the database."""


class _EmbedderThrottled(_EmbedderFailed):
    """It will work again after a short pause."""


class SemanticIndex:
    def __init__(
        self, database: Database, space: int, embedder: Embedder | str, admit: Callable[[Connection], object]
    ) -> None:
        """`embedder` is as `embedders.choose` returns it. `admit` raises if no text may be read."""
        self._database, self._space, self._admit = database, space, admit
        self._generation: int | None = None
        self._embedder = None if isinstance(embedder, str) else embedder
        self._problem = embedder if isinstance(embedder, str) else None
        self.floor: float = getattr(embedder, "floor", DEFAULT_FLOOR)
        self._paused_until = 0.0
        self._step = BATCH
        # Whether the space has had this embedder's vectors, and whether the embedder has run, since opening.
        self._has_adopted = self._has_worked = False
        self._cache: VectorCache | None = None
        self._start_afresh()
        forks.in_child(self._start_afresh)

    def _start_afresh(self) -> None:
        self._starting, self._indexing = threading.Lock(), threading.Lock()
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def catch_up(self) -> SearchStatus:
        """Embed every memory written so far, as far as the embedder works."""
        if self._embedder is not None:
            self._has_adopted = False
            with suppress(_EmbedderFailed):
                self._embed_waiting(self._embedder)
        return self.status()

    def prepare(self) -> None:
        """Call before a search takes its snapshot, so that the snapshot has the newest vectors."""
        if self._usable() is None or self._is_busy():
            return
        with self._database.reading() as connection:
            seen = vectors.progress(connection, self._serving(connection))
        if thread := self._start_if_behind(seen):
            thread.join(_COURTESY_SECONDS if self._has_worked else _FIRST_COURTESY_SECONDS)

    def compare(
        self,
        connection: Connection,
        generation: int,
        now: vectors.Progress,
        query: str,
        only: Collection[int] | None = None,
    ) -> Similarities | None:
        """None when this query can be searched by keyword only."""
        self._start_if_behind(now)
        if (vector := self._embedded(query, now)) is None:
            return None
        from mnemolog.projections.search import similarity

        if only is not None:
            return similarity.compare_with(connection, generation, vector, only)
        if vectors.in_pgvector(connection):
            return similarity.InDatabase(connection, generation, vector)
        if (cache := self._cache) is None or cache.space != generation:
            cache = self._cache = similarity.VectorCache(generation)
        return cache.compare(connection, now, vector)

    def closest_pieces(self, connection: Connection, generation: int, position: int, query: str) -> list[int]:
        """Those of a long text's `searched_pieces` that are close to a query, by index, closest first."""
        if (
            self._usable() is None
            or (vector := self._embedded(query, vectors.progress(connection, generation))) is None
        ):
            return []
        from mnemolog.projections.search.similarity import of_pieces

        found = of_pieces(connection, generation, vector, position)
        return sorted((at for at, each in enumerate(found) if each >= self.floor), key=lambda at: -found[at])

    def _embedded(self, query: str, now: vectors.Progress) -> "Floats | None":
        if (embedder := self._usable()) is None or now.embedder != embedder.name or not now.dimensions:
            return None
        try:
            with self._calling(embedder):
                from mnemolog.projections.search import similarity

                if (embedded := _embed_query(embedder, query[:MOST_CHARACTERS])) is None:
                    return None
                [vector] = similarity.unit_vectors([embedded], 1)
                _require_same_size(len(vector), now)
        except _EmbedderFailed:
            return None
        return cast("Floats", vector)

    def status(self) -> SearchStatus:
        """An embedder that has not run yet is tried, which loads its model."""
        if (embedder := self._usable()) and (self._problem or not self._has_worked):
            with suppress(_EmbedderFailed):
                if self._problem:  # A word that it takes does not show that it takes what is waiting.
                    with self._indexing:
                        self._embed_batch(embedder, sys.maxsize)
                with self._calling(embedder):
                    embedder.embed(["status"])
        with self._database.reading() as connection:
            return self._status(connection)

    def _status(self, connection: Connection) -> SearchStatus:
        generation = self._serving(connection)
        now = vectors.progress(connection, generation)
        name = self._embedder.name if self._embedder else None
        reason, waiting = self._problem, now.documents if name else 0
        skipped = 0
        if name and name == now.embedder:
            waiting = vectors.count_waiting(connection, generation, now)
            skipped = now.documents - waiting - vectors.count(connection, generation)
        elif name and now.embedder and self._has_adopted:
            reason = reason or f"another process has since indexed this space with {now.embedder}"
        return SearchStatus(
            mode="keywords" if reason else "hybrid",
            embedder=name,
            reason=reason,
            waiting=waiting,
            skipped=skipped,
            vectors="pgvector" if vectors.in_pgvector(connection) else "process",
        )

    def close(self) -> None:
        with self._starting:
            self._closing.set()
        if self._thread is not None:
            self._thread.join()
            atexit.unregister(self.close)
        self._cache = None

    def _serving(self, connection: Connection) -> int:
        generation = generations.serving(connection, self._space)
        if generation != self._generation:  # A rebuild has switched to one that may have no vectors.
            self._generation, self._has_adopted = generation, False
        return generation

    def _usable(self) -> Embedder | None:
        return self._embedder if time.monotonic() >= self._paused_until else None

    def _is_busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def _start_if_behind(self, seen: vectors.Progress) -> threading.Thread | None:
        if (embedder := self._usable()) is None:
            return None
        is_ours = seen.embedder == embedder.name
        self._has_adopted |= is_ours
        if not (seen.is_behind if is_ours else seen.documents and not self._has_adopted):
            return None
        with self._starting:
            if self._is_busy() or self._closing.is_set():
                return None
            # A thread still inside the model when the interpreter ends would abort the process.
            atexit.unregister(self.close)
            atexit.register(self.close)
            self._thread = threading.Thread(
                target=self._work, args=[embedder], name="mnemolog-index", daemon=True
            )
            self._thread.start()
            return self._thread

    def _work(self, embedder: Embedder) -> None:
        try:
            self._embed_waiting(embedder)
        except MnemologError as error:
            _log.warning("Recall is using keywords alone for new memories: %s", error)

    def _embed_waiting(self, embedder: Embedder) -> None:
        with self._database.reading() as connection:
            goal = vectors.progress(connection, self._serving(connection)).last_position
        throttles = 0
        while True:
            try:
                with self._indexing:
                    if not self._embed_batch(embedder, goal) or self._closing.is_set():
                        return
                throttles = 0
            except _EmbedderThrottled:
                self._step, throttles = BATCH, throttles + 1
                if throttles > _MOST_THROTTLES or self._closing.wait(self._paused_until - time.monotonic()):
                    raise

    def _embed_batch(self, embedder: Embedder, goal: int) -> bool:
        """One step, with no transaction open while the model runs. False when none is left."""
        with self._database.reading() as connection:
            self._admit(connection)
            generation = self._serving(connection)
            seen = vectors.progress(connection, generation)
            is_ours = seen.embedder == embedder.name
            # Taking the space back unasked would have two processes undo each other for ever.
            if not seen.documents or (not is_ours and self._has_adopted):
                return False
            if is_ours and seen.embedded_through >= min(goal, seen.last_position):
                return False
            start = seen if is_ours else seen._replace(embedded_through=0, dimensions=None)
            waiting = vectors.waiting(connection, generation, start, self._step)
            pgvector = vectors.in_pgvector(connection)
        texts = _in_pieces(waiting)
        began, made, size = time.monotonic(), {}, start.dimensions
        if texts:
            with self._calling(embedder):
                from mnemolog.projections.search.similarity import encode

                found = embed_pieces(embedder, texts)
                for size in {len(vector) for pieces in found.values() for vector in pieces}:
                    _require_same_size(size, start)
                    start = start._replace(dimensions=size)
            made = {at: encode(pieces, pgvector=pgvector) for at, pieces in found.items()}
        through = seen.last_position
        if len(waiting) == self._step or len(texts) < len(waiting):
            through = max(texts)
            is_quick = time.monotonic() - began < _SECONDS_A_COMMIT
            self._step = min(2 * self._step, _MOST_A_COMMIT) if is_quick else BATCH
        with self._database.writing() as connection:
            # The old vectors go only once the new embedder has shown that it works.
            stored = vectors.store(
                connection, generation, seen, vectors.Batch(embedder.name, size, made, through)
            )
        self._has_adopted |= stored
        return True

    @contextmanager
    def _calling(self, embedder: Embedder) -> Iterator[None]:
        try:
            with forks.postponed():  # A child could never finish loading a model, or importing its library.
                yield
        except Exception as error:
            # Only our own messages are known to quote no memory.
            cause = str(error) if isinstance(error, Unavailable) else f"it raised {type(error).__name__}"
            self._problem = f"the embedder {embedder.name} is unavailable: {cause}"
            is_brief = isinstance(error, Throttled) and error.seconds <= _PAUSE_SECONDS
            pause = (error.seconds or _THROTTLE_SECONDS) if isinstance(error, Throttled) else _PAUSE_SECONDS
            self._paused_until = time.monotonic() + min(pause, _PAUSE_SECONDS)
            raise (_EmbedderThrottled if is_brief else _EmbedderFailed)(self._problem) from None
        self._problem, self._paused_until, self._has_worked = None, 0.0, True


def _in_pieces(texts: Mapping[int, str]) -> dict[int, list[str]]:
    """Each text and its pieces. It stops early among long ones, since closing waits for a step to end."""
    taken, count = {}, 0
    for at, text in sorted(texts.items()):
        taken[at] = [text, *(text[start:end] for start, end in searched_pieces(text))]
        if (count := count + len(taken[at]) - 1) >= _PIECES_A_STEP:
            break
    return taken


def _embed_query(embedder: Embedder, query: str) -> Any:
    """None for one that it refuses, which must not end the search by meaning for other queries."""
    try:
        return getattr(embedder, "embed_query", lambda text: embedder.embed([text])[0])(query)
    except Exception as error:
        blame_the_text(embedder, error)
    return None


def _require_same_size(size: int, stored: vectors.Progress) -> None:
    if stored.dimensions not in (None, size):
        raise Unavailable(f"its vectors changed size, from {stored.dimensions} to {size}: give it a new name")
