"""An event before it is written: names not yet turned into tokens, and a payload not yet sealed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec, cast

import orjson
from sqlalchemy import Connection

from mnemolog.events import ids
from mnemolog.events.errors import NotFound, TooLarge, Unavailable
from mnemolog.events.sealing import StoredEvent, packed, seal
from mnemolog.events.text import normalized
from mnemolog.events.types import Event, EventPayload
from mnemolog.ledger.actors.credentials import Credential
from mnemolog.ledger.spellings import standardised
from mnemolog.processors.state import State
from mnemolog.storage import records, spaces, vault
from mnemolog.storage.spaces import Space
from mnemolog.storage.vault import Name
from mnemolog.storage.vault import scope_names as scope_names

MAX_RUN_EVENTS = 1000
_ENVELOPE_BYTES = 750
_REFERENCE_BYTES = 32

Fields = ParamSpec("Fields")


@dataclass(frozen=True, slots=True)
class Earlier:
    """Stands for what the draft at this index of the same write turns out to be."""

    index: int


class Draft:
    """`Draft(Attested, AttestationPayload(against=...), target=id)`: an event's class, payload and fields.

    A `Name` or an `Earlier` stands for a token or an id, alone or in lists. What is None is left out.
    """

    __slots__ = ("_standard", "actor", "content", "event", "fields", "id_prefix", "payload", "request")

    def __init__(
        self,
        event: Callable[Fields, Event],
        payload: EventPayload | None,
        /,
        *_: Fields.args,
        **fields: Fields.kwargs,
    ) -> None:
        self.event = cast(type[Event], event)
        if payload is not None and type(payload) is not self.event.payload:
            raise TypeError(f"the payload of {self.event.__name__} is a {self.event.payload.__name__}")
        self.fields = _given(fields)
        self.payload = {} if payload is None else _given(vars(payload))
        self.id_prefix = self.event.id_prefix
        self.request: Name | str | None = None
        self.content: Name | None = None
        # If it is not the writer's own.
        self.actor: str | None = None
        self._standard: dict[str, Any] | None = None

    def identify(self, actor: str, request_id: str | None, content: object = None) -> "Draft":
        """Make a retry get this draft's first outcome. By default its content is all that it says.

        Ledgers keep a digest of that, so a field that a draft gains must be None unless it is used.
        """
        if request_id is not None:
            said = (self.event.tag, self.fields, self.payload) if content is None else content
            encoded = orjson.dumps((actor, request_id, said), default=list, option=orjson.OPT_SORT_KEYS)
            self.request = request_name(actor, request_id)
            self.content = Name("content", encoded.decode())
        return self

    def envelope(self, id: str, now: int, actor: str, **context: object) -> dict[str, Any]:
        """For `seal`, with its placeholders still in it."""
        stamp = {"type": self.event.tag, "id": id, "at": now, "actor": self.actor or actor, **context}
        return _given({**stamp, **self._sealed_fields(), "request": self.request, "content": self.content})

    def names(self) -> list[Name]:
        values = _flat([*self._sealed_fields().values(), self.request, self.content])
        return [each for each in values if type(each) is Name]

    def _sealed_fields(self) -> dict[str, Any]:
        if self._standard is None:
            self._standard = standardised(self.event, self.fields)
        return self.fields | self._standard

    def size(self) -> int:
        """An upper bound, in bytes, for all but a read's frame, which is always written alone."""
        references = len(_flat(self.fields.values()))
        return _ENVELOPE_BYTES + len(orjson.dumps(self.payload)) + _REFERENCE_BYTES * references

    def checked_for_size(self) -> "Draft":
        """Refuse now what `Run.seal` would refuse only after a batch's earlier runs were written."""
        if (size := records.HEADER_BYTES + self.size()) > records.MAX_RECORD_BYTES:
            body = orjson.dumps(self.payload)
            check_typed_size(self.payload.values(), besides=size - len(body))
            _check_size(size - len(body) + len(packed(body)))
        return self


