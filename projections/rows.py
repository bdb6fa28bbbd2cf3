"""What the rules know: one dataclass for each kind of row. None holds anything that a user typed.

A scope is a path of tokens with a slash at each end, so that "below" is "starts with".
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, Literal, NamedTuple

from mnemolog.events.chain import GENESIS, Outcome

Status = Literal[
    "active",
    "scheduled",
    "pending",
    "rejected",
    "needs_review",
    "needs_confirmation",
    "superseded",
    "retracted",
    "expired",
    "erased",
]
# Where a memory is in its life. Its status adds whether it is in doubt or due for review.
Phase = Literal["pending", "scheduled", "live", "rejected", "superseded", "retracted", "expired", "erased"]

ROOT = "/"
# Before a path, last among an actor's grants to read: all but that scope.
BUT = "!"
# As `true_until`: the memory did not hold at any time.
NEVER = -(2**62)


def scope_path(tokens: Iterable[str]) -> str:
    return ROOT + "".join(f"{token}/" for token in tokens)


def scope_tokens(path: str) -> list[str]:
    return path.split("/")[1:-1]


class Certainty(IntEnum):
    INFERRED = 0
    REPORTED = 1
    ENDORSED = 2  # a person wrote or approved it
    CHECKED = 3


@dataclass(slots=True)
class HeadRow:
    id: str = "head"
    position: int = 0
    hash: str = GENESIS
    time: int = 0
    next_deadline: int | None = None
    # When retention is next applied, if there is any rule.
    retention_due: int | None = None
    # Each rebuild turns this over: see `generations`.
    flipped: bool = False
    # The last event of format 1, and how far such events' names have been given their standard spelling.
    format_1_until: int = 0
    respelled_until: int = 0
    # The path of the scope `restricted`, once anything has been written below it.
    restricted: str | None = None

    @property
    def has_old_spellings(self) -> bool:
        return self.respelled_until < self.format_1_until

    def generation(self, space: int) -> int:
        """What this head's projections have in their column `space`."""
        return -abs(space) if self.flipped else abs(space)


@dataclass(slots=True)
class OutcomeRow:
    position: int
    id: str
    type: str
    at: int
    actor: str | None
    request: str | None
    content: str | None
    code: str
    subject: str | None
    ids: tuple[str, ...]
    repeats: int | None
    hash: str

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.code, self.subject, self.ids, self.repeats)


