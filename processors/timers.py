"""Timers record that deadlines have passed. Nothing depends on their being punctual."""

import hashlib

from mnemolog.events.ids import EVENT
from mnemolog.events.sealing import StoredEvent, seal
from mnemolog.projections.rows import HeadRow


def due_event(head: HeadRow, now: int) -> StoredEvent | None:
    if head.next_deadline is None or head.next_deadline > now:
        return None
    # The same id until the log moves on, so that sending it again is a harmless second delivery.
    digest = hashlib.sha256(f"{head.hash} {head.next_deadline}".encode()).hexdigest()
    return seal({"type": "deadlines_passed", "id": f"{EVENT}_{digest[:16]}", "at": now}, None)
