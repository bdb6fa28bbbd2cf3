"""`Ledger`: every use case, for one actor in one space."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

from mnemolog.events.errors import Invalid
from mnemolog.ledger.actors import calls as _actors
from mnemolog.ledger.actors import narrowing as _narrowing
from mnemolog.ledger.backends.base import Backend
from mnemolog.ledger.backup import calls as _backup
from mnemolog.ledger.context import calls as _context
from mnemolog.ledger.feed import calls as _feed
from mnemolog.ledger.feed import consumers as _consumers
from mnemolog.ledger.feed import positions as _positions
from mnemolog.ledger.feed import projecting as _projecting
from mnemolog.ledger.forensics import calls as _forensics
from mnemolog.ledger.imports import calls as _imports
from mnemolog.ledger.inputs import Duration, ScopePath, Scopes
from mnemolog.ledger.memories import batches as _batches
from mnemolog.ledger.memories import changing as _changing
from mnemolog.ledger.memories import reading as _reading
from mnemolog.ledger.memories import recall as _recall
from mnemolog.ledger.memories import writing as _writing
from mnemolog.ledger.operations import Call, Performer
from mnemolog.ledger.privacy import erasing as _erasing
from mnemolog.ledger.privacy import proving as _proving
from mnemolog.ledger.privacy import retention as _retention
from mnemolog.ledger.privacy import subjects as _subjects
from mnemolog.ledger.review import calls as _review
from mnemolog.ledger.upkeep import calls as _upkeep
from mnemolog.ledger.upkeep import processing as _processing
from mnemolog.storage.spaces import Space

Facade = TypeVar("Facade", bound="Calls")
Method = Callable[..., Any]


class Calls:
    """Every call, listed once for `Ledger` and its asyncio form."""

    remember = _writing.remember
    correct = _writing.correct

    remember_many = _batches.remember_many

    retract = _changing.retract
    expire = _changing.expire
    confirm = _changing.confirm
    reinstate = _changing.reinstate
    attest = _changing.attest
    release = _changing.release
    signal = _changing.signal
    source_changed = _changing.source_changed

    get = _reading.get
    get_many = _reading.get_many
    history = _reading.history
    page = _reading.page
    memories = _reading.memories
    impact = _reading.impact

    recall = _recall.recall
    index = _recall.index

    context = _context.context
    profile = _context.profile
    decide = _context.decide
    decision = _context.decision
    replay = _context.replay
    feedback = _context.feedback

    pending = _review.pending
    approve = _review.approve
    reject = _review.reject
    answer = _review.answer
    review_queue = _review.review_queue
    merge = _review.merge

    decisions = _forensics.decisions
    review_decision = _forensics.review_decision
    replay_now = _forensics.replay_now
    replay_if = _forensics.replay_if
    why = _forensics.why
    lineage = _forensics.lineage
    diff = _forensics.diff
    diagnose = _forensics.diagnose
    report = _forensics.report
    check = _forensics.check
    undo_actor = _forensics.undo_actor

    add_actor = _actors.add_actor
    grant = _actors.grant
    pause = _actors.pause
    resume = _actors.resume
    rotate_token = _actors.rotate_token
    revoke_token = _actors.revoke_token
    actors = _actors.actors
    whoami = _actors.whoami
    set_policy = _actors.set_policy
    remove_policy = _actors.remove_policy
    policies = _actors.policies

    import_records = _imports.import_records
    imported_from = _imports.imported_from
    imported_as = _imports.imported_as
    expire_imported = _imports.expire_imported

    erase = _erasing.erase
    erase_actor_name = _erasing.erase_actor_name
    erasure = _erasing.erasure
    erasures = _erasing.erasures
    clear_sessions = _erasing.clear_sessions
    lift_suppression = _erasing.lift_suppression

    subjects = _subjects.subjects
    set_aliases = _subjects.set_aliases
    aliases = _subjects.aliases
    export_subject = _subjects.export_subject
    subject_exports = _subjects.subject_exports
    place_hold = _subjects.place_hold
    lift_hold = _subjects.lift_hold
    holds = _subjects.holds

    set_retention = _retention.set_retention
    remove_retention = _retention.remove_retention
    retention = _retention.retention
    apply_retention = _retention.apply_retention

    public_key = _proving.public_key
    checkpoint = _proving.checkpoint
    certificate = _proving.certificate

    feed = _feed.feed
    watch = _feed.watch

    add_consumer = _consumers.add_consumer
    acknowledge = _consumers.acknowledge
    remove_consumer = _consumers.remove_consumer
    consumers = _consumers.consumers

    project = _projecting.project
    projection_changes = _positions.projection_changes
    save_projection = _positions.save_projection

    backup = _backup.backup
    backups = _backup.backups
    replace_backup_keys = _backup.replace_backup_keys
    forget_backup = _backup.forget_backup
    restore = _backup.restore
    accept_tokens = _backup.accept_tokens
    rotate_master_key = _backup.rotate_master_key

    status = _upkeep.status
    lag = _upkeep.lag
    seconds_since_erasures = _upkeep.seconds_since_erasures
    process = _processing.process
    verify = _upkeep.verify
    rebuild = _upkeep.rebuild


CALLS: list[Call[..., Any]] = [call for call in vars(Calls).values() if isinstance(call, Call)]


def with_calls(form: Callable[[Call[..., Any]], Method]) -> Callable[[type[Facade]], type[Facade]]:
    """Give a facade each call as a plain method, so that `help`, `inspect` and mocks see its signature."""

    def install(facade: type[Facade]) -> type[Facade]:
        for call in CALLS:
            method: Any = form(call)
            method.__name__, method.__qualname__ = call.name, f"{facade.__name__}.{call.name}"
            method.__doc__, method.__signature__ = call.function.__doc__, call.signature
            method.__annotations__ = {each.name: each.annotation for each in call.parameters}
            method.__annotations__["return"] = call.returns
            setattr(facade, call.name, method)
        return facade

    return install


def _blocking(call: Call[..., Any]) -> Method:
    def method(self: "Ledger", /, *args: Any, **kwargs: Any) -> Any:
        return call(self._performer, *args, **kwargs)

    return method


@with_calls(_blocking)
class Ledger(Calls):
    """Shared memory that can be corrected, replayed and erased. Get one from `mnemolog.open`.

    It is safe across threads, and a forked child can go on using it.
    """

    def __init__(self, performer: Performer, *, owns_store: bool = False) -> None:
        self._performer = performer
        # Only the ledger that `open` returned closes the store; those derived from it share it.
        self._owns_store = owns_store

    @property
    def space(self) -> str:
        return self._performer.space_name

    def as_actor(self, name: str) -> "Ledger":
        """The same ledger, acting as another actor. Only for whoever opened the store directly."""
        return Ledger(self._performer.as_actor(name))

    def as_token(self, token: str) -> "Ledger":
        """The same store, acting as a token's actor in that token's space."""
        return Ledger(self._performer.as_token(token))

    def narrow(
        self, scope: ScopePath, *, also_read: Scopes | None = None, expires_in: Duration | None = None
    ) -> "Ledger":
        """A handle for one user: it writes only in `scope`, and reads only that and `also_read`.

        Its `token` does the same in another process. It can never be widened. It ends after `expires_in`
        seconds, and when its actor's token is rotated or revoked. Making one writes nothing.
        """
        issued = _narrowing.narrow(self._performer, scope, also_read=also_read, expires_in=expires_in)
        return self.as_token(issued.token or "")

    @property
    def token(self) -> str:
        """The token that it acts by."""
        if self._performer.token is None:  # Passing None on to `open` would give the owner's ledger.
            raise Invalid("this ledger was opened directly, and has no token: `narrow` gives one that has")
        return self._performer.token

    def close(self) -> None:
        if self._owns_store:
            self._performer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    # For the server, which meters a store and its callers.

    @property
    def _backend(self) -> Backend:
        return self._performer.store.backend

    @property
    def _space(self) -> Space:
        return self._performer.store.space

    @property
    def _actor(self) -> str:
        return self._performer.store.actor
