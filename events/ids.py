"""Random ids and tokens. An id's first letter says what it names."""

import os
import re

MEMORY = "m"
DECISION = "d"
ACTOR = "a"
ERASURE = "x"
HOLD = "h"
CONSUMER = "c"
ALIASES = "n"
EVENT = "e"

# Every space has this actor from the start, so no event creates it.
OWNER = "owner"

_WELL_FORMED = re.compile(r"[a-z]_[0-9a-f]{16}")


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(8).hex()}"


def new_token() -> str:
    return os.urandom(10).hex()


def is_a(prefix: str, id: str) -> bool:
    return id.startswith(f"{prefix}_")


def is_well_formed(id: str) -> bool:
    return _WELL_FORMED.fullmatch(id) is not None
