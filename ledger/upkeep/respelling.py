"""Before the first write after an upgrade, gives the names that format 1 stored their standard spelling."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from mnemolog.events.ids import OWNER
from mnemolog.events.types import Respelled
from mnemolog.ledger import spellings
from mnemolog.ledger.backends.base import Backend
from mnemolog.ledger.drafts import Draft, Run
from mnemolog.processors.state import load_head
from mnemolog.storage import vault
from mnemolog.storage.spaces import Space
from mnemolog.storage.vault import Name

_PAIRS_AN_EVENT = 2000


def respell(backend: Backend, space: Space) -> bool:
    """False if an erasure overtook it, and it must be done again. Doing it twice changes nothing."""
    with backend.database.reading() as connection:
        head = load_head(connection, space.number)
        if not head.has_old_spellings:
            return True
        typed = spellings.in_format_1(connection, head.generation(space.number), head.format_1_until)
        names = iter(dict.fromkeys(typed))
    for pairs, until in _events(backend, space, names, head.format_1_until):
        run = Run([Draft(Respelled, None, pairs=pairs, until=until)], 0, (), OWNER, None)
        if backend.append(space, run)[0].refused:
            return False
    return True


def _events(backend: Backend, space: Space, names: Iterator[Name], end: int) -> Iterator[tuple[Any, int]]:
    while True:
        some = list(islice(names, _PAIRS_AN_EVENT))
        with backend.database.reading() as connection:
            tokens = vault.look_up(connection, space, some)
        is_last = len(some) < _PAIRS_AN_EVENT
        yield [[token, spellings.standard(name)] for name, token in tokens.items()], end if is_last else 0
        if is_last:
            return
