"""Each store behind the same few calls. A library is imported only where its store is opened."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import count, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpus import DIMENSIONS, embed

LIMIT = 10


class Store(ABC):
    """`write` and `load` return once their texts would survive a power cut."""

    # The distribution whose version is reported.
    package: str | None = None
    connections: Sequence[sqlite3.Connection]
    vectors: dict[str, Any]
    # The scope, user or namespace of the next calls.
    scope = "notes"

    def stage(self, texts: Sequence[str], matrix: np.ndarray) -> None:
        """Hand over the next embeddings in the form that the store likes best, before the clock starts."""
        self.vectors = dict(zip(texts, matrix.tolist(), strict=True))

    def write(self, text: str) -> None:
        self.load([text])

    def load(self, texts: Sequence[str]) -> None:
        self.load_scopes([(self.scope, text) for text in texts])

    @abstractmethod
    def load_scopes(self, notes: Sequence[tuple[str, str]]) -> None:
        """Each is a scope and a text."""

    def durability(self) -> set[tuple[str, int]]:
        """The journal mode and `synchronous` level of each connection that it writes through."""
        return {_pragmas(connection) for connection in self.connections}


def _pragmas(connection: sqlite3.Connection) -> tuple[str, int]:
    mode, level = (
        connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "synchronous")
    )
    return mode, level


class Mnemolog(Store):
    package = "mnemolog"

    def __init__(self, folder: Path) -> None:
        import mnemolog
        from mnemolog.projections.search.embedders import DEFAULT_MODEL

        # Under this name, a server with the default model takes the stored vectors for its own.
        self.name = DEFAULT_MODEL
        self.ledger = mnemolog.open(folder, embedder=self)

    def stage(self, texts: Sequence[str], matrix: np.ndarray) -> None:
        self.vectors = dict(zip(texts, matrix, strict=True))

    def embed(self, texts: Sequence[str]) -> list[np.ndarray]:
        """The stream processors also ask for texts of their own."""
        return [self.vectors[text] if text in self.vectors else embed([text])[0] for text in texts]

    def write(self, text: str) -> None:
        self.ledger.remember(text, scope=self.scope)

    def load_scopes(self, notes: Sequence[tuple[str, str]]) -> None:
        self.ledger.remember_many([{"text": text, "scope": scope} for scope, text in notes])

    def index(self) -> None:
        """The others store a vector as they write, so this is timed too, and added."""
        status = self.ledger.index()
        if status.mode != "hybrid" or status.waiting:
            raise RuntimeError(f"not all was embedded: {status}")

    def search(self, query: str) -> list[str | None]:
        return [hit.text for hit in self.ledger.recall(query, scope=self.scope, limit=LIMIT)]

    def context(self, query: str) -> None:
        self.ledger.context(query, scope=self.scope)

    def rebuild(self) -> None:
        self.ledger.rebuild()

    def durability(self) -> set[tuple[str, int]]:
        from mnemolog.storage.sql import driver

        with self.ledger._backend.database.writing() as connection:
            return {_pragmas(driver(connection))}


class Mem0(Store):
    """As installed with no extras: local Qdrant, and search by meaning alone, which is its quickest."""

    package = "mem0ai"

    def __init__(self, folder: Path) -> None:
        from mem0 import Memory

        # With `infer=False` the model is never called, and the embedder is replaced below.
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        qdrant = {"path": str(folder / "qdrant"), "embedding_model_dims": DIMENSIONS, "on_disk": True}
        self._memory = Memory.from_config(
            {
                "llm": unused,
                "embedder": unused,
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "history_db_path": str(folder / "history.db"),
            }
        )
        self._memory.embedding_model = self
        collections = self._memory.vector_store.client._client.collections.values()
        self.connections = [self._memory.db.connection, *(each.storage.storage for each in collections)]

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self.vectors[text]

    def load_scopes(self, notes: Sequence[tuple[str, str]]) -> None:
        for scope, theirs in groupby(notes, itemgetter(0)):
            messages = [{"role": "user", "content": text} for _, text in theirs]
            self._memory.add(messages, user_id=scope, infer=False)

    def search(self, query: str) -> list[str]:
        found = self._memory.search(query, top_k=LIMIT, filters={"user_id": self.scope})
        return [hit["memory"] for hit in found["results"]]


class LangGraph(Store):
    package = "langgraph-checkpoint-sqlite"

    def __init__(self, folder: Path) -> None:
        from langgraph.store.base import PutOp
        from langgraph.store.sqlite import SqliteStore

        index = {"dims": DIMENSIONS, "embed": self._embed, "text_fields": ["text"]}
        self._opened = SqliteStore.from_conn_string(str(folder / "store.db"), index=index)
        self._store, self._put, self._keys = self._opened.__enter__(), PutOp, map(str, count())
        self._store.setup()
        self.connections = [self._store.conn]

    def _embed(self, texts: Sequence[str]) -> list[list[float]]:
        return [self.vectors[text] for text in texts]

    def write(self, text: str) -> None:
        self._store.put((self.scope,), next(self._keys), {"text": text})

    def load_scopes(self, notes: Sequence[tuple[str, str]]) -> None:
        self._store.batch([self._put((scope,), next(self._keys), {"text": text}) for scope, text in notes])

    def search(self, query: str) -> list[str]:
        return [hit.value["text"] for hit in self._store.search((self.scope,), query=query, limit=LIMIT)]


class LangGraphWithWal(LangGraph):
    """Not as shipped: with the journal mode that Mnemolog uses."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._store.conn.execute("PRAGMA journal_mode=WAL")


