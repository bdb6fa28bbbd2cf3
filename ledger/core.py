"""What every call is built on: a snapshot to read, and a way to write and learn the outcome."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from datetime import date, datetime
from functools import partial
from typing import Any

from sqlalchemy import Connection

from mnemolog.events.chain import Outcome
from mnemolog.events.errors import Forbidden, OutcomeUnknown, Unavailable
from mnemolog.events.ids import OWNER
from mnemolog.events.sealing import StoredEvent
from mnemolog.ledger.backends.base import Backend
from mnemolog.ledger.drafts import Draft, Run, next_run
from mnemolog.ledger.memories.presenting import present, present_one
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.operations import Operation
from mnemolog.ledger.privacy.erasure_report import describe_erasure
from mnemolog.ledger.privacy.results import Erasure
from mnemolog.ledger.refusals import error_for
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.state import State, load_head
from mnemolog.storage import spaces
from mnemolog.storage.spaces import Space

# Called with how much is done, and of how much.
Progress = Callable[[int, int], None]

# How often a write or a read starts again because an erasure overtook it.
MAX_ATTEMPTS = 30
_FIRST_PAUSE_SECONDS = 0.01
_LONGEST_PAUSE_SECONDS = 2.0
# Set while a write is under way: whether any of its events has been accepted.
_has_written: ContextVar[bool] = ContextVar("has_written")


def unreported(done: int, total: int) -> None:
    """The `Progress` of a caller who wants none."""


class LedgerCore:
    def __init__(
        self, backend: Backend, space: Space, actor: str = OWNER, credential: str | None = None
    ) -> None:
        self._backend = backend
        self._space = space
        self._actor = actor
        self._credential = credential
        # An empty space takes a new secret if it is restored into, perhaps by another process.
        self._is_settled = actor != OWNER or credential is not None

    @property
    def space(self) -> str:
        return self._space.name

    def _perform(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        """Every public call passes through here, with its arguments validated."""
        self._require_open()
        self._refresh_space()
        try:
            if self._actor != OWNER and operation.needs != "agent":
                require = authority.require_owner if operation.needs == "owner" else authority.require_person
                with self._read() as snapshot:
                    require(snapshot.actor)
            if not operation.writes:
                return operation.function(self, **arguments)
            with _keeping_unavailable_true():
                return operation.function(self, **arguments)
        except Refusal as refusal:  # Reads make the same checks as the rules, with the same words.
            raise error_for(refusal.outcome) from None

    def _require_open(self) -> None:
        if self._backend.is_closed:
            raise Unavailable("this ledger has been closed")

    def _require_direct_owner(self, action: str) -> None:
        if self._credential is not None or self._actor != OWNER:
            raise Forbidden(f"only the owner of a store that was opened directly can {action}")
        self._require_open()

    def _refresh_space(self) -> None:
        if self._is_settled:
            return
        with self._backend.database.reading() as connection:
            if spaces.placement(connection, self._space).restoring:
                raise Unavailable(
                    "a restore into this space is running or, if it was killed, must be run again"
                )
            self._space = spaces.find(connection, self._space.name) or self._space
            self._is_settled = load_head(connection, self._space.number).position > 0

    @contextmanager
    def _read(self, as_of: int | datetime | date | str | None = None) -> Iterator[Snapshot]:
        with self._backend.database.reading() as connection:
            now = self._backend.now(connection)
            semantic = self._backend.semantic(self._space)
            yield Snapshot(connection, self._space, self._actor, self._credential, now, as_of, semantic)

    def _search(self, as_of: int | datetime | date | str | None = None) -> AbstractContextManager[Snapshot]:
        """`_read`, for a call that will search: new memories first get a moment to be embedded."""
        self._backend.semantic(self._space).prepare()
        return self._read(as_of)

    def _submit(
        self, drafts: Sequence[Draft], progress: Progress | None = None, made: list[Memory] | None = None
    ) -> list[Outcome]:
        """Write drafts in order, up to and including the first that is refused.

        If each makes a new memory, and all in one transaction of the writer's, `made` is given those.
        """
        if self._actor != OWNER or self._credential:
            # The fold would refuse a guest or a revoked token too, but each refusal lengthens the log.
            with self._read():
                pass
        outcomes: list[Outcome] = []
        subjects: list[str | None] = []
        attempts = 0
        while (start := len(outcomes)) < len(drafts):
            part = next_run(drafts, start)
            is_whole = len(part) == len(drafts)
            on_folded = partial(self._present_new, made) if is_whole and made is not None else None
            run = Run(part, start, subjects, self._actor, self._credential, on_folded)
            attempts += 1
            for outcome in self._backend.append(self._space, run):
                if outcome.code == Reason.RETIRED_TOKEN and attempts < MAX_ATTEMPTS:
                    _stand_aside(attempts)
                    break  # Sealing it again gives its names new tokens.
                outcomes.append(outcome)
                subjects.append(outcome.subject)
                if outcome.refused:
                    return outcomes
                attempts = 0
                if _has_written.get(None) is False:
                    _has_written.set(True)
            if progress:
                progress(len(outcomes), len(drafts))
        return outcomes

    def _present_new(
        self, made: list[Memory], connection: Connection, state: State, events: list[StoredEvent]
    ) -> None:
        """The fold still has the rows, which spares reading them back."""
        ids = [stored.event.id for stored in events]
        if all(state.outcomes[id].subject == id and state.memories.get(id) for id in ids):
            snapshot = Snapshot(connection, self._space, self._actor, None, state.now, state=state)
            made += present(snapshot, snapshot.rows(ids))

    def _write(self, *drafts: Draft, made: list[Memory] | None = None) -> Outcome:
        """The outcome of the first draft. A refusal of any is raised."""
        outcomes = self._submit(drafts, made=made)
        if outcomes[-1].refused:
            raise error_for(outcomes[-1])
        return outcomes[0]

    def _write_memory(self, draft: Draft, request_id: str | None, content: object = None) -> Memory:
        """Write, and return the memory that the event made or acted on."""
        made: list[Memory] = []
        outcome = self._write(draft.identify(self._actor, request_id, content), made=made)
        return made[0] if made else self._subject_of(outcome)

    def _subject_of(self, outcome: Outcome) -> Memory:
        with self._read() as snapshot:
            memory = snapshot.state.memories[outcome.subject or ""]
            if outcome.repeats is not None:
                snapshot.require_surviving(memory)
                if memory.actor != self._actor:  # Grants may have narrowed since the first attempt.
                    snapshot.memory(memory.id)
            return present_one(snapshot, memory)

    def _finish_erasure(self, id: str) -> Erasure:
        is_scrubbed = self._backend.scrub()
        with self._read() as snapshot:
            return describe_erasure(snapshot, id, is_scrubbed)

    def _actor_id(self, name: str) -> str:
        with self._read() as snapshot:
            return snapshot.actor_named(name).id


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


def _stand_aside(attempts: int) -> None:
    """An echo or a refusal retires the names that only it used, so writers who share one must spread out."""
    time.sleep(random.uniform(0, min(_FIRST_PAUSE_SECONDS * 2**attempts, _LONGEST_PAUSE_SECONDS)))
