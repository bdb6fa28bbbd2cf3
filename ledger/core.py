"""What every call is built on: a snapshot to read, and a way to write and learn the outcome."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from datetime import date, datetime
from functools import partial
from typing import Any

import orjson
from sqlalchemy import Connection
from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_random_exponential
from tenacity.wait import wait_base

from mnemolog.events.chain import Outcome
from mnemolog.events.errors import Forbidden, OutcomeUnknown, Unavailable
from mnemolog.events.ids import OWNER
from mnemolog.events.sealing import StoredEvent
from mnemolog.events.types import ContextRead
from mnemolog.ledger.actors import credentials
from mnemolog.ledger.backends.base import Backend
from mnemolog.ledger.drafts import Draft, Run, next_run
from mnemolog.ledger.inputs import checked_label
from mnemolog.ledger.memories.presenting import present, present_one
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.operations import Needs, Operation
from mnemolog.ledger.privacy import quoting, suppressing
from mnemolog.ledger.privacy.erasure_report import describe_erasure
from mnemolog.ledger.privacy.results import Erasure
from mnemolog.ledger.refusals import error_for
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.ledger.upkeep.respelling import respell
from mnemolog.processors.rules import authority
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.state import State, load_head
from mnemolog.storage import spaces, turns
from mnemolog.storage.spaces import Space

# Called with how much is done, and of how much.
Progress = Callable[[int, int], None]

# How often a write or a read starts again because an erasure overtook it.
_MAX_ATTEMPTS = 30
# Set while a write is under way: whether any of its events has been accepted.
_has_written: ContextVar[bool] = ContextVar("has_written")


def again_while(is_overtaken: Callable[[Any], bool], wait: wait_base) -> Callable[..., Any]:
    """Repeats a step while its result is overtaken. The last attempt's result stands, whatever it is."""
    retrying = Retrying(
        retry=retry_if_result(is_overtaken),
        wait=wait,
        stop=stop_after_attempt(_MAX_ATTEMPTS),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )

    def run(step: Callable[..., Any], *arguments: object) -> Any:
        # The first attempt nearly always stands, and setting up for others costs a twentieth of a write.
        return retrying(step, *arguments) if is_overtaken(first := step(*arguments)) else first

    return run


# Sealing a run again gives its names new tokens. An echo or a refusal retires the names that only it used,
# so writers who share one must spread out.
_resending = again_while(
    lambda outcomes: outcomes[0].code == Reason.RETIRED_TOKEN, wait_random_exponential(0.02, max=2)
)
_respelling = again_while(lambda is_done: not is_done, wait_random_exponential(0.02, max=2))


def unreported(done: int, total: int) -> None:
    """The `Progress` of a caller who wants none."""


