"""Erasure, legal holds, aliases and retention."""

from collections.abc import Iterable
from typing import Literal

from mnemolog.events.ids import ALIASES, ERASURE, HOLD
from mnemolog.events.types.base import (
    Event,
    EventPayload,
    Ids,
    Kind,
    NotePayload,
    ScopePayload,
    Targeted,
    Tokens,
)


class Selecting(Event):
    """Picks the memories and decisions that match every selector given."""

    # Every version of these memories.
    ids: Ids | None = None
    # About this subject, under any of its aliases.
    subject: str | None = None
    # The subject as it was typed, which is all that a memory of format 1 may have inherited.
    spellings: Tokens = ()
    # What uses all of these: a source, scope, tag or session each.
    using: Tokens = ()

    @property
    def subject_names(self) -> Tokens:
        return (self.subject, *self.spellings) if self.subject else ()

    def names(self) -> Iterable[str | None]:
        return (*self.subject_names, *self.using)


class SessionsPayload(EventPayload):
    # Encrypted once more, so that the projections have none of their names in the clear.
    sessions: str | None = None


class ErasureRequested(Selecting):
    id_prefix = ERASURE
    payload = SessionsPayload

    type: Literal["erasure_requested"] = "erasure_requested"
    # Exactly these versions and decisions. The writer finds them, since rules read no text.
    among: Ids | None = None
    # An actor whose name goes, while its id stays.
    actor_name: str | None = None
    keep_decisions: bool = False
    # Scopes whose names give the subject away. While a grant or policy uses one, erasure is incomplete.
    naming: Tokens = ()
    # An erasure that takes several events: the one that began it, and whether more follow.
    continues: str | None = None
    more: bool = False
    # Versions and decisions that go whatever the selectors match.
    also: Ids = ()
    # What may concern the request, and keeps it incomplete until it is erased or a person keeps it.
    undecided: Ids = ()
    kept: Ids = ()
    # The position up to which the writer looked for those.
    searched: int | None = None
    # A digest of the ids that the caller was shown. If others would go, nothing does.
    shown: str | None = None
    # A digest of the decisions and turns whose sessions are listed. If they have changed, they all wait.
    listed: str | None = None
    # The parts whose waiting decisions and turns it takes.
    finishes: Ids = ()
    # Names that make an agent's later writes wait.
    suppress: Tokens = ()

    @property
    def is_whole_subject(self) -> bool:
        return bool(self.subject) and self.ids is None and self.among is None and not self.using

    def names(self) -> Iterable[str | None]:
        return (*super().names(), *self.suppress)


class ErasureFiled(Targeted):
    """Gives an erasure its case reference."""

    payload = NotePayload

    type: Literal["erasure_filed"] = "erasure_filed"


class SessionsCleared(Targeted):
    """The hosts' transcripts that had a copy of what an erasure took have been dealt with."""

    type: Literal["sessions_cleared"] = "sessions_cleared"


class SuppressionLifted(Event):
    type: Literal["suppression_lifted"] = "suppression_lifted"
    name: str

    def names(self) -> Iterable[str | None]:
        return (self.name,)


class SubjectExported(Event):
    """It keeps no name: once nothing else uses the subject's token, that stands for nobody."""

    type: Literal["subject_exported"] = "subject_exported"
    subject: str

    def names(self) -> Iterable[str | None]:
        return (self.subject,)


class ErasureReapplied(Event):
    """Written by a restore: these were erased after the restored log ends. Nothing else goes with them."""

    id_prefix = ERASURE

    type: Literal["erasure_reapplied"] = "erasure_reapplied"
    # Memories, decisions, actors' names, aliases, and single events' payloads.
    ids: Ids


class HoldPayload(NotePayload):
    subject: str | None = None
    source: str | None = None
    scope: str | None = None
    tag: str | None = None
    session: str | None = None


class HoldPlaced(Selecting):
    """A legal hold, whose id is the event's. With no selector it covers the whole space."""

    id_prefix = HOLD
    payload = HoldPayload

    type: Literal["hold_placed"] = "hold_placed"


class HoldLifted(Targeted):
    type: Literal["hold_lifted"] = "hold_lifted"


class AliasesPayload(EventPayload):
    subject: str | None = None
    aliases: list[str] | None = None


class AliasesSet(Event):
    id_prefix = ALIASES
    payload = AliasesPayload

    type: Literal["aliases_set"] = "aliases_set"
    subject: str
    aliases: Tokens = ()
    # The same names as they were typed.
    spellings: Tokens = ()

    def names(self) -> Iterable[str | None]:
        return (self.subject, *self.aliases, *self.spellings)


class RetentionSet(Event):
    payload = ScopePayload

    type: Literal["retention_set"] = "retention_set"
    scope: Tokens = ()
    kind: Kind | Literal["decision"]
    # In microseconds. None removes the rule.
    keep_for: int | None = None
    derived: Literal["keep", "review", "erase"] = "keep"

    def names(self) -> Iterable[str | None]:
        return self.scope


class RetentionDue(Event):
    """Erases what has outlived its retention. With no actor, it is a timer's."""

    id_prefix = ERASURE

    type: Literal["retention_due"] = "retention_due"