@dataclass(slots=True, eq=False)
class MemoryRow:
    position: int
    id: str
    # Shared by all versions of a memory: its key's token, or else its first version's id.
    line: str
    at: int
    actor: str
    by_person: bool
    kind: str
    scope: str
    text: str | None
    key: str | None
    source: str | None
    session: str | None
    condition: str | None
    subjects: tuple[str, ...]
    tags: tuple[str, ...]
    details: tuple[str, ...]
    cited: tuple[str, ...]
    overrides: tuple[str, ...]
    merges: tuple[str, ...]
    decision: str | None
    observed_at: int | None
    valid_from: int | None
    valid_until: int | None
    review_after: int | None
    # Equal for claims that say the same in every field that an echo compares.
    fingerprint: str | None = None

    phase: Phase = "pending"
    status: Status = "pending"
    # How many entries the memory has in `changes`.
    revision: int = 0
    # Why it is in its phase, and the event that put it there.
    cause: str | None = None
    cause_position: int | None = None
    supersedes: str | None = None
    superseded_by: str | None = None
    ended_by: str | None = None

    # When it holds, as far as the ledger knows now.
    true_from: int | None = None
    true_until: int | None = None
    # An earlier version holds until `true_from`, so a correction must start there too.
    follows: bool = False
    review_due: bool = False
    # The next time at which it changes by itself.
    due: int | None = None

    # The sources whose changes reach it: what it cited, until a confirmation re-bases it.
    basis: tuple[str, ...] = ()
    rebased_position: int | None = None
    is_cited: bool = False
    # The sources through which doubt reaches it, or its own id if its outside source changed.
    doubts: tuple[str, ...] = ()
    doubt_cause: str | None = None
    doubt_origin: str | None = None

    approved_by: str | None = None
    approved_position: int | None = None
    attested_by: str | None = None
    attested_position: int | None = None
    certainty: int = Certainty.INFERRED.value
    # The independent sources at the roots of its lineage.
    witnesses: tuple[str, ...] = ()
    # Other scopes that it draws on, which a reader must be granted too.
    guards: tuple[str, ...] = ()
    # Names of sources that retention has erased, so that erasing by those still finds it.
    inherited: tuple[str, ...] = ()
    proposals: tuple[str, ...] = ()
    feedback: int = 0
    # Equal for texts in one scope that differ only in capitals, spacing and punctuation.
    gist: str | None = None
    # It had ended when it was written. It replaces no version, and hides others only for its own period.
    fills_history: bool = False
    # The sources that a stream processor found it to have drawn on.
    inferred: tuple[str, ...] = ()
    # The later memories that are found to outdate it, and the earlier ones that it is found to outdate.
    outdated_by: tuple[str, ...] = ()
    outdates: tuple[str, ...] = ()
    # Where someone last said that it holds in spite of such a finding.
    upheld_position: int | None = None
    # Where its writer last said it again, unprompted.
    repeated_position: int | None = None
    # If a narrowed token wrote it, the scopes that the token was narrowed to.
    written_within: tuple[str, ...] = ()

    @property
    def is_open(self) -> bool:
        """It holds now or will, unless something intervenes."""
        return self.phase in ("live", "scheduled")

    @property
    def has_ended(self) -> bool:
        return self.phase not in ("live", "scheduled", "pending")

    @property
    def is_in_transcript(self) -> bool:
        return self.kind == "source" and self.session is not None

    @property
    def is_due_to_expire(self) -> bool:
        """`ended_by` has expired it from a time that is still ahead, which is its `valid_until` meanwhile."""
        return self.is_open and self.ended_by is not None

    @property
    def is_endorsed(self) -> bool:
        return self.by_person or self.approved_by is not None

    @property
    def date(self) -> int:
        """When it became true or, failing that, was observed or recorded."""
        return self.observed if self.valid_from is None else self.valid_from

    def is_later_than(self, other: "MemoryRow") -> bool:
        """By when each was observed or, if both say so, by when it became true. Arrival only breaks a tie."""
        if self.valid_from is not None and other.valid_from not in (None, self.valid_from):
            return self.date > other.date
        if self.observed_at is None and other.observed_at is None:
            return self.last_said(other) > other.last_said(self)
        return (self.observed, self.position) > (other.observed, other.position)

    def last_said(self, other: "MemoryRow") -> int:
        """As a position. Repeating itself lets an agent overrule only its own notes."""
        counts = self.by_person or self.actor == other.actor
        return self.repeated_position if self.repeated_position and counts else self.position

    @property
    def observed(self) -> int:
        return self.at if self.observed_at is None else self.observed_at

    @property
    def sources(self) -> tuple[str, ...]:
        """All that it cites, rests on now, or is found to have drawn on."""
        return tuple(dict.fromkeys((*self.cited, *self.basis, *self.inferred)))

    def why(self) -> tuple[str | None, str | None]:
        """The cause of its status, and the other memory that the cause concerns."""
        if self.status == "needs_review":
            return self.doubt_cause, self.doubt_origin
        if self.status == "needs_confirmation":
            return "review_after", None
        return self.cause, self.superseded_by if self.status == "superseded" else None

    def tokens(self) -> set[str]:
        singles = (self.text, self.key, self.source, self.session, self.condition, self.fingerprint)
        lists = (*scope_tokens(self.scope), *self.subjects, *self.tags, *self.details)
        return {*filter(None, (*singles, self.gist)), *lists}


class Access(NamedTuple):
    """All of a memory that decides who may read it, and its position."""

    scope: str
    guards: Sequence[str]
    position: int


