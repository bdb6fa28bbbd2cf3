"""Timers apply retention, and record that deadlines have passed. A deadline holds even if they are late."""

import hashlib

from mnemolog.events.ids import ERASURE, EVENT
from mnemolog.events.sealing import StoredEvent, seal
from mnemolog.projections.rows import HeadRow


def due_event(head: HeadRow, now: int) -> StoredEvent | None:
    if head.retention_due is not None and head.retention_due <= now:
        type, prefix = "retention_due", ERASURE
    elif head.next_deadline is not None and head.next_deadline <= now:
        type, prefix = "deadlines_passed", EVENT
    else:
        return None
    # The same id until the log moves on, so that sending it again is a harmless second delivery.
    digest = hashlib.sha256(head.hash.encode()).hexdigest()
    return seal({"type": type, "id": f"{prefix}_{digest[:16]}", "at": now}, None)
