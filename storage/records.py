"""A Kafka record: one or more events of a space, authenticated under that space's key.

    version (1 byte) | space uid (16) | HMAC-SHA256 (32) | { length (4) | event }...

None of this framing enters the hash chain.
"""

import hmac
from collections.abc import Iterable, Iterator

from mnemolog.events.errors import Corrupt
from mnemolog.events.sealing import StoredEvent
from mnemolog.storage.spaces import Space

MAX_RECORD_BYTES = 1_000_000
LENGTH_BYTES = 4
_VERSION = b"\x01"
_UID_END = 17
HEADER_BYTES = _UID_END + 32


def pack(space: Space, events: Iterable[bytes]) -> bytes:
    prefix = _VERSION + bytes.fromhex(space.uid)
    body = b"".join(len(data).to_bytes(LENGTH_BYTES) + data for data in events)
    return prefix + hmac.digest(space.record_key, prefix + body, "sha256") + body


def fill(events: Iterable[StoredEvent]) -> Iterator[list[bytes]]:
    """Group events into as few records as will hold them, never splitting a run."""
    record: list[bytes] = []
    size, run_start = HEADER_BYTES, 0
    for stored in events:
        if stored.event.after is None:
            run_start = len(record)
        record.append(stored.data)
        size += LENGTH_BYTES + len(stored.data)
        if size > MAX_RECORD_BYTES:
            yield record[:run_start]
            record, run_start = record[run_start:], 0
            size = size_of(record)
    if record:
        yield record


def size_of(events: Iterable[bytes]) -> int:
    return HEADER_BYTES + sum(LENGTH_BYTES + len(data) for data in events)


def claimed_space(record: bytes) -> str:
    """The uid of the space that a record says it belongs to."""
    return record[1:_UID_END].hex()


def unpack(space: Space, record: bytes) -> list[bytes] | None:
    """A record's events, or None if it is not authentic."""
    prefix, mac, body = record[:_UID_END], record[_UID_END:HEADER_BYTES], record[HEADER_BYTES:]
    if not hmac.compare_digest(mac, hmac.digest(space.record_key, prefix + body, "sha256")):
        return None
    if not record.startswith(_VERSION):
        raise Corrupt("the log holds a record from a newer release: upgrade this one")
    events, start = [], 0
    while start < len(body):
        length = int.from_bytes(body[start : start + LENGTH_BYTES])
        start += LENGTH_BYTES + length
        events.append(body[start - length : start])
    return events
