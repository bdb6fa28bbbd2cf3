"""Random ids and tokens. An id's first letter says what it names."""

import os
import re
from collections.abc import Iterator
from itertools import chain, repeat

MEMORY = "m"
DECISION = "d"
ACTOR = "a"
ERASURE = "x"
HOLD = "h"
CONSUMER = "c"
ALIASES = "n"
BACKUP = "b"
EVENT = "e"

# Every space has this actor from the start, so no event creates it.
OWNER = "owner"

_WELL_FORMED = re.compile(r"[a-z]_[0-9a-f]{16}")
_USES_OF_A_LEAD = 4096


def _leads() -> Iterator[str]:
    """Four random digits, each used many times over.

    Ids and tokens made together then sit together in every index, so a write touches a few warm
    pages instead of many cold ones. The rest is random, so a mistyped id still names nothing.
    """
    leads = iter(lambda: os.urandom(2).hex(), None)
    return chain.from_iterable(map(repeat, leads, repeat(_USES_OF_A_LEAD)))


_LEAD = _leads()


def new_id(prefix: str) -> str:
    return f"{prefix}_{next(_LEAD)}{os.urandom(6).hex()}"


# An import's mark that goes straight into the vault has a token that starts with this, and so sorts after the
# hexadecimal ones. It may end with `POINTS_TO` and a memory's id.
UNLOGGED, POINTS_TO = "i", ">"


def new_token() -> str:
    return next(_LEAD) + os.urandom(8).hex()


def is_a(prefix: str, id: str) -> bool:
    return id.startswith(f"{prefix}_")


def is_well_formed(id: str) -> bool:
    return _WELL_FORMED.fullmatch(id) is not None
