"""What earlier imports made of a record, and whether it has changed or been erased since.

Each version that an import writes settles a request named for the record's origin and the version's number,
so the log itself says what was imported. Requests outlive erasure.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

from mnemolog.events.chain import ACCEPTED
from mnemolog.ledger.drafts import name
from mnemolog.ledger.inputs import micros
from mnemolog.ledger.memories.batch import Provenance
from mnemolog.ledger.memories.fields import DETAILS, Record
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.rows import MemoryRow, OutcomeRow
from mnemolog.storage.vault import Name

_COMPARED = (
    *("scope", "key", "source", "end_condition", "subjects", "tags", *DETAILS),
    *("observed_at", "valid_from", "valid_until"),
)


@dataclass(slots=True)
class History:
    actor: str
    origin: str
    # How many versions have been written, and the memory that stands for the last.
    versions: int = 0
    memory: str | None = None
    # The record made that memory, and did not only repeat it.
    is_own: bool = False

    def next_request(self) -> Name:
        number = f"\0{self.versions}" if self.versions else ""
        return Name("origin", f"{self.actor} {self.origin}{number}")

    def ending_request(self) -> Name:
        return Name("origin", f"{self.actor} {self.origin}\0{self.versions} ended")

    def extend(self, code: str, memory: str | None) -> None:
        self.is_own = code == ACCEPTED or (self.is_own and memory == self.memory)
        self.versions += 1
        self.memory = memory


def gone_request(snapshot: Snapshot, memory: str) -> Name:
    """Settled when a memory is expired for having gone from its store."""
    return Name("origin", f"{snapshot.actor.id} {memory}\0gone")


def trace(snapshot: Snapshot, origins: Iterable[str]) -> list[History]:
    histories = unfinished = [History(snapshot.actor.id, origin) for origin in origins]
    for version in count(1):
        requests = [history.next_request() for history in unfinished]
        if not (settled := settled_requests(snapshot, requests)):
            break
        for history, request in zip(unfinished, requests, strict=True):
            if first := settled.get(request):
                history.extend(first.code, first.subject)
        unfinished = [history for history in unfinished if history.versions == version]
    return histories


def settled_requests(snapshot: Snapshot, requests: Iterable[Name]) -> dict[Name, OutcomeRow]:
    """The first outcome of each request that has one. Their memories are fetched too."""
    tokens, outcomes = snapshot.tokens(requests), snapshot.state.outcomes
    outcomes.load_requests(tokens.values())
    settled = {request: first for request, token in tokens.items() if (first := outcomes.of_request(token))}
    snapshot.state.memories.load(first.subject or "" for first in settled.values())
    return settled


def since(versions: list[Record], memory: Memory, row: MemoryRow, is_own: bool) -> list[Record]:
    """The versions after the one that the ledger has, or else only the current one."""
    for index in reversed(range(len(versions))):
        if _says_the_same(versions[index], memory, row, is_own):
            return versions[index + 1 :]
    # A store may date or label a version otherwise once it is past.
    same = [index for index, version in enumerate(versions[:-1]) if version.text == memory.text]
    return versions[same[-1] + 1 :] if same else versions[-1:]


def completed(versions: list[Record], provenance: Provenance, memory: Memory) -> list[Record]:
    """A record's versions, with what it cannot know taken from the memory that it became."""
    if not (provenance.partial or provenance.only_forward):
        return versions
    last, held = micros(versions[-1].observed_at), micros(memory.observed_at)
    is_older = last is not None and held is not None and last < held
    kept = {field: getattr(memory, field) for field in (*_COMPARED, "review_after", "kind", "session")}
    if is_older or (provenance.partial and versions[-1].text == memory.text):
        # A copy that is out of date may still be the first to say whose it is.
        is_news = not (provenance.partial or memory.subjects)
        placed = {"scope": versions[-1].scope, "subjects": versions[-1].subjects} if is_news else {}
        return [versions[-1].model_copy(update=kept | placed | {"text": memory.text})]
    if not provenance.partial:
        return versions
    return [
        version.model_copy(update=kept | {"observed_at": version.observed_at or memory.observed_at})
        for version in versions
    ]


def _says_the_same(record: Record, memory: Memory, row: MemoryRow, is_own: bool) -> bool:
    """Lineage is left aside: a source that changes flags what rests on it, and an import clears no flag."""
    # Confirming a memory moves its review date.
    fields = _COMPARED if row.rebased_position else (*_COMPARED, "review_after")
    pairs = [(getattr(record, field) or None, getattr(memory, field) or None) for field in fields]
    if is_own:
        return all(given == held for given, held in pairs) and (
            (record.text, record.kind or "report", record.session)
            == (memory.text, memory.kind, memory.session)
        )
    return (
        name("text", record.text.strip()) == name("text", (memory.text or "").strip())
        and record.kind in (None, "report", memory.kind)
        and (record.scope or None) == memory.scope
        and all(_adds_nothing(given, held) for given, held in pairs)
    )


def _adds_nothing(given: Any, held: Any) -> bool:
    return set(given) <= set(held or ()) if isinstance(given, list) else given in (None, held)
