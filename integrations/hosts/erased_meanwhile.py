"""What an erasure leaves of a turn that the ledger could not record in time.

The ledger keeps only the sort of an erasure's selectors, so this goes by what survived it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from mnemolog.events.errors import NotFound
from mnemolog.events.text import caseless
from mnemolog.integrations.hosts.turns import Turn
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.context.results import Decision


@dataclass(frozen=True)
class Spared:
    # Only parts of these may be stored. With None, any text may.
    texts: Sequence[str] | None = None
    # Whether the sender, the session and the scope may be named.
    names: bool = True

    def has(self, text: str) -> bool:
        """A phrase that is not in a text is in no part of it."""
        if self.texts is None or not (part := caseless(text).strip()):
            return True
        return any(part in caseless(whole) for whole in self.texts)


def spared_of(turn: Turn, ledger: Ledger) -> Spared:
    """Ask anew for each turn and write, since an erasure can come between two."""
    since = _sorts_since(turn.at, ledger) if turn.met_outage else set()
    if not since:
        return Spared()
    witness = _surviving(turn.witness, ledger)
    is_own = turn.witness is not None and turn.witness == turn.decision
    if not witness and (is_own or ("names" in since and _may_be_gone(turn, ledger))):
        return Spared(texts=(), names=False)
    if "text" not in since:
        return Spared()
    # Another record proves nothing: the erasure may have been for this session or sender alone.
    return Spared(texts=(witness.query or "", witness.outcome or "") if witness and is_own else ())


def _sorts_since(start: datetime, ledger: Ledger) -> set[str]:
    """By this machine's clock, which may differ from the ledger's. It errs late, by up to one call."""
    sorts = ledger.seconds_since_erasures()
    return {sort for sort, ago in sorts.items() if datetime.now(UTC) - timedelta(seconds=ago) >= start}


def _surviving(id: str | None, ledger: Ledger) -> Decision | None:
    try:
        found = ledger.decision(id) if id else None
    except NotFound:  # An erasure that empties a scope takes its name too.
        return None
    return found if found and not found.erased else None


def _may_be_gone(turn: Turn, ledger: Ledger) -> bool:
    """An erasure of the sender would have taken the witness, and left them no older memory."""
    found = (m for each in turn.subjects for m in ledger.page(subject=each, limit=1).memories)
    return turn.witness is not None or not any(memory.recorded_at < turn.at for memory in found)
