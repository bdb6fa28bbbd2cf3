"""Sends calls to a ledger, and records each before it is sent and each answer when it comes."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from chaos.history import MARK, Answer, Call, Entry, Item, Read, Seen, Verdict
from mnemolog import Ledger, Memory, MnemologError

Record = Callable[[Entry], None]


def scope_of(key: str | None) -> str:
    return key.partition("-")[0] if key else "notes"


def seen(memory: Memory) -> Seen:
    found = MARK.search(memory.text or "")
    return Seen(
        id=memory.id,
        mark=found[0] if found else memory.text,
        key=memory.key,
        status=memory.status,
        position=memory.position,
        supersedes=memory.supersedes,
        outdated_by=[
            each.other
            for each in memory.judgements
            if (each.memory, each.relation) == (memory.id, "outdated_by")
        ],
    )


def write(ledger: Ledger, call: Call, record: Record) -> Answer:
    record(call)
    try:
        result = _send(ledger, call)
    except MnemologError as error:
        # Every other error, `unavailable` included, promises that nothing was written.
        verdict: Verdict = "unknown" if error.code == "outcome_unknown" else "refused"
        answer = Answer(
            call=call.id, at=time.monotonic(), verdict=verdict, code=error.code, message=str(error)
        )
    else:
        answer = Answer(call=call.id, at=time.monotonic(), verdict="accepted", **result)
    record(answer)
    return answer


def read(space: str, ask: Callable[[], Iterable[Memory]], record: Record) -> list[Memory]:
    started = time.monotonic()
    try:
        memories = list(ask())
    except MnemologError as error:
        record(Read(space=space, started=started, code=error.code))
        return []
    record(Read(space=space, started=started, memories=[seen(memory) for memory in memories]))
    return memories


def _send(ledger: Ledger, call: Call) -> dict[str, Any]:
    if call.kind == "erase":
        ids = [call.target] if call.target else None
        erasure = ledger.erase(ids=ids, subject=call.subject, request_id=call.id)
        return {"ids": sorted(erasure.memories), "position": erasure.position, "undecided": erasure.undecided}
    if call.kind == "batch":
        return {"ids": [memory.id for memory in ledger.remember_many([_fields(item) for item in call.items])]}
    (item,) = call.items
    if call.target:
        return {"ids": [ledger.correct(call.target, _text(item), request_id=item.mark).id]}
    return {"ids": [ledger.remember(**_fields(item)).id]}


def _fields(item: Item) -> dict[str, Any]:
    return {
        "text": _text(item),
        "scope": item.customer or scope_of(item.key),
        "key": item.key,
        "subjects": [item.subject] if item.subject else None,
        "derived_from": [item.cites] if item.cites else None,
        "request_id": item.mark,
    }


def _text(item: Item) -> str:
    if item.customer:
        return f"They {'have moved to' if item.outdates else 'live at'} {item.mark} Street."
    return f"Note {item.mark} about {item.subject or item.key or 'nobody'}"
