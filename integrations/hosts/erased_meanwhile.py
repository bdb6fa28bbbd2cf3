"""Whether an erasure would have taken a turn, had the ledger been able to record that turn in time.

The ledger keeps only the sort of an erasure's selectors, so this goes by the sender's other records.
"""

from datetime import UTC, datetime, timedelta
from functools import cached_property

from mnemolog.events.errors import NotFound
from mnemolog.integrations.hosts.turns import Turn
from mnemolog.ledger.api import Ledger


class ErasedMeanwhile:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    @cached_property
    def _latest(self) -> dict[str, datetime]:
        """By this machine's clock, which may differ from the ledger's. It errs late, by up to one call."""
        sorts = self._ledger.status().seconds_since_erasure_by
        return {sort: datetime.now(UTC) - timedelta(seconds=ago) for sort, ago in sorts.items()}

    def covers(self, turn: Turn) -> bool:
        since = {sort for sort, at in self._latest.items() if at >= turn.at}
        if "text" in since:
            return True
        if since and (witness := turn.decision or turn.previous):
            try:
                if self._ledger.decision(witness).erased:
                    return "names" in since or witness == turn.decision
            except NotFound:
                return True
            return False
        return "names" in since and not self._has_older_memory(turn)

    def _has_older_memory(self, turn: Turn) -> bool:
        """An erasure of the sender would have left none."""
        found = [m for each in turn.subjects for m in self._ledger.page(subject=each, limit=1).memories]
        return any(memory.recorded_at < turn.at for memory in found)
