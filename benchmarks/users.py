"""Times one user's calls in a store with few users and in one with many, and prints its figures as JSON.

    python -m benchmarks.users STORE FOLDER FEW MANY

Each figure is a pair of times, in seconds: with the few users, and with the many.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks import corpus
from benchmarks.stores import STORES, Mnemolog, Store
from benchmarks.workload import medians, require_durable, time_in_turn

# Those whose calls are timed have a history. The others only have to be there.
_MOST_TIMED, _THEIR_NOTES, _OTHERS_NOTES = 30, 30, 3
_CHUNK, _ERASURES = 1000, 3


class Crowd:
    def __init__(self, store: Store, timed_users: int, users: int) -> None:
        self._store, self._notes = store, corpus.notes()
        self._questions = corpus.questions(2 * timed_users, timed_users * _THEIR_NOTES)
        self._theirs = list(islice(self._notes, timed_users * _THEIR_NOTES))
        self._load([(_scope(number // _THEIR_NOTES), text) for number, text in enumerate(self._theirs)])
        others = (_scope(user) for user in range(timed_users, users) for _ in range(_OTHERS_NOTES))
        self._load([(scope, next(self._notes)) for scope in others])
        self.found: list[bool] = []

    def _stage(self, texts: Sequence[str]) -> None:
        self._store.stage(texts, corpus.embed(texts))

    def _load(self, notes: Sequence[tuple[str, str]]) -> None:
        for start in range(0, len(notes), _CHUNK):
            self._stage([text for _, text in notes[start : start + _CHUNK]])
            self._store.load_scopes(notes[start : start + _CHUNK])
            if isinstance(self._store, Mnemolog):
                self._store.index()

    def calls(self) -> Iterator[tuple[str, Callable[[], object]]]:
        """One after another for each question, as in an agent's turn."""
        store = self._store
        if isinstance(store, Mnemolog):
            store.ledger.process()
        for question, note in self._questions:
            store.scope, text = _scope(note // _THEIR_NOTES), next(self._notes)
            self._stage([question, text])
            yield "search", partial(self._search, question, self._theirs[note])
            if isinstance(store, Mnemolog):
                yield "context", partial(store.context, question)
                yield "page", partial(store.ledger.page, scope=store.scope)
                yield "profile", partial(store.ledger.profile, scope=store.scope)
            yield "write", partial(store.write, text)
            if isinstance(store, Mnemolog):
                store.index()
                yield "judge", store.ledger.process
        if isinstance(store, Mnemolog):
            yield from self._erasures(store)

    def _search(self, question: str, wanted: str) -> None:
        self.found.append(wanted in self._store.search(question))

    def _erasures(self, store: Mnemolog) -> Iterator[tuple[str, Callable[[], object]]]:
        ledger, name = store.ledger, "Wilhelmina Oakeshott"

        def erase(**selectors: Any) -> None:
            if not (erasure := ledger.erase(**selectors)).complete or len(erasure.memories) != 1:
                sys.exit(f"an erasure did not take its one memory in full: {erasure.unfinished}")

        for _ in range(_ERASURES):
            yield "erase one", partial(erase, ids=[ledger.remember("A door code", scope="leavers").id])
            ledger.remember(f"{name} has left", scope="leavers", subjects=[name])
            yield "preview", partial(ledger.erase, subject=name, dry_run=True)
            yield "erase subject", partial(erase, subject=name)


def _scope(user: int) -> str:
    # Of one length, since LangGraph matches a namespace by its start.
    return f"users/{user:07}"


def run(name: str, folder: Path, *sizes: int) -> dict[str, Any]:
    crowds = []
    for users in sizes:
        (own := folder / str(users)).mkdir(parents=True)
        require_durable(name, store := STORES[name](own))
        crowds.append(Crowd(store, min(_MOST_TIMED, sizes[0] // 2), users))
    seconds: dict[str, list[list[float]]] = defaultdict(list)
    for same_call in zip(*(crowd.calls() for crowd in crowds), strict=True):
        time_in_turn([make for _, make in same_call], seconds[same_call[0][0]])
    figures = {call: medians(rounds) for call, rounds in seconds.items()}
    found = [each for crowd in crowds for each in crowd.found]
    return figures | {"found": sum(found) / len(found)}


if __name__ == "__main__":
    print(json.dumps(run(sys.argv[1], Path(sys.argv[2]), *map(int, sys.argv[3:]))))
