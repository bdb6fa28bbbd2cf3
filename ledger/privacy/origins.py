"""What has a memory's words without deriving from it: where it was said, and its earlier forms."""

from collections.abc import Collection, Sequence

from mnemolog.events.types import ClaimPayload, ReadPayload
from mnemolog.ledger.privacy.wording import words_of
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import selection
from mnemolog.projections.queries import history
from mnemolog.projections.rows import MemoryRow

_SHORTEST_WORD = 4


def untagged_versions(snapshot: Snapshot, memories: Sequence[MemoryRow]) -> list[str]:
    """Earlier versions from the same source that name nobody, as a store's history gives them."""
    latest = {(memory.line, memory.source): memory.position for memory in memories if memory.source}
    versions = snapshot.state.memories.every_version({line for line, _ in latest})
    return [
        version.id
        for version in versions
        if version.source and not (version.subjects or version.key)
        if version.position < latest.get((version.line, version.source), 0)
    ]


def messages_behind(snapshot: Snapshot, memories: Sequence[MemoryRow]) -> list[str]:
    """The chat turns that these cite, and those turns and queries that they were written under and repeat."""
    state, connection, space = snapshot.state, snapshot.connection, snapshot.generation
    notes = [memory for memory in memories if memory.kind != "source"]
    cited = selection.exactly(state, {id for note in notes for id in note.cited}).memories
    found = {turn.id for turn in cited if _is_turn(turn)}

    decisions = selection.exactly(state, {note.decision for note in notes if note.decision}).decisions
    chats = [decision.id for decision in decisions if decision.session]
    if not chats:
        return sorted(found)
    beside = selection.exactly(state, history.written_under(connection, space, chats)).memories
    turns = list(filter(_is_turn, beside))
    reads = history.reads_of_each(connection, space, chats)
    typed = snapshot.payloads(
        [*(m.position for m in (*notes, *turns)), *(at for c in chats for at, _ in reads[c])]
    )
    said = {id: [(id, typed.at(at, ReadPayload).query) for at, _ in reads[id]] for id in chats}
    for turn in turns:
        said[turn.decision or ""].append((turn.id, typed.at(turn.position, ClaimPayload).text))
    for note in notes:
        text = typed.at(note.position, ClaimPayload).text or ""
        found.update(id for id, message in said.get(note.decision or "", ()) if _repeats(text, message or ""))
    return sorted(found)


def takes_no_more(
    snapshot: Snapshot, id: str, going: Collection[MemoryRow], messages: Collection[str]
) -> bool:
    """Whether a message can go without a memory that was not asked for."""
    derived = snapshot.state.memories.descendants(selection.exactly(snapshot.state, [id]).memories)
    return all(each.phase == "erased" or each.id in messages or each in going for each in derived)


def _is_turn(memory: MemoryRow) -> bool:
    return memory.kind == "source" and bool(memory.session or memory.decision)


def _repeats(note: str, message: str) -> bool:
    """A third is enough, since a note puts a message in its own words."""
    words = {word for word in words_of(note) if len(word) >= _SHORTEST_WORD or word.isdigit()}
    return bool(words) and 3 * len(words.intersection(words_of(message))) >= len(words)
