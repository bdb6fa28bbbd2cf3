"""The hash chain over a space's events and their outcomes."""

import hashlib
from typing import NamedTuple

import orjson

GENESIS = "0" * 64

ACCEPTED = "accepted"
PROPOSED = "proposed"  # accepted as a request, which waits for a person
ECHO = "echo"  # accepted, and changed nothing


class Outcome(NamedTuple):
    # One of the three above, or the reason for a refusal.
    code: str
    # What the event made or acted on; for a refusal, what stood in its way.
    subject: str | None = None
    ids: tuple[str, ...] = ()
    # For a retry, the position of the attempt whose outcome this repeats.
    repeats: int | None = None

    @property
    def refused(self) -> bool:
        return self.code not in (ACCEPTED, PROPOSED, ECHO)


def extend(head: str, event: bytes, outcome: Outcome) -> str:
    result = orjson.dumps(tuple(outcome))
    return hashlib.sha256(b"".join((bytes.fromhex(head), len(event).to_bytes(8), event, result))).hexdigest()