@dataclass(frozen=True, slots=True)
class Run:
    """Drafts that are written together, from `start`, and the subjects of those before them."""

    drafts: Sequence[Draft]
    start: int
    subjects: Sequence[str | None]
    actor: str
    credential: Credential | None
    # Where the writer folds, this gets the transaction and its state before they are let go.
    on_folded: Callable[[Connection, State, list[StoredEvent]], None] | None = None
    # The space was empty when the call began, so a restore may have taken it over since.
    may_be_restored: bool = False

    def seal(self, connection: Connection, space: Space, now: int) -> list[StoredEvent]:
        """Turn the drafts into events, and put their keys and names in the vault."""
        if self.may_be_restored and spaces.require_no_restore(connection, space).uid != space.uid:
            raise Unavailable("a restore into this space came first, so nothing was written: try again")
        shown, wanted = self.credential, {each for draft in self.drafts for each in draft.names()}
        tokens = vault.tokenize(connection, space, map(shown.own, wanted) if shown else wanted)
        # Only now, since the drafts may be the first to name the token's own scope.
        bounds = shown and shown.bounds(connection, space, for_the_log=True)
        stamp = {"credential": shown and shown.id, "bounds": bounds and bounds.model_dump()}
        events: list[StoredEvent] = []

        def resolve(value: Name | Earlier) -> str | None:
            if isinstance(value, Name):
                return tokens[shown.own(value) if shown else value]
            in_this_run = value.index >= self.start
            return events[value.index - self.start].event.id if in_this_run else self.subjects[value.index]

        for draft in self.drafts:
            id, after = ids.new_id(draft.id_prefix), events[-1].event.id if events else None
            envelope = draft.envelope(id, now, self.actor, **stamp, after=after)
            events.append(seal(envelope, draft.payload, resolve))
        _check_size(records.size_of(stored.data for stored in events))
        vault.store_keys(connection, space, events)
        return events


@dataclass(frozen=True, slots=True)
class Sealed:
    """In place of a `Run`: events of the ledger's own, which have no actor, names or payload."""

    # Gives them, in the transaction that writes them.
    choose: Callable[[Connection], Sequence[StoredEvent]]
    on_folded: None = None

    def seal(self, connection: Connection, space: Space, now: int) -> list[StoredEvent]:
        return list(self.choose(connection))


def check_typed_size(values: Iterable[object], besides: int = 0) -> None:
    """Text counts as its UTF-8 bytes: neither what JSON adds to it, nor what compression takes away."""
    typed = [each for each in _flat(values) if each is not None]
    _check_size(
        besides + sum(len(each.encode() if isinstance(each, str) else orjson.dumps(each)) for each in typed)
    )


def _check_size(size: int) -> None:
    if size > records.MAX_RECORD_BYTES:
        raise TooLarge(f"this write is {size:,} bytes in all, over the limit of {records.MAX_RECORD_BYTES:,}")


def next_run(drafts: Sequence[Draft], start: int) -> Sequence[Draft]:
    """As many drafts as are sure to fit in one record, and at least one."""
    if start + 1 == len(drafts):
        return drafts[start:]
    end, size = start, records.HEADER_BYTES
    while end < min(len(drafts), start + MAX_RUN_EVENTS):
        size += drafts[end].size()
        if size > records.MAX_RECORD_BYTES:
            break
        end += 1
    return drafts[start : max(end, start + 1)]


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _flat(values: Iterable[Any]) -> list[Any]:
    flat = []
    for value in values:
        if type(value) is list:
            flat += _flat(value)
        else:
            flat.append(value)
    return flat


def name(kind: str, text: str) -> Name:
    """The same name, however its accents were composed."""
    return Name(kind, normalized(text))


def optional_name(kind: str, text: str | None) -> Name | None:
    return None if text is None else name(kind, text)


def names(kind: str, texts: Sequence[str] | None) -> list[Name] | None:
    return list(dict.fromkeys(name(kind, text) for text in texts)) if texts else None


def request_name(actor: str, request_id: str) -> Name:
    return Name("request", f"{actor}\0{request_id}")


def checked_id(id: str) -> str:
    """Whatever is not an id may be typed text, which must not reach the log."""
    if not ids.is_well_formed(id):
        raise NotFound(f"nothing has the id {id[:80]!r}: an id looks like m_3f9a0c1d2b4e5f60")
    return id
