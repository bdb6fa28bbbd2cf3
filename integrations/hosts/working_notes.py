"""Notes on the task in hand. They end with their session, and never take a lasting memory with them."""

from datetime import datetime, timedelta
from typing import Any

from mnemolog.events.errors import Conflict
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.memories.results import Memory

WORKING_NOTE = "working-note"

# A note ends then even if its host never says that the session has.
_LIFETIME = timedelta(days=1)


def remember(ledger: Ledger, at: datetime, *, working_note: bool = False, **fields: Any) -> Memory:
    return _note(ledger, at, fields) if working_note else _lasting(ledger, fields)


def expire(ledger: Ledger, session: str) -> None:
    for note in list(ledger.memories(tag=WORKING_NOTE, actor=ledger.whoami().name)):
        if note.session == session:
            ledger.expire(note.id, reason="Its session ended")


def listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _note(ledger: Ledger, at: datetime, fields: dict[str, Any]) -> Memory:
    held = (
        ledger.memories(scope=fields["scope"] or ledger.whoami().narrowed_to, key=fields["key"])
        if "key" in fields
        else ()
    )
    for memory in held:
        if WORKING_NOTE not in memory.tags:
            raise Conflict(f"that key holds the lasting memory {memory.id}: give the note another, or none")
    tags = [*listed(fields.get("tags")), WORKING_NOTE]
    note = {"valid_until": at + _LIFETIME, **fields, "tags": tags}
    return ledger.remember(**note, hints=True)


def _lasting(ledger: Ledger, fields: dict[str, Any]) -> Memory:
    memory = ledger.remember(**fields, hints=True)
    if WORKING_NOTE not in memory.tags or WORKING_NOTE in listed(fields.get("tags")):
        return memory
    # The ledger took it for an echo of a note, with which it would end. A date makes it say more.
    return ledger.remember(**{"observed_at": memory.recorded_at, **fields, "request_id": None})
