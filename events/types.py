"""Event envelopes: all that the rules see, and all that the log holds in the clear.

An envelope has ids, times, fixed words and random tokens, never anything that a user typed.
What was typed travels beside it, in a sealed payload. A scope is one token for each of its
prefixes, outermost first.
"""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

FORMAT_VERSION = 1

Kind = Literal[
    "report", "evidence", "preference", "inference", "summary", "instruction", "skill", "pointer", "source"
]
Role = Literal["owner", "user", "agent", "guest"]
Tokens = tuple[str, ...]
Ids = tuple[str, ...]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Event(_Stored):
    version: int
    type: str
    id: str
    at: int
    actor: str | None = None
    # The token that the actor showed, so that a revocation takes effect in log order.
    credential: str | None = None
    request: str | None = None
    # Stands for the call's arguments, to tell a retry from a reused request id.
    content: str | None = None
    # The event before it in a run that is written together. If that is refused, so is this.
    after: str | None = None

    def names(self) -> Iterable[str | None]:
        """The tokens that this type of event carries."""
        return ()

    def tokens(self) -> list[str]:
        """Every token in the event that can be retired. A request's cannot."""
        return [token for token in (*self.names(), self.content) if token is not None]


class Claim(Event):
    """A new memory, whose id is the event's."""

    kind: Kind
    scope: Tokens = ()
    text: str  # the same for the same text in the same scope
    key: str | None = None  # the same for the same key in the same scope
    source: str | None = None
    session: str | None = None
    condition: str | None = None
    subjects: Tokens = ()
    tags: Tokens = ()
    details: Tokens = ()  # metadata and quote
    derived_from: Ids = ()
    overrides: Ids = ()
    merges: Ids = ()
    decision: str | None = None
    observed_at: int | None = None
    valid_from: int | None = None
    valid_until: int | None = None
    review_after: int | None = None
    proposed: bool = False  # an agent asks for a person's approval, though it may not need it

    def names(self) -> Iterable[str | None]:
        singles = (self.text, self.key, self.source, self.session, self.condition)
        return (*singles, *self.scope, *self.subjects, *self.tags, *self.details)


class Asserted(Claim):
    type: Literal["asserted"]


class Corrected(Claim):
    type: Literal["corrected"]
    target: str


class Targeted(Event):
    target: str


class Retracted(Targeted):
    type: Literal["retracted"]
    proposed: bool = False


class Expired(Targeted):
    type: Literal["expired"]


class Confirmed(Targeted):
    type: Literal["confirmed"]
    review_after: int | None = None


class Approved(Targeted):
    type: Literal["approved"]


class Rejected(Targeted):
    type: Literal["rejected"]


class Attested(Targeted):
    type: Literal["attested"]


class Released(Targeted):
    """A person lets a derivative be read by those who may not read its sources."""

    type: Literal["released"]


class FeedbackGiven(Targeted):
    type: Literal["feedback_given"]
    decision: str
    helpful: bool


class Signalled(Event):
    type: Literal["signalled"]
    condition: str
    scope: Tokens = ()

    def names(self) -> Iterable[str | None]:
        return (self.condition, *self.scope)


class SourceChanged(Event):
    type: Literal["source_changed"]
    source: str

    def names(self) -> Iterable[str | None]:
        return (self.source,)


class DeadlinesPassed(Event):
    """A timer's event. It only brings ledger time forward; the fold does the rest."""

    type: Literal["deadlines_passed"]


class BaselineTaken(Event):
    """The events before it were lost. It chains the digest of the baseline that stands for them."""

    type: Literal["baseline_taken"]
    digest: str


class AppendAbandoned(Event):
    """A timer's event: unless these events came before it, they are refused, and their keys go."""

    type: Literal["append_abandoned"]
    events: Ids
    # Their tokens, which the fold retires like any event's if nothing uses them.
    carried: Tokens = ()

    def names(self) -> Iterable[str | None]:
        return self.carried


class RetentionDue(Event):
    """Erases what has outlived its retention. With no actor, it is a timer's."""

    type: Literal["retention_due"]


class Selecting(Event):
    """Picks the memories and decisions that match every selector given."""

    # Every version of these memories.
    ids: Ids | None = None
    # About this subject, under any of its aliases.
    subject: str | None = None
    # What uses all of these: a source, scope, tag or session each.
    using: Tokens = ()

    def names(self) -> Iterable[str | None]:
        return (self.subject, *self.using)


class ErasureRequested(Selecting):
    type: Literal["erasure_requested"]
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


