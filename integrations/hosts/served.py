"""What a session has been shown, so that it can be told when some of that is erased.

The ledger cannot tell it: an erasure takes the session's name from the decisions that saw the memory.
"""

import sys
from collections.abc import Iterable

from mnemolog.api import Ledger
from mnemolog.events.errors import NotFound
from mnemolog.integrations.hosts import wording
from mnemolog.results import Memory

_MOST_WATCHED = 200


class Served:
    """It holds ids alone, latest first, so an erasure has nothing to reach here."""

    def __init__(self) -> None:
        self._ids: list[str] = []
        self._erased: list[str] = []

    def add(self, memories: Iterable[Memory]) -> None:
        self._ids = _latest([sys.intern(memory.id) for memory in memories], self._ids)

    def notice(self, ledger: Ledger) -> str:
        """A line to follow the block, or nothing. It is repeated, because a host may drop earlier prompts."""
        try:
            memories = ledger.get_many(self._ids) if self._ids else []
        except NotFound:  # The actor's grants have been narrowed.
            memories, self._ids = [], []
        self._erased = _latest([memory.id for memory in memories if memory.status == "erased"], self._erased)
        self._ids = [id for id in self._ids if id not in self._erased]
        return wording.erased(self._erased)


def _latest(new: list[str], old: list[str]) -> list[str]:
    return list(dict.fromkeys([*new, *old]))[:_MOST_WATCHED]
