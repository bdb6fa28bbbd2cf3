"""What a run went on without, while the ledger was down."""

import threading

from langgraph.store.base import GetOp, Op, PutOp, SearchOp

from mnemolog.integrations.hosts import wording
from mnemolog.integrations.langgraph.items import composed

_WAITING = "A change to memory in this turn waits for a person's approval, and is not in effect."

# A namespace, and a key in it or None for all that is under it.
_Place = tuple[tuple[str, ...], str | None]


class Missed:
    def __init__(self) -> None:
        self._code: str | None = None
        self._unread: set[_Place] = set()
        self._has_unsaved = False
        # A write of its own waits for a person.
        self.has_waiting = False
        self._lock = threading.Lock()

    def add(self, op: Op | None, code: str) -> None:
        with self._lock:
            self._code = code
            self._has_unsaved |= isinstance(op, PutOp)
            if isinstance(op, GetOp | SearchOp):
                self._unread.add(_place_of(op))

    def was_read(self, op: Op) -> None:
        if isinstance(op, GetOp | SearchOp):
            with self._lock:
                self._unread.discard(_place_of(op))

    def hides(self, put: PutOp) -> bool:
        """Whether the run was told that nothing is there, when the ledger had not answered."""
        namespace, key = _place_of(put)
        with self._lock:
            above = ((namespace[:depth], None) for depth in range(len(namespace) + 1))
            return not self._unread.isdisjoint([(namespace, key), *above])

    def notice(self) -> str:
        return " ".join(filter(None, [self._outage(), _WAITING if self.has_waiting else ""]))

    def _outage(self) -> str:
        if self._code is None:
            return ""
        unsaved = " What was to be saved in this turn may not have been." if self._has_unsaved else ""
        return wording.UNAVAILABLE.format(code=self._code) + unsaved


def _place_of(op: GetOp | PutOp | SearchOp) -> _Place:
    if isinstance(op, SearchOp):
        return tuple(composed(op.namespace_prefix)), None
    return tuple(composed(op.namespace)), composed([op.key])[0]
