"""Given these events, when this one comes, then this is its outcome and the state that it leaves.

The rules see only tokens and ids, so the specs use plain words for both. An event is by the owner unless it
names an `actor`, and each comes a second after the last unless it has an `at`.
"""

import atexit
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from mnemolog.events.sealing import seal
from mnemolog.events.types import ActorAdded, Asserted, ContextRead, GrantsSet
from mnemolog.processors.fold import apply_rules
from mnemolog.processors.state import State
from mnemolog.projections.tables import RULE_TABLES
from mnemolog.storage.database import metadata
from mnemolog.storage.sqlite import open_sqlite

SECOND = 1_000_000

_spaces = count(1)


def event(kind, /, **fields):
    return {"type": kind.tag, "actor": "owner", **fields}


def by_the_ledger(kind, /, **fields):
    return {"type": kind.tag, **fields}


def memory(id, **fields):
    return event(Asserted, id=id, **{"kind": "report", "text": f"text-of-{id}"} | fields)


def read(id, *served, **fields):
    return event(ContextRead, id=id, snapshot=0, clock=0, frame=(), served=served, **fields)


def actor(id, role="agent", read=((),), write=((),), **fields):
    """Two events: spread them into `given`."""
    return [
        event(ActorAdded, id=id, name=f"name-of-{id}"),
        event(GrantsSet, target=id, role=role, scopes=(read, write), **fields),
    ]


@cache
def _database():
    folder = TemporaryDirectory(prefix="mnemolog-specs-")
    database = open_sqlite(Path(folder.name) / "rules.db", timeout=0, durable=False)
    with database.writing() as connection:
        metadata.create_all(connection, tables=RULE_TABLES)
    atexit.register(folder.cleanup)
    atexit.register(database.close)
    return database


def _sealed(number, payload=None, **fields):
    return seal({"id": f"e_{number}", "at": number * SECOND} | fields, payload)


class given:
    def __init__(self, *history):
        self._history = history

    def when(self, last):
        self._last = last
        return self

    def then(self, outcome, about=None, check=None, **statuses):
        """`about` is the outcome's subject, `check` a test of the state, and the rest are statuses."""
        events = [_sealed(number, **fields) for number, fields in enumerate((*self._history, self._last), 1)]
        space = next(_spaces)
        with _database().writing() as connection:
            folded = apply_rules(State(connection, space), events)
            *earlier, last = (row.outcome for _, row in folded.events)
            assert [each.code for each in earlier if each.refused] == []
            assert (last.code, about and last.subject) == (outcome, about)
            state = State(connection, space)
            assert {id: state.memories[id].status for id in statuses} == statuses
            assert check is None or check(state)