@dataclass(slots=True)
class ChangeRow:
    """A memory's state from one moment on: the ledger's own clock."""

    memory: int
    revision: int
    position: int
    # A deadline's change is dated at the deadline, however late the event that applied it.
    at: int
    was: Status | None
    status: Status
    cause: str | None
    origin: str | None
    true_until: int | None
    certainty: int

    @property
    def stops_holding(self) -> bool:
        return self.status not in ("active", "scheduled", self.was)


@dataclass(slots=True)
class ActorRow:
    id: str
    # The events whose payloads hold its name and the names of its scopes.
    position: int | None = None
    scopes_position: int | None = None
    role: str = "guest"
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    may_attest: bool = False
    paused: bool = False
    credential: str | None = None
    credential_until: int | None = None
    # The latest event, of format 2 or later, that replaced or revoked its token.
    credential_position: int | None = None
    # What that event replaced, if it goes on for a while, and until when.
    overlapping: tuple[str, ...] = ()
    overlap_until: int | None = None
    # Nobody chose what it reads, so that leaves out `restricted`.
    reads_by_default: bool = False

    is_narrowed: ClassVar[bool] = False

    @property
    def direct_credential(self) -> str:
        """The parent of tokens that were narrowed with no token shown, so that those can be revoked too."""
        return f"direct:{self.credential_position or 0}"

    def end_of(self, credential: str) -> int | None:
        if credential == self.credential:
            return self.credential_until
        return self.overlap_until if credential in self.overlapping else None

    def narrowed(self, own: Sequence[str], also_read: Sequence[str] = ()) -> "NarrowedActor":
        """With just what its grants have in common with these scopes."""
        read, write = shared_paths(self.read, (*own, *also_read)), shared_paths(self.write, own)
        role = narrowed_role(self.role)
        return NarrowedActor(
            self.id,
            role=role,
            read=read,
            write=write,
            may_attest=self.may_attest,
            paused=self.paused,
            own=(*own,),
        )

    def knows_as_writer(self, memory: MemoryRow) -> bool:
        """A narrowed token shares its actor with other users, so it knows only what it may read."""
        return self.sees(memory) or (memory.actor == self.id and not self.is_narrowed)

    @property
    def is_person(self) -> bool:
        return self.role in ("owner", "user", "privacy")

    @property
    def is_officer(self) -> bool:
        return self.role in ("owner", "privacy")

    @property
    def reads_everything(self) -> bool:
        return self.reads(ROOT) and self.read[-1][0] != BUT

    def reads(self, scope: str) -> bool:
        if self.role == "guest" or not scope.startswith(self.read):
            return False
        return self.read[-1][0] != BUT or not scope.startswith(self.read[-1][1:])

    def writes(self, scope: str) -> bool:
        return self.role != "guest" and scope.startswith(self.write)

    def sees(self, memory: MemoryRow | Access) -> bool:
        """The access check. `View.readable` says the same in SQL."""
        return self.reads(memory.scope) and all(map(self.reads, memory.guards))


@dataclass(slots=True)
class NarrowedActor(ActorRow):
    """An actor as one narrowed token has it. This is never stored."""

    own: tuple[str, ...] = ()

    is_narrowed: ClassVar[bool] = True


def narrowed_role(role: str) -> str:
    """The roles that reach the whole space could undo the narrowing."""
    return {"owner": "user", "privacy": "guest"}.get(role, role)


def shared_paths(ours: Sequence[str], theirs: Sequence[str]) -> tuple[str, ...]:
    both = (path for path in (*ours, *theirs) if path.startswith((*ours,)) and path.startswith((*theirs,)))
    barred = [path for path in (*ours, *theirs) if path[0] == BUT]
    return (*dict.fromkeys(path for path in both if path[0] != BUT), *barred[:1])


@dataclass(slots=True)
class PolicyRow:
    id: str  # the scope
    position: int
    gated: tuple[str, ...]
    agents_erase: bool
    removed: bool
    judging: str = "on"