class EventSourcing(Store):
    """An aggregate for each memory. It keeps history, but has no index and no search."""

    package = "eventsourcing"

    def __init__(self, folder: Path) -> None:
        from eventsourcing.application import Application
        from eventsourcing.domain import Aggregate

        class Note(Aggregate):
            def __init__(self, text: str) -> None:
                self.text = text

        # Events name their class by its place in a module.
        Note.__qualname__, Note.Created.__qualname__ = "Note", "Note.Created"
        self._note = globals()["Note"] = Note
        settings = {"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": str(folder / "events.db")}
        self._application = Application(env=settings)

    def load_scopes(self, notes: Sequence[tuple[str, str]]) -> None:
        self._application.save(*(self._note(text) for _, text in notes))

    def rebuild(self) -> None:
        """Replays every event into an object in memory."""
        start = 1
        while page := self._application.recorder.select_notifications(start, 1000):
            for notification in page:
                self._application.mapper.to_domain_event(notification).mutate(None)
            start = page[-1].id + 1

    def durability(self) -> set[tuple[str, int]]:
        with self._application.factory.datastore.get_connection(commit=True) as connection:
            return {_pragmas(connection._sqlite_conn)}


class BareSqlite(Store):
    """The floor: a row with the text and its vector, and a full-text index. It searches by keyword alone."""

    def __init__(self, folder: Path) -> None:
        self._connection = sqlite3.connect(folder / "bare.db")
        self._connection.executescript(
            """
            PRAGMA journal_mode=WAL;
            PRAGMA synchronous=FULL;
            CREATE TABLE notes (id INTEGER PRIMARY KEY, scope TEXT, text TEXT, vector BLOB);
            CREATE VIRTUAL TABLE words USING fts5(text, content=notes, content_rowid=id, tokenize=porter);
            """
        )
        self._ids = count(1)
        self.connections = [self._connection]

    def stage(self, texts: Sequence[str], matrix: np.ndarray) -> None:
        self.vectors = {text: vector.tobytes() for text, vector in zip(texts, matrix, strict=True)}

    def load_scopes(self, notes: Sequence[tuple[str, str]]) -> None:
        rows = [(next(self._ids), scope, text, self.vectors[text]) for scope, text in notes]
        with self._connection:
            self._connection.executemany("INSERT INTO notes VALUES (?, ?, ?, ?)", rows)
            self._connection.executemany(
                "INSERT INTO words (rowid, text) VALUES (?, ?)", map(itemgetter(0, 2), rows)
            )

    def search(self, query: str) -> list[str]:
        words = [word for word in query.rstrip("?").split() if word.lower() not in _STOP_WORDS]
        found = self._connection.execute(
            "SELECT notes.text FROM words JOIN notes ON id = words.rowid"
            " WHERE words MATCH ? AND scope = ? ORDER BY rank LIMIT ?",
            (" OR ".join(words), self.scope, LIMIT),
        )
        return [text for (text,) in found]


_STOP_WORDS = {
    "a",
    "about",
    "and",
    "did",
    "does",
    "for",
    "have",
    "the",
    "was",
    "what",
    "which",
    "why",
    "with",
}

STORES: dict[str, type[Store]] = {
    "Mnemolog": Mnemolog,
    "mem0": Mem0,
    "LangGraph": LangGraph,
    "LangGraph, WAL": LangGraphWithWal,
    "eventsourcing": EventSourcing,
    "SQLite, FTS5": BareSqlite,
}
