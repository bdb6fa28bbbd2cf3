"""A LangGraph `BaseStore` on a ledger: a put asserts or corrects, and a delete expires."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice, takewhile
from typing import Any, Literal

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    validate_op_namespace,
)

from mnemolog.events import ids
from mnemolog.events.errors import (
    Conflict,
    Forbidden,
    Invalid,
    MnemologError,
    NotFound,
    OutcomeUnknown,
    Unavailable,
)
from mnemolog.integrations.hosts import wording
from mnemolog.integrations.hosts.bookmarks import Bookmark
from mnemolog.integrations.hosts.identity import as_agent
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.integrations.hosts.turns import retain_turns
from mnemolog.integrations.hosts.watchdog import SLOW_SECONDS, Watchdog
from mnemolog.integrations.langgraph import filters, items
from mnemolog.integrations.langgraph.runs import Run, Runs
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.memories.results import Memory
from mnemolog.projections.rows import Status

# A delete ends these too, or confirming one would bring it back.
_OPEN: tuple[Status, ...] = ("active", "scheduled", "needs_review", "needs_confirmation")
_LARGEST_PAGE, _MOST_RANKED = 1000, 100_000
_SPARE_HITS = 10
_DOWN = (Unavailable, OutcomeUnknown)

_Waiting = tuple[PutOp, str]

log = logging.getLogger(__name__)


class AwaitingApproval(Conflict):
    """A put or a delete is on record, but reads go on as before until a person approves it."""


class MnemologStore(BaseStore):
    """Pass it to `compile(store=…)`. Given the owner's ledger, it acts as `agent`, created on first use.

    Within a graph, each run's reads are one decision, which is attached to that run's writes.
    `sender` names the entry of the run's `configurable` that becomes their subject. If `ledger` is a
    function, it is called when needed until it succeeds, so that a graph can start while the ledger is down.

    With `when_down="continue"`, a graph's reads find nothing while it is, and `notice` says so. A put or
    delete that fails for that reason, or that waits for a person, raises, unless `on_unsaved` is there to be
    given it and the error.
    """

    supports_ttl = True

    def __init__(
        self,
        ledger: Ledger | Callable[[], Ledger],
        *,
        agent: str = "langgraph",
        sender: str = "user_id",
        ttl: TTLConfig | None = None,
        when_down: Literal["raise", "continue"] = "raise",
        on_unsaved: Callable[[PutOp, MnemologError], object] | None = None,
        capture: bool = False,
    ) -> None:
        if when_down not in ("raise", "continue"):
            raise Invalid('when_down is "raise" or "continue"')
        self._given, self._lock = ledger, threading.Lock()
        self._settings = HostSettings.of({"agent": agent, "capture": capture, "trust_senders": True})
        self._continues, self._on_unsaved = when_down == "continue", on_unsaved
        self._watchdog = Watchdog(lambda: self._open().whoami())
        self._opened: Ledger | None = None
        if isinstance(ledger, Ledger):
            self._open()
        # For the graph's `callbacks`, to record each run's reply and tool calls.
        self.callback = Runs(lambda: self._ledger, sender, self._settings)
        # Renewing makes a new version, so it has to be asked for.
        self.ttl_config = {"refresh_on_read": False, **(ttl or {})}

    @property
    def _ledger(self) -> Ledger:
        self._watchdog.require_answering()
        return self._open()

    def _open(self) -> Ledger:
        with self._lock:
            if self._opened is None:
                self._given = self._given if isinstance(self._given, Ledger) else self._given()
                agent = as_agent(self._given, self._settings.agent)
                if self._settings.capture:
                    retain_turns(self._given, self._settings)
                self._opened = agent
            return self._opened

    @contextmanager
    def _watched(self, run: Run | None) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        except _DOWN:
            if run:
                run.note_outage()
            if time.monotonic() - began >= SLOW_SECONDS:
                self._watchdog.suspect()
            raise

    def context(self, query: str, namespace: Sequence[str] = (), *, budget: int | None = None) -> str:
        """Text for a prompt: instructions, matches, and what has changed since this thread was served it.

        If the ledger is down, the text says so.
        """
        run = self.callback.current() or Run(lambda: self._ledger, Bookmark())
        try:
            with self._watched(run):
                return run.context(query, items.scope_of(namespace), budget)
        except _DOWN as error:
            run.missed.add(None, error.code)
            return wording.UNAVAILABLE.format(code=error.code)

    def notice(self) -> str:
        """A line for the prompt if this run has had to go on without memory, and otherwise nothing."""
        run = self.callback.current()
        return run.missed.notice() if run else ""

    async def acontext(self, query: str, namespace: Sequence[str] = (), *, budget: int | None = None) -> str:
        return await asyncio.to_thread(self.context, query, namespace, budget=budget)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads come before writes, and the last put to a key wins."""
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        puts = {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values()
        records = [(put, items.record_of(put)) for put in puts if put.value is not None]
        run = self.callback.current()
        results = [None if isinstance(op, PutOp) else self._read_if_up(op, run) for op in ops]
        waiting: list[_Waiting] = []
        if records:
            with self._saving([put for put, _ in records], run):
                self._require_seen([put for put, _ in records], run)
                waiting += self._put(records, run.attribution() if run else {})
        for put in puts:
            if put.value is None:
                with self._saving([put], run):
                    self._require_seen([put], run)
                    waiting += self._delete(put)
        self._report(waiting, run)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read_if_up(self, op: Op, run: Run | None) -> Result:
        try:
            with self._watched(run):
                result = self._read(op, run)
        except _DOWN as error:
            if not (run and self._continues):
                raise
            log.warning("A read found nothing, because memory is unavailable: %s", error.code)
            run.missed.add(op, error.code)
            return None if isinstance(op, GetOp) else []
        if run:
            run.missed.was_read(op)
        return result

    @contextmanager
    def _saving(self, puts: Sequence[PutOp], run: Run | None) -> Iterator[None]:
        try:
            with self._watched(run):
                yield
        except _DOWN as error:
            if self._on_unsaved is None:
                raise
            for put in puts:
                if run:
                    run.missed.add(put, error.code)
                self._on_unsaved(put, error)

    def _require_seen(self, puts: Sequence[PutOp], run: Run | None) -> None:
        if run and any(run.missed.hides(put) and self._held(put.namespace, put.key, _OPEN) for put in puts):
            raise Unavailable(
                "this would replace an item that the run could not read during an outage: read it again"
            )

    def _read(self, op: Op, run: Run | None) -> Result:
        match op:
            case GetOp():
                return self._get(op, run)
            case SearchOp():
                return self._search(op, run)
            case ListNamespacesOp():
                return self._namespaces(op)
        raise Invalid(f"a store cannot do a {type(op).__name__}")

    def _get(self, op: GetOp, run: Run | None) -> Item | None:
        found = self._held(op.namespace, op.key, ["active"])
        served = self._serve(found, op.key, op.namespace, op.refresh_ttl, run)
        return items.item_of(served[0]) if served else None

    def _held(self, namespace: tuple[str, ...], key: str, status: Sequence[Status]) -> list[Memory]:
        if not key.strip():
            return []
        found = self._ledger.page(scope=items.scope_of(namespace), key=key, status=status).memories
        return found or [memory for memory in self._unkeyed(namespace, key) if memory.status in status]

    def _unkeyed(self, namespace: tuple[str, ...], key: str) -> list[Memory]:
        """A memory that was written elsewhere with no key goes by its id, or by an earlier version's."""
        with suppress(NotFound):
            versions = self._ledger.history(key) if ids.is_a(ids.MEMORY, key) else []
            return [m for m in versions if m.key is None and items.namespace_of(m) == namespace]
        return []

    def _search(self, op: SearchOp, run: Run | None) -> list[SearchItem]:
        if min(op.limit, op.offset) < 0:
            raise Invalid("limit and offset cannot be negative")
        filters.check(op.filter)
        prefix, wanted = op.namespace_prefix, op.offset + op.limit

        def passes(memory: Memory) -> bool:
            fits = not op.filter or filters.matches(items.value_of(memory), op.filter)
            return fits and items.is_item(memory, prefix)

        ranked = {m.id: m for m in self._ranked(op.query, prefix, passes, wanted)} if op.query else {}
        # A graph counts on getting the nearest items however far they are, so the rest follow, unscored.
        rest = (m for m in self._listed(prefix, wanted) if m.id not in ranked and passes(m))
        found = list(islice(chain(ranked.values(), rest), op.offset, wanted))
        scores = {id: memory.explanation.score for id, memory in ranked.items() if memory.explanation}
        served = self._serve(found, op.query or "", prefix, op.refresh_ttl, run)
        return [
            items.hit_of(memory, scores.get(memory.id, scores.get(memory.supersedes or "")))
            for memory in served
            if passes(memory)
        ]

    def _ranked(
        self, query: str, prefix: tuple[str, ...], passes: Callable[[Memory], bool], wanted: int
    ) -> list[Memory]:
        """`recall` knows no filters, and adds what ancestors hold. If few pass, it is told which do."""

        def is_kept(memory: Memory) -> bool:
            return items.is_under(memory, prefix) and items.is_indexed(memory) and passes(memory)

        search = partial(self._ledger.recall, query, scope=items.scope_of(prefix), explain=True)
        size = min(_SPARE_HITS * wanted + 1, _MOST_RANKED)
        hits = search(limit=size)
        if len(kept := list(filter(is_kept, hits))) >= wanted or len(hits) < size:
            return kept
        passing = [memory.id for memory in self._listed(prefix) if is_kept(memory)]
        return search(limit=min(wanted, _MOST_RANKED), among=passing)

    def _listed(self, prefix: Sequence[str], expected: int = _LARGEST_PAGE) -> Iterator[Memory]:
        """Oldest first. `memories` would fetch a thousand when ten are wanted."""
        scope = items.scope_of(prefix)
        page = self._ledger.page(scope=scope, limit=min(expected + 1, _LARGEST_PAGE))
        yield from page.memories
        while page.next is not None:
            page = self._ledger.page(scope=scope, as_of=page.as_of, after=page.next, limit=_LARGEST_PAGE)
            yield from page.memories

    def _serve(
        self, found: list[Memory], query: str, namespace: Sequence[str], renews: bool, run: Run | None
    ) -> list[Memory]:
        """The graph gets what the record of the read holds, even if a correction has just overtaken it."""
        if renews:
            found = [self._renewed(memory) for memory in found]
        return run.record(query, items.scope_of(namespace), found) if run else found

    def _renewed(self, memory: Memory) -> Memory:
        until = items.renewed_until(memory)
        if until is None or memory.standing.by_person or memory.standing.approved_by:
            return memory
        with suppress(Conflict, Forbidden):
            renewed = self._ledger.correct(
                memory.id, memory.text or "", valid_until=until, reason="A read renewed its time to live"
            )
            return renewed if renewed.status == "active" else memory
        return memory

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        prefix = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
        fixed = list(takewhile(lambda label: label != "*", prefix))
        found = {items.namespace_of(m) for m in self._listed(fixed) if items.is_item(m, fixed)} - {()}
        fitting = (path for path in found if all(filters.fits(path, condition) for condition in conditions))
        return sorted({path[: op.max_depth] for path in fitting})[op.offset : op.offset + op.limit]

    def _put(
        self, records: list[tuple[PutOp, dict[str, Any]]], attribution: dict[str, Any]
    ) -> list[_Waiting]:
        written, puts, keyed = [], [], []
        for put, record in records:
            if held := [m for m in self._unkeyed(put.namespace, put.key) if m.status in _OPEN]:
                del record["key"]
                written.append((put, self._ledger.correct(held[0].id, **record | attribution)))
            else:
                puts.append(put)
                keyed.append(record | attribution)
        if len(keyed) == 1:
            written.append((puts[0], self._ledger.remember(**keyed[0])))
        elif keyed:
            written += zip(puts, self._ledger.remember_many(keyed), strict=True)
        return [(put, memory.id) for put, memory in written if memory.status == "pending"]

    def _delete(self, put: PutOp) -> list[_Waiting]:
        try:
            ended = [self._ledger.expire(m.id) for m in reversed(self._held(put.namespace, put.key, _OPEN))]
        except Conflict:  # Another writer has just ended or replaced it.
            return self._delete(put)
        return [(put, memory.id) for memory in ended if memory.status in _OPEN][:1]

    def _report(self, waiting: Sequence[_Waiting], run: Run | None) -> None:
        for put, id in waiting:
            error = AwaitingApproval(f"the change is not in effect: it waits for a person's approval of {id}")
            if run:
                run.missed.has_waiting = True
            if self._on_unsaved is None:
                raise error
            self._on_unsaved(put, error)
