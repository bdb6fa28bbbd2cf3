"""The host sessions whose transcripts have a copy of what an erasure took, kept until they are cleared."""

import base64
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

import orjson

from mnemolog.events.types import ReadPayload, SessionsPayload
from mnemolog.ledger.memories import consequences
from mnemolog.ledger.privacy.wording import Wording
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import cases
from mnemolog.processors.rules.selection import Reach
from mnemolog.projections.queries import history
from mnemolog.storage import keyring

_PURPOSE = "sessions to clear"
_BYTES_A_PAYLOAD = 100_000


class Sessions(NamedTuple):
    names: list[str]
    names_the_subject: bool


def holding(snapshot: Snapshot, reached: Reach, visible: bool = False) -> list[str]:
    """Those in which any of it was served, asked or said; or only those that the reader may know of."""
    decisions = [decision.id for decision in (*reached.decisions, *reached.kept_decisions)]
    turns = [memory for memory in reached.memories if memory.kind == "source" and memory.session]
    if visible:
        decisions = consequences.visible_decisions(snapshot, decisions)
        turns = list(filter(snapshot.actor.sees, turns))
    found = history.reads_of_each(snapshot.connection, snapshot.generation, decisions)
    reads = [at for each in found.values() for at, _ in each] + [turn.position for turn in turns]
    asked = snapshot.payloads(reads)
    return sorted({session for at in reads if (session := asked.at(at, ReadPayload).session)})


def to_keep(snapshot: Snapshot, names: Sequence[str], wording: Wording | None) -> Iterator[SessionsPayload]:
    """As many payloads as they need."""
    sizes = accumulate(len(orjson.dumps(name)) + 1 for name in names)
    for _, group in groupby(zip(sizes, names, strict=True), lambda each: each[0] // _BYTES_A_PAYLOAD):
        some = [name for _, name in group]
        listed = orjson.dumps([some, bool(wording and any(map(wording.is_in, some)))])
        sealed = keyring.encrypt(snapshot.space.key_wrapper, listed, _PURPOSE)
        yield SessionsPayload(sessions=base64.b64encode(sealed).decode())


def kept_for(snapshot: Snapshot, erasure: str) -> Sessions:
    held = history.events_held_by(snapshot.connection, snapshot.generation, [cases.sessions_of(erasure)])
    payloads = snapshot.payloads(position for _, position in held)
    lists = [
        orjson.loads(keyring.decrypt(snapshot.space.key_wrapper, base64.b64decode(sealed), _PURPOSE))
        for _, position in held
        if (sealed := payloads.at(position, SessionsPayload).sessions)
    ]
    return Sessions(sorted({name for names, _ in lists for name in names}), any(named for _, named in lists))
