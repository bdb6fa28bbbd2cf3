"""Looks at a space once the faults are over, through the ledger's public calls."""

import hashlib
from collections.abc import Callable, Iterable
from typing import get_args

from pydantic import BaseModel

from chaos import client
from chaos.client import Record
from chaos.history import MARK, Call, Observation
from chaos.running import wait_for
from mnemolog import Ledger, Memory

# The ledger's own list, since a status that was left out here would hide memories from the checker.
_EVERY_STATUS = get_args(Memory.model_fields["status"].annotation)
_RETRIES = 3


def observe(
    ledger: Ledger,
    unknown: Iterable[Call],
    record: Record,
    judge: Callable[[Ledger], object] = Ledger.process,
) -> Observation:
    """List it, retry the writes of unknown outcome, have it judged, list it again, verify and rebuild."""
    unsettled = [client.seen(memory) for memory in _every_version(ledger)]
    for call in unknown:
        for _ in range(_RETRIES):
            if client.write(ledger, call, record).code not in ("unavailable", "outcome_unknown"):
                break
    judge(ledger)
    settled = _every_version(ledger)
    verification = ledger.verify()
    views = _views(ledger, settled, verification.position, verification.head)
    rebuilt = ledger.rebuild()
    return Observation(
        space=ledger.space,
        unsettled=unsettled,
        settled=[client.seen(memory) for memory in settled],
        problems=verification.problems,
        views=views,
        rebuilt_views=_views(ledger, _every_version(ledger), rebuilt.position, rebuilt.head),
    )


def rebuild_under_load(ledger: Ledger) -> str:
    """Rebuild until a write has overlapped one, and say so. A small space takes only a moment."""

    def try_once() -> str | None:
        before = ledger.status().position
        grown = ledger.rebuild().position - before
        return (
            f"{ledger.space} was rebuilt from {before:,} events, and {grown} that came meanwhile"
            if grown
            else None
        )

    return wait_for("a write to overlap a rebuild", try_once)


def marks_in(stored: Iterable[bytes]) -> set[str]:
    return {mark for chunk in stored for mark in MARK.findall(chunk.decode("latin-1"))}


def _every_version(ledger: Ledger) -> list[Memory]:
    return list(ledger.memories(status=_EVERY_STATUS))


def _views(ledger: Ledger, versions: list[Memory], position: int, head: str) -> dict[str, str]:
    return {
        "chain head": f"{position} {head}",
        "memories": _digest(versions),
        "past keys": _digest(ledger.memories(scope="hot", as_of=position // 2)),
        "search results": _digest(ledger.recall("person1 person2 stock", limit=50)),
        "feed": _digest(ledger.feed(after=position // 2).notices),
        "erasures": _digest(ledger.erasures()),
    }


def _digest(results: Iterable[BaseModel]) -> str:
    digest = hashlib.sha256()
    for result in results:
        digest.update(result.model_dump_json().encode())
    return digest.hexdigest()
