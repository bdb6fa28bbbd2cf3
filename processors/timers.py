"""Timers apply retention, and record that deadlines have passed. Reads answer the same if they are late."""

import hashlib

from mnemolog.events.ids import ERASURE, EVENT
from mnemolog.events.sealing import StoredEvent, seal
from mnemolog.events.types import RetentionDue
from mnemolog.processors.rules import retention
from mnemolog.processors.state import State
from mnemolog.projections.rows import HeadRow


def due_event(head: HeadRow, now: int) -> StoredEvent | None:
    return _retention_event(head, now) or deadline_event(head, now)


def deadline_event(head: HeadRow, now: int) -> StoredEvent | None:
    return _event("deadlines_passed", EVENT, head, now) if _has_passed(head.next_deadline, now) else None


def withhold_overdue(state: State, now: int) -> None:
    """Make a read-only state look as it will once a sweep that is due has run."""
    if (timer := _retention_event(state.head, now)) and isinstance(timer.event, RetentionDue):
        shown, state.now = state.now, now
        retention.sweep(state, timer.event)
        state.now = shown


def _retention_event(head: HeadRow, now: int) -> StoredEvent | None:
    return _event("retention_due", ERASURE, head, now) if _has_passed(head.retention_due, now) else None


def _has_passed(due: int | None, now: int) -> bool:
    return due is not None and due <= now


def _event(type: str, prefix: str, head: HeadRow, now: int) -> StoredEvent:
    # The same id until the log moves on, so that sending it again is a harmless second delivery.
    digest = hashlib.sha256(head.hash.encode()).hexdigest()
    return seal({"type": type, "id": f"{prefix}_{digest[:16]}", "at": now}, None)
