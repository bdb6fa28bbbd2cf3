"""Reads each turn once. It keeps no state of its own: a turn is done once its decision has an outcome."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from mnemolog.events.errors import Conflict, Erased, NotFound
from mnemolog.integrations.extraction import claims
from mnemolog.integrations.extraction.claims import Claim, Dropped
from mnemolog.integrations.hosts.identity import as_agent
from mnemolog.integrations.hosts.turns import CAPTURED
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.results import Result
from mnemolog.processors.inference.chat import ChatEndpoint, Unanswered

EXTRACTED = "extracted"

_QUERY = "Extract memories from a turn"
_DECISIONS_A_PAGE = 500


class Extracted(Result):
    turn: str
    memories: list[str]
    dropped: dict[Dropped, int]
    # Why the turn is left for the next start.
    failure: str | None = None


class Extractor:
    """Given the owner's ledger, it acts as `agent`, created on first use."""

    def __init__(
        self, ledger: Ledger, endpoint: ChatEndpoint, *, scope: str | None = None, agent: str = "extractor"
    ) -> None:
        self._ledger = as_agent(ledger, agent)
        self._endpoint = endpoint
        self._scope = scope
        self._done = set(self._done_before())
        self._after = 0

    def run(self) -> Iterator[Extracted]:
        """Work through the turns that are waiting, oldest first. Call it again for newer ones."""
        while turns := self._ledger.page(
            scope=self._scope, kind=["source"], tag=CAPTURED, after=self._after
        ).memories:
            for turn in turns:
                if turn.id not in self._done and (extracted := self._attempt(turn.id)):
                    yield extracted
                self._after = turn.position

    def _done_before(self) -> Iterator[str]:
        actor, before = self._ledger.whoami().id, None
        while True:
            page = self._ledger.decisions(actor=actor, before=before, limit=_DECISIONS_A_PAGE)
            for decision in page.decisions:
                # Retention takes a decision's query and outcome, but not what it was served.
                if decision.erased or (decision.query == _QUERY and decision.outcome):
                    yield from decision.memories
            if (before := page.next) is None:
                return

    def _attempt(self, id: str) -> Extracted | None:
        """None if the turn has ended or been erased meanwhile."""
        try:
            turn = self._ledger.get(id)  # The model is slow, so the page may be old by now.
            if turn.status != "active":
                return None
            return self._record(turn, *claims.sift(self._endpoint.ask(claims.question(turn)), turn))
        except Unanswered as cause:
            return Extracted(turn=id, memories=[], dropped={}, failure=str(cause))
        except (Erased, NotFound):
            return None

    def _record(self, turn: Memory, kept: list[Claim], dropped: Counter[Dropped]) -> Extracted | None:
        read = self._ledger.context(_QUERY, scope=turn.scope, ids=[turn.id])
        if [memory.id for memory in read.memories] != [turn.id]:
            return None
        records = [
            {
                **claim.model_dump(),
                "scope": _home_of(turn),
                "derived_from": [turn.id],
                "decision": read.decision,
                "session": turn.session,
                "subjects": turn.subjects,
                "observed_at": turn.observed_at or turn.recorded_at,
                "tags": [EXTRACTED],
                "metadata": {"model": self._endpoint.model},
                "request_id": f"extract {turn.id} {number}",
            }
            for number, claim in enumerate(kept)
        ]
        ids: list[str] = []
        # The request ids are taken if another process got here first, or stopped before its outcome.
        with suppress(Conflict, Erased):
            ids = [memory.id for memory in self._ledger.remember_many(records)]
        outcome = f"Kept {len(ids)} and dropped {dropped.total()}"
        self._ledger.decide(
            read.decision, outcome, metadata={"model": self._endpoint.model, "dropped": dropped}
        )
        return Extracted(turn=turn.id, memories=ids, dropped=dropped)


def _home_of(turn: Memory) -> str | None:
    """Plugins keep turns one scope below the memories that they bear on."""
    above, _, last = (turn.scope or "").rpartition("/")
    return above if last == "turns" else turn.scope