@dataclass(slots=True)
class ProposalRow:
    """An agent's request to end, confirm, doubt or erase memories. A proposed text is a pending memory."""

    id: str
    position: int
    at: int
    actor: str
    action: str
    targets: tuple[str, ...]
    # For a request to expire, when that would be.
    review_after: int | None = None
    # For a request to erase, the erasure that it is a part of.
    erasure: str | None = None
    state: str = "open"
    # What its author could see of the doubt that it would clear; or the memory that would outdate its target;
    # or the memories that would be erased with its targets.
    against: tuple[str, ...] = ()
    # The subject, if it asks to erase all about one.
    subjects: tuple[str, ...] = ()


@dataclass(slots=True)
class FindingRow:
    """What a stream processor concluded of a pair of memories. A pair is judged once."""

    id: str  # from `pair`
    position: int
    # The other memory is a source of this one, or outdates it.
    relation: Literal["source", "outdated_by"]
    judge: str
    confidence: int  # in thousandths
    # `lapsed`: the memory that prompted it turned out to be wrong. `undone`: someone said that it was.
    state: Literal["marked", "proposed", "applied", "lapsed", "undone"]


def pair(memory: str, relation: str, other: str) -> str:
    return f"{memory}:{relation}:{other}"


@dataclass(slots=True)
class DecisionRow:
    id: str
    position: int
    at: int
    actor: str
    scopes: tuple[str, ...] = ()
    session: str | None = None
    # The latest `decided` event.
    outcome_position: int | None = None
    erased: bool = False
    # The latest review.
    reviewed_by: str | None = None
    reviewed_at: int | None = None
    review_position: int | None = None


@dataclass(slots=True)
class ErasureRow:
    id: str
    # The erasure that this is a part of; its own id for the part that began it.
    erasure: str
    position: int
    at: int
    # None for retention that a timer applied.
    actor: str | None
    cause: str
    memories: tuple[str, ...]
    decisions: tuple[str, ...]
    # They saw what was erased, and kept their query and outcome.
    kept_decisions: tuple[str, ...]
    # Actors whose names went, and sets of aliases.
    others: tuple[str, ...]
    # Every event whose key was destroyed.
    events: tuple[str, ...]
    naming: tuple[str, ...] = ()
    is_last: bool = True
    # What sort of selector it had: `ids`, `text`, or else `names`, which all of format 1 count as.
    selected_by: str = "names"


@dataclass(slots=True)
class CaseRow:
    """What a request to erase has yet to settle. While it is open, asking again continues it."""

    id: str  # the erasure's
    actor: str
    # Its latest pass: where that began, and its last event.
    position: int
    part: str
    # What it asked for: a subject under all of its names, and the other selectors' tokens and ids.
    subjects: tuple[str, ...]
    selectors: tuple[str, ...]
    # How far someone who may know of it all has looked for what else concerns it.
    searched: int = -1
    undecided: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    naming: tuple[str, ...] = ()
    # It is settled, and where; or another erasure has taken it over.
    removed: bool = False
    settled: int = 0
    successor: str | None = None

    @property
    def is_whole_subject(self) -> bool:
        return bool(self.subjects) and not self.selectors

    @property
    def is_searched(self) -> bool:
        return self.searched >= self.position - 1


@dataclass(slots=True)
class AliasesRow:
    id: str
    position: int
    # The subject and its aliases. Empty once replaced or erased.
    subjects: tuple[str, ...]


@dataclass(slots=True)
class HoldRow:
    id: str
    position: int
    at: int
    actor: str
    ids: tuple[str, ...]
    subject: str | None
    using: tuple[str, ...]
    removed: bool = False
    # The subject's other spellings.
    spellings: tuple[str, ...] = ()


@dataclass(slots=True)
class RetentionRow:
    id: str  # the scope, then the kind
    position: int
    scope: str
    kind: str
    keep_for: int
    derived: str
    removed: bool = False


@dataclass(slots=True)
class ConsumerRow:
    id: str
    position: int
    actor: str
    # It has applied every erasure up to here.
    through: int
    removed: bool = False
    # For a projection: what it was built as, and the position up to which it has applied every change.
    build: str | None = None
    applied: int = 0
