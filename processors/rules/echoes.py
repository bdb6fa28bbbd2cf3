"""Recognises a claim that only repeats what the ledger holds, or has already put right."""

import hashlib
from typing import NamedTuple

import orjson

from mnemolog.events.types import Claim, Corrected
from mnemolog.processors.rules import outdating
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow, MemoryRow


def fingerprint(claim: Claim) -> str:
    """A hash of random tokens, and so no digest of the content."""
    fields = (
        (claim.kind, claim.text, claim.key, claim.source, claim.condition),
        (claim.subjects, claim.tags, claim.details, claim.derived_from, claim.overrides, claim.merges),
        (claim.observed_at, claim.valid_from, claim.valid_until, claim.review_after),
    )
    return hashlib.blake2b(orjson.dumps(fields), digest_size=10).hexdigest()


class Repetition(NamedTuple):
    """A claim, with the memories that it cites resolved."""

    claim: Claim
    actor: ActorRow
    cited: tuple[str, ...]

    def twins(self, state: State, fingerprint: str) -> list[MemoryRow]:
        """Memories with the same text in the same scope: the latest, and the latest exact copies."""
        ids = state.names.recent_holders(self.claim.text)
        if not ids:
            return []
        return self._known(state, [*ids, *state.names.recent_holders(fingerprint)])

    def _known(self, state: State, ids: list[str]) -> list[MemoryRow]:
        state.memories.load(ids)
        twins = (state.memories[id] for id in ids)
        return [
            twin for twin in twins if self.claim.key in (None, twin.key) and self.actor.knows_as_writer(twin)
        ]

    def echoes(self, memory: MemoryRow) -> bool:
        if memory.phase == "pending":
            stands = memory.actor == self.actor.id
        elif memory.status in ("active", "scheduled"):
            stands = memory.phase == "live" or self.claim.valid_from is not None
        elif memory.fills_history:
            stands = memory.phase == "expired" and self.claim.valid_until is not None
        else:
            # An agent cannot clear a flag by saying the same thing again.
            stands = memory.is_open and (not self.actor.is_person or bool(self.cited))
        adds_authority = self.actor.is_person and not memory.is_endorsed
        is_same = self.claim.text == memory.text and self.adds_nothing_to(memory)
        return stands and not adds_authority and is_same

    def restates(self, state: State, memory: MemoryRow) -> bool:
        """Whether a plain note's own writer says it afresh, and is not copying it from a read or a file."""
        claim = self.claim
        is_own = claim.version > 1 and memory.actor == self.actor.id and memory.phase == "live"
        is_plain = not memory.key and memory.observed_at is None and memory.valid_from is None
        if not (is_own and is_plain) or self.cited or claim.marks or claim.unless_erased:
            return False
        return not (claim.decision and memory.id in state.decisions.shown_to(claim.decision))

    def answers_a_mark_on(self, state: State, memory: MemoryRow) -> bool:
        """It is then news, as it would be had the finding withheld the memory."""
        later = [state.memories[id] for id in memory.outdated_by]
        findings = (outdating.finding_on(state, memory, each.id) for each in later)
        are_marks = bool(later) and all(finding and finding.state == "marked" for finding in findings)
        return are_marks and (self.actor.is_person or all(each.actor == self.actor.id for each in later))

    def adds_nothing_to(self, memory: MemoryRow) -> bool:
        claim = self.claim
        # `report` is what a caller gets by naming no kind.
        same_kind = claim.kind == memory.kind or (claim.kind == "report" and memory.kind != "source")
        return (
            same_kind
            and claim.source in (None, memory.source)
            and claim.condition in (None, memory.condition)
            and claim.observed_at in (None, memory.observed_at)
            and claim.valid_from in (None, memory.valid_from)
            and claim.valid_until in (None, memory.valid_until)
            and claim.review_after in (None, memory.review_after)
            and set(claim.subjects) <= set(memory.subjects)
            and set(claim.tags) <= set(memory.tags)
            and set(claim.details) <= set(memory.details)
            and set(claim.overrides) <= set(memory.overrides)
            and set(claim.merges) <= set(memory.merges)
            and set(self.cited) <= {memory.id, *memory.cited, *memory.basis}
        )

    def drops_nothing_from(self, memory: MemoryRow) -> bool:
        """A correction lists every field, so one that it leaves out is a change."""
        claim = self.claim
        return (
            (claim.kind == memory.kind or memory.kind == "evidence")
            and (claim.condition, claim.observed_at) == (memory.condition, memory.observed_at)
            and (claim.valid_until, claim.review_after) == (memory.valid_until, memory.review_after)
            and set(claim.subjects) == set(memory.subjects)
            and set(claim.tags) == set(memory.tags)
            and set(claim.details) == set(memory.details)
            and set(claim.overrides) == set(memory.overrides)
            and (claim.version == 1 or self._keeps_origins_of(memory))
        )

    def _keeps_origins_of(self, memory: MemoryRow) -> bool:
        claim = self.claim
        keeps_sources = isinstance(claim, Corrected) and claim.keeps_sources
        is_alike = (claim.source, claim.valid_from) == (memory.source, memory.valid_from)
        return is_alike and (keeps_sources or set(memory.basis) <= set(self.cited) or memory.id in self.cited)

    def reverted(self, state: State, twins: list[MemoryRow]) -> MemoryRow | None:
        """The memory that an agent would bring back, though someone else has ended it."""
        if self.actor.is_person:
            return None
        # Exact twins decide where there are any, since the correction may have been of the punctuation.
        if not twins and self.claim.gist:
            twins = self._known(state, state.names.recent_holders(self.claim.gist))
        if any(twin.is_open for twin in twins):
            return None
        last = next((twin for twin in twins if twin.has_ended), None)
        if last is None or last.ended_by in (None, self.actor.id):
            return None
        # New evidence may reopen what another agent settled, but not what a person did.
        return last if was_ended_by_person(state, last) or self.adds_nothing_to(last) else None


def was_ended_by_person(state: State, memory: MemoryRow) -> bool:
    ender = state.actor(memory.ended_by) if memory.ended_by else None
    return ender is not None and ender.is_person
