"""Holds checked records on disk until they are written, each after those that it cites.

So a bad file writes nothing, a file that changes meanwhile does no harm, and memory stays flat.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from mnemolog.events import ids
from mnemolog.events.errors import Invalid
from mnemolog.integrations.importing.preparing import Prepared, digest, without
from mnemolog.ledger.memories.batch import CITATIONS, digest_of, placed

CHUNK_BYTES = 4 * 1024 * 1024
_ORIGINS_AT_ONCE = 1000

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -16000;
CREATE TABLE entries (number INTEGER PRIMARY KEY, body BLOB, turn INTEGER, is_visited INTEGER);
CREATE TABLE names (name BLOB PRIMARY KEY, number INTEGER) WITHOUT ROWID;
CREATE TABLE repeats (digest BLOB PRIMARY KEY, count INTEGER) WITHOUT ROWID;
CREATE TABLE turns (turn INTEGER PRIMARY KEY, number INTEGER, origin TEXT, links BLOB, memory TEXT);
CREATE TABLE likenesses (digest BLOB PRIMARY KEY, turn INTEGER) WITHOUT ROWID;
"""
_ERASED = ""


@dataclass
class Chunk:
    """The arguments of one `import_records`."""

    turns: list[int] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)
    provenance: list[dict[str, Any]] = field(default_factory=list)
    size: int = 0

    def __add__(self, later: "Chunk") -> "Chunk":
        return Chunk(
            self.turns + later.turns, self.records + later.records, self.provenance + later.provenance
        )


