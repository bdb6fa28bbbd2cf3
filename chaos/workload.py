"""One client's seeded mix of racing keyed writes, corrections, erasures, batches, retries and reads."""

import itertools
import random
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from chaos import client
from chaos.client import Record
from chaos.history import Call, Item, Kind, mark
from mnemolog import Ledger

# Every client of a space uses the same few names, so that they race.
_HOT_KEYS = [f"hot-{number}" for number in range(4)]
_STOCK_KEYS = [f"stock-{number}" for number in range(200)]
_SUBJECTS = [f"person{number}" for number in range(12)]
_BATCH_SIZES = (20, 100)
_RECALLED = 30


@dataclass(frozen=True)
class Pace:
    # The mean pause between a client's calls.
    pause_seconds: float
    # Beside a keyed write's 25.
    erasure_weight: float


class Workload:
    """`ledgers` are ways to one space. The seed fixes the choices, but not which client wins a race."""

    def __init__(
        self, number: int, seed: int, space: str, ledgers: Sequence[Ledger], record: Record, pace: Pace
    ) -> None:
        self._random = random.Random(f"{seed} {number}")
        self._marks = (mark(number, count) for count in itertools.count())
        self._space = space
        self._ledgers = ledgers
        self._record = record
        self._pace = pace
        self._timeouts = 0
        self._accepted: deque[Call] = deque(maxlen=_RECALLED)
        # Memories to correct or cite, and ones to look for after their erasure.
        self._known: deque[tuple[str, Item]] = deque(maxlen=_RECALLED)
        self._erased: deque[str] = deque(maxlen=_RECALLED)

    def step(self, *, is_behind: bool) -> None:
        """Make one call. Batches are sent only while the run is behind its count of writes."""
        weights: dict[Callable[[], None], float] = {
            self._set_key: 25,
            self._note: 15,
            self._derive: 5,
            self._move: 6,
            self._correct: 15,
            self._erase: self._pace.erasure_weight,
            self._repeat: 4,
            self._read: 20,
            self._batch: 40 if is_behind and not self._timeouts else 0,
        }
        self._random.choices(list(weights), list(weights.values()))[0]()
        # Clients that kept giving up and sending more would bury a slow machine, fault or no fault.
        time.sleep(self._random.uniform(0, 2 * self._pace.pause_seconds + min(self._timeouts, 4) ** 2))

    def _set_key(self) -> None:
        self._write("remember", [self._item(key=self._random.choice(_HOT_KEYS))])

    def _note(self) -> None:
        self._write("remember", [self._item(subject=self._random.choice(_SUBJECTS))])

    def _move(self) -> None:
        """Two plain notes with no key, of which only a stream processor can tell that one is outdated."""
        customer = f"customers/{self._random.getrandbits(64)}"
        if ids := self._write("remember", [self._item(customer=customer)]):
            self._write("remember", [self._item(customer=customer, outdates=ids[0])])

    def _derive(self) -> None:
        if self._known:
            self._write("remember", [self._item(cites=self._random.choice(self._known)[0])])

    def _correct(self) -> None:
        if self._random.random() < 0.5:
            self._read_keys()
        if self._known:
            id, old = self._random.choice(list(self._known)[-len(_HOT_KEYS) :])
            self._write("correct", [self._item(key=old.key, subject=old.subject)], target=id)

    def _batch(self) -> None:
        size = self._random.randint(*_BATCH_SIZES)
        sort = self._random.random()
        if sort < 0.4:
            items = [self._item(key=self._random.choice(_STOCK_KEYS)) for _ in range(size)]
        else:
            subject = self._random.choice(_SUBJECTS) if sort < 0.6 else None
            items = [self._item(subject=subject) for _ in range(size)]
        self._write("batch", items)

    def _erase(self) -> None:
        id, item = self._random.choice(self._known) if self._known else (None, None)
        if item and item.key:
            self._write("erase", [], target=id, key=item.key)
        else:
            self._write("erase", [], subject=item.subject if item else self._random.choice(_SUBJECTS))

    def _repeat(self) -> None:
        """A retry that comes long after its first answer, and perhaps after an erasure."""
        if self._accepted:
            client.write(self._ledger, self._random.choice(self._accepted), self._record)

    def _read(self) -> None:
        ledger, subject = self._ledger, self._random.choice(_SUBJECTS)
        ids = [*self._erased, *(id for id, _ in self._known)]
        asks = [
            lambda: ledger.get_many(list(dict.fromkeys(ids))) if ids else [],
            lambda: ledger.page(subject=subject, limit=20).memories,
            lambda: ledger.recall(subject),
            lambda: ledger.context(subject, scope=client.scope_of(None)).memories,
        ]
        client.read(self._space, self._random.choices(asks, [4, 2, 2, 1])[0], self._record)

    def _read_keys(self) -> None:
        ledger, scope = self._ledger, client.scope_of(_HOT_KEYS[0])
        for memory in client.read(self._space, lambda: ledger.page(scope=scope).memories, self._record):
            self._known.append((memory.id, Item(mark="", key=memory.key)))

    def _write(self, kind: Kind, items: list[Item], **fields: Any) -> list[str]:
        call = Call(id=f"call {next(self._marks)}", space=self._space, kind=kind, items=items, **fields)
        answer = client.write(self._ledger, call, self._record)
        self._timeouts = self._timeouts + 1 if answer.verdict == "unknown" else 0
        # A prompt retry races the first attempt. The others are looked at as they are, and retried last.
        if answer.verdict == "unknown" and self._random.random() < 0.5:
            answer = client.write(self._ledger, call, self._record)
        if answer.verdict != "accepted":
            return []
        self._accepted.append(call)
        if kind == "erase":
            self._erased.extend(answer.ids[-5:])
        elif items[-1].key or items[-1].subject:
            self._known.append((answer.ids[-1], items[-1]))
        return answer.ids

    def _item(self, **fields: str | None) -> Item:
        return Item.model_validate({"mark": next(self._marks), **fields})

    @property
    def _ledger(self) -> Ledger:
        return self._random.choice(self._ledgers)