class ErasureReapplied(Event):
    """Written by a restore: these were erased after the restored log ends. Nothing else goes with them."""

    type: Literal["erasure_reapplied"]
    # Memories, decisions, actors' names, aliases, and single events' payloads.
    ids: Ids


class HoldPlaced(Selecting):
    """A legal hold, whose id is the event's. With no selector it covers the whole space."""

    type: Literal["hold_placed"]


class HoldLifted(Targeted):
    type: Literal["hold_lifted"]


class AliasesSet(Event):
    type: Literal["aliases_set"]
    subject: str
    aliases: Tokens = ()

    def names(self) -> Iterable[str | None]:
        return (self.subject, *self.aliases)


class RetentionSet(Event):
    type: Literal["retention_set"]
    scope: Tokens = ()
    kind: Kind | Literal["decision"]
    # In microseconds. None removes the rule.
    keep_for: int | None = None
    derived: Literal["keep", "review", "erase"] = "keep"

    def names(self) -> Iterable[str | None]:
        return self.scope


class ConsumerAdded(Event):
    """A consumer of the feed, whose id is the event's. Later erasures wait for it."""

    type: Literal["consumer_added"]
    name: str

    def names(self) -> Iterable[str | None]:
        return (self.name,)


class ConsumerRemoved(Targeted):
    type: Literal["consumer_removed"]


class Acknowledged(Targeted):
    """A consumer has applied every erasure up to a position."""

    type: Literal["acknowledged"]
    through: int


class FrameLine(_Stored):
    """A line of served context, with `{field}` in place of everything that a user typed."""

    template: str
    memory: str | None = None
    # The position of the event whose note fills `{note}`.
    note: int | None = None


class ContextRead(Event):
    """Opens a decision, whose id is the event's, or adds a read to `decision`.

    The frame is not sealed: replay needs it after the query's key has been destroyed.
    """

    type: Literal["context_read"]
    decision: str | None = None
    scope: Tokens = ()
    session: str | None = None
    subjects: Tokens = ()
    snapshot: int
    clock: int
    frame: tuple[FrameLine, ...]
    # Given as holding now. The frame may mention others, such as what has ended.
    served: Ids = ()
    withheld: tuple[tuple[str, str], ...] = ()  # an id, and why
    # The conversation's erased decisions, which no longer have its session. No rule reads this.
    earlier: Ids | None = None

    def names(self) -> Iterable[str | None]:
        return (self.session, *self.scope, *self.subjects)


class Decided(Targeted):
    type: Literal["decided"]


class DecisionReviewed(Targeted):
    type: Literal["decision_reviewed"]


class ActorUndone(Targeted):
    """Takes back what an actor did from `since` up to, but not including, `until`."""

    type: Literal["actor_undone"]
    since: int | None = None
    until: int | None = None


class ActorAdded(Event):
    """An actor, whose id is the event's. It has no access until its grants are set."""

    type: Literal["actor_added"]
    name: str

    def names(self) -> Iterable[str | None]:
        return (self.name,)


class GrantsSet(Targeted):
    """Each field that is given replaces the actor's."""

    type: Literal["grants_set"]
    role: Role | None = None
    scopes: tuple[tuple[Tokens, ...], tuple[Tokens, ...]] | None = None  # to read, and to write
    may_attest: bool | None = None
    paused: bool | None = None

    def names(self) -> Iterable[str | None]:
        return [token for scopes in self.scopes or () for scope in scopes for token in scope]


class CredentialSet(Targeted):
    """Replaces an actor's token, or with none revokes it."""

    type: Literal["credential_set"]
    issued: str | None = None

    def names(self) -> Iterable[str | None]:
        return (self.issued,)


class PolicySet(Event):
    type: Literal["policy_set"]
    scope: Tokens = ()
    gated: tuple[Kind, ...] = ()
    agents_erase: bool = False
    removed: bool = False

    def names(self) -> Iterable[str | None]:
        return self.scope


AnyEvent = Annotated[
    Asserted
    | Corrected
    | Retracted
    | Expired
    | Confirmed
    | Approved
    | Rejected
    | Attested
    | Released
    | FeedbackGiven
    | Signalled
    | SourceChanged
    | DeadlinesPassed
    | AppendAbandoned
    | BaselineTaken
    | RetentionDue
    | ErasureRequested
    | ErasureReapplied
    | HoldPlaced
    | HoldLifted
    | AliasesSet
    | RetentionSet
    | ConsumerAdded
    | ConsumerRemoved
    | Acknowledged
    | ContextRead
    | Decided
    | DecisionReviewed
    | ActorUndone
    | ActorAdded
    | GrantsSet
    | CredentialSet
    | PolicySet,
    Field(discriminator="type"),
]