class Staging:
    def __init__(self, chunk_records: int, *, drops_absent_sources: bool) -> None:
        # With no name, SQLite makes a private file that is gone when it is closed, or the process is.
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)
        self._execute = self._database.execute
        self._drops_absent_sources = drops_absent_sources
        self._chunk_records = max(chunk_records, 1)
        self._entries = 0
        self._size = 0
        self.count = 0
        self.repeats = 0
        self.dropped: Counter[str] = Counter()
        # Something in it can only be checked against the ledger.
        self.needs_ledger = False
        self.has_unnamed = False

    @property
    def has_many_chunks(self) -> bool:
        return self.count > self._chunk_records or self._size > CHUNK_BYTES

    def close(self) -> None:
        self._database.close()

    def add(self, prepared: Prepared) -> None:
        if self._is_repeat(prepared):
            self.repeats += 1
            return
        self._entries += 1
        self.has_unnamed = self.has_unnamed or prepared.is_unnamed
        for kind, name in (("ref", prepared.ref), ("id", prepared.id)):
            if name is not None:
                self._execute("INSERT INTO names VALUES (?, ?)", (digest(f"{kind} {name}"), self._entries))
        sources = self._sources(prepared)
        is_ready = all(source and source[1] for source in sources.values())
        turn = self._take_turn(self._entries, prepared, sources) if is_ready else None
        body = orjson.dumps(prepared)
        self._size += len(body)
        self._execute("INSERT INTO entries VALUES (?, ?, ?, 0)", (self._entries, body, turn))

    def _is_repeat(self, prepared: Prepared) -> bool:
        for kind, name in (("ref", prepared.ref), ("id", prepared.id)):
            if name is not None and (found := self._named(kind, name)):
                first = self._load(found[0])
                if prepared.id is not None and _says(first) == _says(prepared):
                    return True
                what = "id" if prepared.id is not None and first.id == prepared.id else f"ref {name!r}"
                raise Invalid(f"the {what} is already used by {first.provenance['place']}")
        return False

    def _named(self, kind: str, name: str) -> tuple[int, int | None] | None:
        """An entry's number, and its turn if it has one yet."""
        found: tuple[int, int | None] | None = self._execute(
            "SELECT number, turn FROM names JOIN entries USING (number) WHERE name = ?",
            (digest(f"{kind} {name}"),),
        ).fetchone()
        return found

    def _sources(self, prepared: Prepared) -> dict[str, tuple[int, int | None] | None]:
        labels = (label for name in CITATIONS for label in prepared.record.get(name, ()))
        return {label: self._named("ref", label) or self._named("id", label) for label in labels}

    def _load(self, number: int) -> Prepared:
        [body] = self._execute("SELECT body FROM entries WHERE number = ?", (number,)).fetchone()
        return Prepared(**orjson.loads(body))

    def finish(self) -> None:
        """Give a turn to each entry that cited a later one, or one that never came."""
        number = 0
        while waiting := self._execute(
            "SELECT number FROM entries WHERE number > ? AND turn IS NULL LIMIT 1", (number,)
        ).fetchone():
            [number] = waiting
            stack = [number]
            while stack:
                self._visit(stack)

    def _visit(self, stack: list[int]) -> None:
        """Depth first: an entry's sources go on the stack above it, and it takes its turn after them."""
        number = stack[-1]
        turn, is_visited = self._execute(
            "SELECT turn, is_visited FROM entries WHERE number = ?", (number,)
        ).fetchone()
        if turn is not None:
            stack.pop()
            return
        prepared = self._load(number)
        sources = self._sources(prepared)
        if not is_visited:
            self._execute("UPDATE entries SET is_visited = 1 WHERE number = ?", (number,))
            waiting = (source[0] for source in sources.values() if source and not source[1])
            unvisited = "SELECT 1 FROM entries WHERE number = ? AND NOT is_visited"
            stack.extend(each for each in waiting if self._execute(unvisited, (each,)).fetchone())
            return
        with placed(prepared.provenance["place"]):
            turn = self._take_turn(number, prepared, sources)
        self._execute("UPDATE entries SET turn = ? WHERE number = ?", (turn, number))

    def _take_turn(
        self, number: int, prepared: Prepared, sources: dict[str, tuple[int, int | None] | None]
    ) -> int:
        record, provenance = prepared.record, prepared.provenance
        turns = {label: source[1] for label, source in sources.items() if source and source[1]}
        # What the record's own fields become: a turn or a memory's id for each label, and None to drop one.
        links: dict[str, Any] = {}
        for name in CITATIONS:
            if name in record:
                cited = (turns.get(label) or self._outside(label, sources[label]) for label in record[name])
                links[name] = [each for each in cited if each]
        if len(links.get("derived_from", ())) < len(record.get("derived_from", ())):
            links["agent"] = prepared.agent_if_unsourced
            links["is_guess"] = provenance.get("is_guess_if_unsourced")
        if provenance.get("needs_its_sources"):
            links["is_unguarded"] = "agent" in links or not links.get("derived_from")
        if "quote" in record and not self._is_quoted(record["quote"], links.get("derived_from", ())):
            links["quote"] = None
        self.needs_ledger = (
            self.needs_ledger or "decision" in record or bool(links.get("agent") or provenance.get("agent"))
        )
        self.count += 1
        origin = provenance.get("origin") or self._origin_by_content(record, turns)
        self._execute(
            "INSERT INTO turns VALUES (?, ?, ?, ?, NULL)", (self.count, number, origin, orjson.dumps(links))
        )
        return self.count

    def _outside(self, label: str, source: tuple[int, int | None] | None) -> str | None:
        """What becomes of a citation of something that has no turn before it."""
        if self._drops_absent_sources:
            self.dropped["citation"] += 1
            return None
        if source is not None:
            raise Invalid(f"cites {label!r}, which rests on this record in turn")
        if not ids.is_well_formed(label):
            raise Invalid(f"cites {label!r}, which is neither the ref or id of a record nor a memory's id")
        self.needs_ledger = True
        return label

    def _is_quoted(self, quote: str, sources: Sequence[int | str]) -> bool:
        for source in sources:
            if isinstance(source, str):
                return True  # The ledger will look.
            if quote in self.at_turn(source).record["text"]:
                return True
        if not self._drops_absent_sources:
            raise Invalid("quote does not occur, word for word, in any record in derived_from")
        self.dropped["quote"] += 1
        return False

    def _origin_by_content(self, record: dict[str, Any], turns: dict[str, int]) -> str:
        """The one that `import_records` would give it, were the whole file one call."""
        of_turn = "SELECT origin FROM turns WHERE turn = ?"
        content = digest_of(
            record, {label: self._execute(of_turn, (turn,)).fetchone()[0] for label, turn in turns.items()}
        )
        key = bytes.fromhex(content[:32])
        if self._execute("INSERT OR IGNORE INTO repeats VALUES (?, 1)", (key,)).rowcount:
            return f"{content}.1"
        self._execute("UPDATE repeats SET count = count + 1 WHERE digest = ?", (key,))
        [count] = self._execute("SELECT count FROM repeats WHERE digest = ?", (key,)).fetchone()
        return f"{content}.{count}"

    def origins(self) -> Iterator[list[tuple[int, str]]]:
        """Each turn and its origin, a chunk at a time."""
        for done in range(0, self.count, _ORIGINS_AT_ONCE):
            page = "SELECT turn, origin FROM turns WHERE turn > ? ORDER BY turn LIMIT ?"
            yield self._execute(page, (done, _ORIGINS_AT_ONCE)).fetchall()

    def at_turn(self, turn: int) -> Prepared:
        return self._load(self._execute("SELECT number FROM turns WHERE turn = ?", (turn,)).fetchone()[0])

    def describe(self, turn: int, **provenance: Any) -> None:
        prepared = self.at_turn(turn)
        prepared.provenance |= provenance
        self._execute(
            "UPDATE entries SET body = ? WHERE number = (SELECT number FROM turns WHERE turn = ?)",
            (orjson.dumps(prepared), turn),
        )

    def chunks(self) -> Iterator[Chunk]:
        """In order. Each must be `answered` before the next is asked for, since that may cite it."""
        done = 0
        while done < self.count:
            chunk = Chunk()
            rows = self._execute(
                "SELECT turns.turn, origin, links, body FROM turns JOIN entries USING (number)"
                " WHERE turns.turn > ? ORDER BY turns.turn LIMIT ?",
                (done, self._chunk_records),
            )
            for turn, origin, links, body in rows:
                if chunk.turns and chunk.size + len(body) > CHUNK_BYTES:
                    break
                chunk.size += len(body)
                self._fill(chunk, turn, origin, orjson.loads(links), Prepared(**orjson.loads(body)), done + 1)
            rows.close()
            done = chunk.turns[-1]
            yield chunk

    def like(self, chunk: Chunk) -> Chunk:
        """Of the chunks given here before, the records that this one may repeat or replace.

        Those are the first with the same text, the first with the same fields, and the last under its key.
        """
        likenesses = [_likenesses(record) for record in chunk.records]
        of_digest = "SELECT turn FROM likenesses WHERE digest = ?"
        wanted = {digest for each in likenesses for digest in each}
        turns = {turn for digest in wanted for (turn,) in self._execute(of_digest, (digest,))}
        for turn, (text, fields, *key) in zip(chunk.turns, likenesses, strict=True):
            self._execute(
                "INSERT OR IGNORE INTO likenesses VALUES (?, ?), (?, ?)", (text, turn, fields, turn)
            )
            if key:
                self._execute("INSERT OR REPLACE INTO likenesses VALUES (?, ?)", (*key, turn))
        earlier = Chunk()
        for turn in sorted(turns):
            origin, links, body = self._execute(
                "SELECT origin, links, body FROM turns JOIN entries USING (number) WHERE turns.turn = ?",
                (turn,),
            ).fetchone()
            if (size := earlier.size + len(body)) <= CHUNK_BYTES:
                earlier.size = size
                self._fill(earlier, turn, origin, orjson.loads(links), Prepared(**orjson.loads(body)), turn)
                earlier.records[-1].pop("ref", None)
        return earlier

    def _fill(
        self, chunk: Chunk, turn: int, origin: str, links: dict[str, Any], prepared: Prepared, first: int
    ) -> None:
        """It cites turns from `first` on by their labels, and earlier ones by their memories."""
        chunk.turns.append(turn)
        record, provenance = prepared.record, prepared.provenance
        provenance["origin"] = origin
        if "agent" in links:
            provenance["agent"] = links.pop("agent")
        provenance.pop("needs_its_sources", None)
        provenance.pop("is_guess_if_unsourced", None)
        provenance |= {name: True for name in ("is_unguarded", "is_guess") if links.pop(name, False)}
        record |= links
        for name in links.keys() & CITATIONS:
            cited = [self._standing_for(source, first) for source in links[name]]
            record[name] = [label for label in cited if label]
            if _ERASED in cited:
                provenance["cites_erased"] = True
            if len(record[name]) < len(cited):
                record.pop("quote", None)
        if prepared.ref is not None or prepared.id is not None:
            record["ref"] = str(turn)
        chunk.records.append(record)
        chunk.provenance.append(provenance)

    def _standing_for(self, source: int | str, first_turn: int) -> str | None:
        """None if it has no memory yet, as in a dry run."""
        if isinstance(source, str) or source >= first_turn:
            return str(source)
        memory: str | None = self._execute("SELECT memory FROM turns WHERE turn = ?", (source,)).fetchone()[0]
        return memory

    def answered(self, chunk: Chunk, memories: Sequence[str | None], left_out: Sequence[int]) -> None:
        erased = set(left_out)
        self._database.executemany(
            "UPDATE turns SET memory = ? WHERE turn = ?",
            (
                (_ERASED if index in erased else memories[index], turn)
                for index, turn in enumerate(chunk.turns)
                if "ref" in chunk.records[index]
            ),
        )


def _likenesses(record: dict[str, Any]) -> list[bytes]:
    scope, key = record.get("scope", ""), record.get("key")
    said = [f"text {scope}\0{record['text'].strip()}", digest_of(without(record, *CITATIONS), {})]
    return list(map(digest, [*said, f"key {scope}\0{key}"] if key else said))


def _says(prepared: Prepared) -> bytes:
    said = (prepared.record, without(prepared.provenance, "place"), prepared.ref, prepared.id)
    return orjson.dumps(said, option=orjson.OPT_SORT_KEYS)
