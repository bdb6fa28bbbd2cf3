"""An event's stored bytes: its envelope as JSON, a newline, then its payload under AES-256-GCM."""

import os
import zlib
from collections.abc import Callable
from functools import cache, reduce
from operator import or_
from typing import Annotated, Any, NamedTuple

import orjson
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import Field, TypeAdapter, ValidationError

from mnemolog.events.errors import Corrupt
from mnemolog.events.types import EVENT_TYPES, FORMAT_VERSION, Event

# An `EventPayload` as JSON.
Payload = dict[str, Any]

# A key seals exactly one message, so a constant nonce is safe.
_NONCE = bytes(12)
# JSON can make text six times longer; compression keeps the largest allowed event in one record.
_COMPRESS_ABOVE_BYTES = 64 * 1024


class StoredEvent(NamedTuple):
    event: Event
    data: bytes
    # Known only to the writer, which then need not fetch the key and open the payload again.
    key: bytes | None = None
    body: bytes | None = None

    @property
    def is_sealed(self) -> bool:
        return self.data.index(b"\n") + 1 < len(self.data)

    def open(self, key: bytes) -> bytes:
        """The payload, as JSON."""
        envelope, _, sealed = self.data.partition(b"\n")
        try:
            plain = AESGCM(key).decrypt(_NONCE, sealed, envelope)
        except (InvalidTag, ValueError):
            raise Corrupt(f"event {self.event.id} does not open with its key: one was altered") from None
        return plain if plain.startswith(b"{") else zlib.decompress(plain)


def seal(
    fields: dict[str, Any], payload: Payload | None, resolve: Callable[[Any], Any] | None = None
) -> StoredEvent:
    """Build an event, and seal its payload under a new key, bound to the envelope.

    `resolve` gives the value of each placeholder in the fields: whatever is not plain JSON.
    """
    envelope = orjson.dumps({"version": FORMAT_VERSION, **fields}, resolve, orjson.OPT_PASSTHROUGH_DATACLASS)
    # Parsed from the very bytes that a rebuild will read.
    event = _envelopes().validator.validate_json(envelope)
    if not payload:
        return StoredEvent(event, envelope + b"\n")
    key, body = os.urandom(32), orjson.dumps(payload)
    return StoredEvent(
        event, envelope + b"\n" + AESGCM(key).encrypt(_NONCE, packed(body), envelope), key, body
    )


def packed(body: bytes) -> bytes:
    return zlib.compress(body, 1) if len(body) > _COMPRESS_ABOVE_BYTES else body


def decode(data: bytes) -> StoredEvent:
    envelope, newline, _ = data.partition(b"\n")
    try:
        event = _envelopes().validate_json(envelope)
    except ValidationError:
        event = None
    if event is None or not newline or event.version > FORMAT_VERSION:
        raise Corrupt(
            f"the log holds an event that this release (format {FORMAT_VERSION}) cannot read: "
            "a newer release wrote it, and this one must be upgraded, or it is damaged"
        )
    return StoredEvent(event, data)


@cache
def _envelopes() -> TypeAdapter[Event]:
    any_event: Any = Annotated[reduce(or_, EVENT_TYPES.values()), Field(discriminator="type")]
    return TypeAdapter(any_event)
