"""The host sessions whose transcripts have a copy of what an erasure took, kept until they are cleared."""

import base64
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

import orjson

from mnemolog.events.ids import DECISION, is_a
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
_LAST_DECISIONS, _ERASURES_SEARCHED = 3, 100


class Sessions(NamedTuple):
    names: list[str]
    names_the_subject: bool


def holding(snapshot: Snapshot, reached: Reach, visible: bool = False) -> list[str]:
    """Those in which any of it was served, asked or said; or only those that the reader may know of."""
    decisions = [decision.id for decision in (*reached.decisions, *reached.kept_decisions)]
    turns = [memory for memory in reached.memories if memory.is_in_transcript]
    if visible:
        decisions = consequences.visible_decisions(snapshot, decisions)
        turns = list(filter(snapshot.actor.sees, turns))
    found = history.reads_of_each(snapshot.connection, snapshot.generation, decisions)
    reads = [at for each in found.values() for at, _ in each] + [turn.position for turn in turns]
    asked = snapshot.payloads(reads)
    return sorted({session for at in reads if (session := asked.at(at, ReadPayload).session)})


def to_keep(snapshot: Snapshot, names: Sequence[str], wording: Wording | None) -> Iterator[SessionsPayload]:
    """As many payloads as they need."""
    last = {name: latest_decisions(snapshot, snapshot.token("session", name)) for name in names}
    sizes = accumulate(len(orjson.dumps([name, last[name]])) + 1 for name in names)
    for _, group in groupby(zip(sizes, names, strict=True), lambda each: each[0] // _BYTES_A_PAYLOAD):
        some = [name for _, name in group]
        is_named = bool(wording and any(map(wording.is_in, some)))
        listed = orjson.dumps([{name: last[name] for name in some}, is_named])
        sealed = keyring.encrypt(snapshot.space.key_wrapper, listed, _PURPOSE)
        yield SessionsPayload(sessions=base64.b64encode(sealed).decode())


def latest_decisions(snapshot: Snapshot, session: str | None) -> list[str]:
    """A few, since several actors may share a session. `session` is its token."""
    holders = snapshot.state.names.recent_holders(session) if session else []
    return [id for id in dict.fromkeys(holders) if is_a(DECISION, id)][:_LAST_DECISIONS]


def last_before_erasure(snapshot: Snapshot, session: str) -> list[str]:
    """The last decisions of a session that an erasure took whole, for as long as it is to be cleared."""
    erasures = history.latest_erasures(snapshot.connection, snapshot.generation, None, _ERASURES_SEARCHED)
    return [id for last, _ in _kept(snapshot, erasures) for id in last.get(session, ())]


def kept_for(snapshot: Snapshot, erasure: str) -> Sessions:
    lists = _kept(snapshot, [erasure])
    return Sessions(sorted({name for names, _ in lists for name in names}), any(named for _, named in lists))


def _kept(snapshot: Snapshot, erasures: Sequence[str]) -> list[tuple[dict[str, list[str]], bool]]:
    held = history.events_held_by(
        snapshot.connection, snapshot.generation, [*map(cases.sessions_of, erasures)]
    )
    payloads = snapshot.payloads(position for _, position in held)
    return [
        orjson.loads(keyring.decrypt(snapshot.space.key_wrapper, base64.b64decode(sealed), _PURPOSE))
        for _, position in held
        if (sealed := payloads.at(position, SessionsPayload).sessions)
    ]
