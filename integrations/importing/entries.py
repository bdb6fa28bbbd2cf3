"""What a reader is, what it is given, and what it yields."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from pathlib import Path
from typing import Any, Literal

from mnemolog.integrations.importing.source import Source

DateOrder = Literal["dmy", "mdy", "ymd"]
# An id with a UUID or a hash in it: no other file or store can mean something else by it.
UNIQUE_ANYWHERE = re.compile(r"[0-9a-f]{16}|[0-9a-f]{8}(-[0-9a-f]{4}){3}", re.IGNORECASE)


@dataclass(frozen=True)
class Options:
    """What the user said about the input."""

    # Everything goes below this scope.
    scope: str | None = None
    # The user stands behind it, even if it comes from an agent's store.
    mine: bool = False
    # The agent that it is written as, in place of the format's own.
    agent: str | None = None
    # Also take raw conversations, as sources.
    transcripts: bool = False
    date_order: DateOrder | None = None
    # For times of day that name no zone.
    timezone: tzinfo | None = None
    # Keep fields of JSON records that mean nothing here, as metadata.
    keep_unknown: bool = False
    # Expire what an earlier import of the same path brought, and is no longer in it.
    expire_gone: bool = False
    # Take what was erased only under another `scope`.
    allow_erased_elsewhere: bool = False
    # Whose the memories of a mem0 history are, where no listing says.
    user: str | None = None
    # The most entries that are written at once.
    chunk_records: int = 4000
    # For a document: when what has changed in it took effect, and the path that it was first imported from.
    valid_from: datetime | date | str | None = None
    known_as: Path | str | None = None

    def path_of(self, source: Source) -> Path:
        return Path(self.known_as or source.path).resolve()


@dataclass(frozen=True, slots=True)
class Entry:
    """One memory, as its store has it now."""

    # Where a person would find it, like "MEMORY.md line 7". It is only for messages.
    place: str
    # The fields of `remember`. Times may be spelled in any way that `dates.parse` reads. `derived_from`
    # and `overrides` name other entries of the same import, earlier or later, by `ref` or else by `id`.
    fields: Mapping[str, Any]
    # What stays the same when the entry is edited, so that the edit becomes a correction.
    id: str | None = None
    ref: str | None = None
    # The fields of its past versions, oldest first. They need an `id`.
    earlier: Sequence[Mapping[str, Any]] = ()
    # Only its text and `observed_at` are known, so what was imported of it keeps its other fields.
    partial: bool = False
    # Its `observed_at` is when it changed, and its store restores nothing: an older copy undoes nothing.
    only_forward: bool = False
    # The id of an entry that it took the place of, and that an earlier import may have brought.
    replaces: str | None = None
    # The format that knew it by `replaces`, if that is another.
    replaces_in: str | None = None
    # Its id is made of its words. When only what is around them changes, that undoes no change in the ledger.
    known_by_words: bool = False
    # Those words: its text less its headings.
    body: str | None = None
    # Of a document. While its id is the same it is left alone, whatever its other fields.
    is_passage: bool = False
    # A heading under which it is the only passage.
    own_heading: str | None = None
    # `retracted` if the store deleted it or found it wrong, `expired` if it was right and has ended.
    ended: Literal["retracted", "expired"] | None = None
    # It has ended and is about nobody known, so erasure could not find it. If the ledger has it, it ends
    # there too. Otherwise it is left out, for this reason.
    unless_held: str | None = None
    # Who said it, in the store's own terms. It is kept as metadata, and gives no standing.
    author: str | None = None
    # The store records that a person wrote it, so it is written as whoever runs the import.
    by_person: bool = False
    # The agent that it is written as, in place of the format's own, and whether a person approved it.
    # With `by_person`, that is only if a source is lost, which would otherwise raise its standing.
    agent: str | None = None
    approved: bool = False
    # The only readers that the store allowed, like "role:owner". It goes in a scope of their own.
    grants: Sequence[str] = ()
    # Only those who could read its sources could read it.
    is_restricted: bool = False
    # It is no more certain than an inference, whatever its own kind.
    is_inferred: bool = False


@dataclass(frozen=True, slots=True)
class Skip:
    """Something that is left out. Skips are counted by reason, so a reason quotes nothing."""

    place: str
    reason: str
    # The memory that the entry is a copy of, which has therefore not gone from the file.
    memory: str | None = None
    # What it holds is unknown, so nothing can be said to have gone.
    is_unread: bool = False


@dataclass(frozen=True, slots=True)
class Note:
    """Something that the user should know about how the input was read."""

    text: str
    # The input lacks some of its store, so nothing can be said to have gone.
    is_partial: bool = False


@dataclass(frozen=True, slots=True)
class Either:
    """Text that can be cut into entries in two ways. It stays cut as an earlier import cut it."""

    usual: Sequence[Entry | Skip]
    other: Sequence[Entry | Skip]
    # The ids that show that it was imported the other way, and their format if that is another.
    other_ids: Sequence[str]
    other_format: str | None = None


Item = Entry | Skip | Note | Either


@dataclass(frozen=True)
class Reader:
    # What `--format` takes.
    name: str
    # Fits "Read as ...", like "a Hermes home".
    description: str
    recognises: Callable[[Source], bool]
    # Raises `Invalid` or `TooLarge`, naming the place, for input that cannot be read.
    read: Callable[[Source, Options], Iterator[Item]]
    # An agent's store: it is written as an agent, and a citation of something absent is dropped.
    is_store: bool = field(default=True, kw_only=True)
    # Formats that name the same space of ids here share it. By default each has its own.
    ids: str | None = field(default=None, kw_only=True)


def agent_for(name: str) -> str:
    """The agent that speaks for a store, or for an agent of another ledger."""
    return f"{name.removesuffix('-import')[:200]}-import"