class Store:
    """One actor's hold on one space of a back end: the first argument of every operation."""

    def __init__(
        self,
        backend: Backend,
        space: Space,
        actor: str = OWNER,
        credential: credentials.Credential | None = None,
    ) -> None:
        self.backend = backend
        self.space = space
        self.actor = actor
        self.credential = credential
        # An empty space takes a new secret if it is restored into, perhaps by another process.
        self.is_settled = actor != OWNER or credential is not None

    @property
    def space_name(self) -> str:
        return self.space.name

    @property
    def token(self) -> str | None:
        return self.credential.token if self.credential else None

    @property
    def own_scope(self) -> str | None:
        """The scope that it is narrowed to, which is where it reads and writes unless told otherwise."""
        return self.credential.scope if self.credential else None

    @property
    def store(self) -> "Store":
        return self

    def as_actor(self, name: str) -> "Store":
        self.require_direct_owner("act as another actor")
        self.refresh_space()
        return Store(self.backend, self.space, self.actor_id(checked_label("name", name)))

    def as_token(self, token: str) -> "Store":
        return Store(self.backend, *credentials.authenticate(self.backend.database, self.backend.now, token))

    def close(self) -> None:
        if not self.backend.is_closed:
            self.backend.close()

    def perform(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        """Every public call passes through here, with its arguments validated."""
        self._require_open()
        with turns.on_behalf_of(self.space.number), self.backend.during_call():
            return self._perform(operation, arguments)

    def _perform(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        self.refresh_space()
        try:
            if (self.actor != OWNER or self.own_scope) and operation.needs != "agent":
                with self.read() as snapshot:
                    _require(operation.needs, snapshot)
            if not operation.writes:
                return operation.function(self, **arguments)
            with _keeping_unavailable_true():
                return operation.function(self, **arguments)
        except Refusal as refusal:  # Reads make the same checks as the rules, with the same words.
            raise error_for(refusal.outcome) from None

    def _require_open(self) -> None:
        if self.backend.is_closed:
            raise Unavailable("this ledger has been closed")

    def require_direct_owner(self, action: str) -> None:
        if self.credential is not None or self.actor != OWNER:
            raise Forbidden(f"only the owner of a store that was opened directly can {action}")
        self._require_open()

    def refresh_space(self) -> None:
        if self.is_settled:
            return
        with self.backend.database.reading() as connection:
            spaces.require_no_restore(connection, self.space)
            self.space = spaces.find(connection, self.space.name) or self.space
            self.is_settled = load_head(connection, self.space.number).position > 0

    @contextmanager
    def read(self, as_of: int | datetime | date | str | None = None) -> Iterator[Snapshot]:
        with self.backend.database.reading() as connection:
            now = self.backend.now(connection)
            semantic = self.backend.semantic(self.space)
            yield Snapshot(connection, self.space, self.actor, self.credential, now, as_of, semantic)

    def search(self, as_of: int | datetime | date | str | None = None) -> AbstractContextManager[Snapshot]:
        """`_read`, for a call that will search: new memories first get a moment to be embedded."""
        self.backend.semantic(self.space).prepare()
        return self.read(as_of)

    def submit(
        self, drafts: Sequence[Draft], progress: Progress | None = None, made: list[Memory] | None = None
    ) -> list[Outcome]:
        """Write drafts in order, up to and including the first that is refused.

        If each makes a new memory, and all in one transaction of the writer's, `made` is given those.
        """
        for draft in drafts:
            draft.checked_for_size()
        # A read's record comes straight from a snapshot, which has admitted the actor.
        is_admitted = (self.actor == OWNER and not self.credential) or all(
            draft.event is ContextRead for draft in drafts
        )
        if not is_admitted or any(draft.actor or "quote" in draft.payload for draft in drafts):
            # The fold would refuse a guest or a revoked token too, but each refusal lengthens the log.
            with self.read() as snapshot:
                suppressing.flag(snapshot, drafts)
                quoting.refer(snapshot, drafts)
        self.respell()
        outcomes: list[Outcome] = []
        subjects: list[str | None] = []
        while (start := len(outcomes)) < len(drafts):
            part = next_run(drafts, start)
            is_whole = len(part) == len(drafts)
            on_folded = partial(self._present_new, made) if is_whole and made is not None else None
            run = Run(part, start, subjects, self.actor, self.credential, on_folded, not self.is_settled)
            for index, outcome in enumerate(_resending(self.backend.append, self.space, run)):
                if index and outcome.code == Reason.RETIRED_TOKEN:
                    break  # It leads the next run.
                outcomes.append(outcome)
                subjects.append(outcome.subject)
                if outcome.refused:
                    return outcomes
                if _has_written.get(None) is False:
                    _has_written.set(True)
            if progress:
                progress(len(outcomes), len(drafts))
        return outcomes

    def respell(self) -> None:
        if self.space.number not in self.backend.respelled:
            if not _respelling(respell, self.backend, self.space):
                raise error_for(Outcome(Reason.RETIRED_TOKEN))
            if self.is_settled:  # An empty space may yet be restored into.
                self.backend.respelled.add(self.space.number)

    def _present_new(
        self, made: list[Memory], connection: Connection, state: State, events: list[StoredEvent]
    ) -> None:
        """The fold still has the rows, which spares reading them back."""
        ids = [stored.event.id for stored in events]
        if all(state.outcomes[id].subject == id and state.memories.get(id) for id in ids):
            snapshot = Snapshot(connection, self.space, self.actor, self.credential, state.now, state=state)
            rows = snapshot.rows(ids)
            snapshot.known_payloads = {
                row.position: orjson.loads(stored.body)
                for row, stored in zip(rows, events, strict=True)
                if stored.body and row.phase != "erased"
            }
            made += present(snapshot, rows)

    def write(self, *drafts: Draft, made: list[Memory] | None = None) -> Outcome:
        """The outcome of the first draft. A refusal of any is raised."""
        outcomes = self.submit(drafts, made=made)
        if outcomes[-1].refused:
            raise error_for(outcomes[-1])
        return outcomes[0]

    def write_memory(self, draft: Draft, request_id: str | None, content: object = None) -> Memory:
        """Write, and return the memory that the event made or acted on."""
        made: list[Memory] = []
        outcome = self.write(draft.identify(self.actor, request_id, content), made=made)
        return made[0] if made else self.subject_of(outcome)

    def subject_of(self, outcome: Outcome) -> Memory:
        with self.read() as snapshot:
            memory = snapshot.state.memories[outcome.subject or ""]
            if outcome.repeats is not None:
                snapshot.require_surviving(memory)
                if not snapshot.actor.knows_as_writer(memory):  # Grants may have narrowed since.
                    snapshot.memory(memory.id)
            return present_one(snapshot, memory)

    def finish_erasure(self, id: str) -> Erasure:
        self.backend.processor(self.space).forget_erased()
        scrubbed_through = self.scrub()
        with self.read() as snapshot:
            return describe_erasure(snapshot, id, scrubbed_through)

    def scrub(self) -> int:
        """The position up to which erased bytes have left the files, or -1. More may be erased meanwhile."""
        with self.backend.database.reading() as connection:
            position = load_head(connection, self.space.number).position
        return position if self.backend.scrub(self.space) else -1

    def actor_id(self, name: str) -> str:
        with self.read() as snapshot:
            return snapshot.actor_named(name).id


def _require(needs: Needs, snapshot: Snapshot) -> None:
    if needs == "owner":
        authority.require_owner(snapshot.actor)
    elif needs == "privacy":
        authority.require_officer(snapshot.state, snapshot.actor)
    else:
        authority.require_person(snapshot.actor)


@contextmanager
def _keeping_unavailable_true() -> Iterator[None]:
    """`Unavailable` promises that nothing was written, so it cannot be raised once something was."""
    if _has_written.get(None) is not None:  # One write may be part of another.
        yield
        return
    before = _has_written.set(False)
    try:
        yield
    except Unavailable as error:
        if not _has_written.get():
            raise
        raise OutcomeUnknown(
            f"all or part of the write was applied, but then {error}. Retry with the same request_id"
        ) from None
    finally:
        _has_written.reset(before)
