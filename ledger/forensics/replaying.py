"""What a decision was served, and what it would be served today."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from mnemolog.events.times import from_micros
from mnemolog.events.types import ReadPayload
from mnemolog.ledger.context import frames
from mnemolog.ledger.context.blocks import block_for
from mnemolog.ledger.context.layout import Block
from mnemolog.ledger.context.results import Read, Replay, Withheld
from mnemolog.ledger.forensics.decisions import as_served, describe_one, reads_of, withheld_from
from mnemolog.ledger.forensics.results import ReplayNow
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.lineage import current_version
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.projections.rows import DecisionRow, MemoryRow

BETWEEN_READS = "\n\n"


def replay(snapshot: Snapshot, row: DecisionRow) -> Replay:
    summary, reads = describe_one(snapshot, row), reads_of(snapshot, row)
    asked = snapshot.payloads(position for position, _ in reads)
    ever_served = {id for _, read in reads for id in read.served}
    shown = [
        Read(
            query=asked.at(position, ReadPayload).query,
            scope=asked.at(position, ReadPayload).scope,
            scopes=asked.at(position, ReadPayload).every_scope,
            position=read.snapshot,
            at=from_micros(read.clock),
            text=frames.fill(snapshot, read.frame, read.version),
            memories=list(read.served),
            withheld=withheld_from(snapshot, read, ever_served),
        )
        for position, read in reads
    ]
    served: dict[str, Memory] = {}
    for _, read in reads:
        served |= {memory.id: memory for memory in as_served(snapshot, read) if memory.id not in served}
    rows = snapshot.rows(served)
    successors = replacements(snapshot, rows)
    return Replay(
        decision=row.id,
        actor=summary.actor,
        text=BETWEEN_READS.join(read.text for read in shown),
        memories=list(served.values()),
        now=present(snapshot, rows),
        replacements=dict(zip(successors, present(snapshot, list(successors.values())), strict=True)),
        changed=[memory.id for memory in rows if memory.status != "active"],
        outcome=summary.outcome,
        affected=summary.affected,
        reviewed=summary.reviewed,
        reads=shown,
    )


def replacements(snapshot: Snapshot, rows: Sequence[MemoryRow]) -> dict[str, MemoryRow]:
    """For each that has ended, what stands in its place now, if the reader may see it."""
    ended = [row for row in rows if row.has_ended]
    snapshot.state.memories.load_lines(row.line for row in ended)
    current = {row.id: current_version(snapshot.state, row) for row in ended}
    return {id: row for id, row in current.items() if row and snapshot.actor.sees(row)}


def blocks_today(snapshot: Snapshot, row: DecisionRow) -> list[Block]:
    """Each read again, as the first of a conversation, within the reader's grants and its own token's."""
    reads = dict(reads_of(snapshot, row))
    payloads = snapshot.payloads(reads)

    def again(position: int) -> Block:
        asked, shared = (
            payloads.at(position, ReadPayload),
            snapshot.shared_with(row.actor, reads[position].bounds),
        )
        if asked.ids is not None:
            asked = asked.model_copy(update={"ids": shared.visible(asked.ids)})
        return block_for(shared, asked)

    return [again(position) for position in reads if position in payloads]


def replay_now(snapshot: Snapshot, row: DecisionRow) -> ReplayNow:
    if row.erased:
        raise Refusal(Reason.ERASED, row.id)
    reads, blocks = [read for _, read in reads_of(snapshot, row)], blocks_today(snapshot, row)
    then = dict.fromkeys(id for read in reads for id in read.served)
    now = {memory.id: memory for block in blocks for memory in block.served}
    withheld = {id: why for block in blocks for id, why in block.withheld if id not in now}
    text = BETWEEN_READS.join(block.text for block in blocks)
    served_text = BETWEEN_READS.join(frames.fill(snapshot, read.frame, read.version) for read in reads)
    return ReplayNow(
        decision=row.id,
        position=snapshot.position,
        text=text,
        memories=present(snapshot, list(now.values())),
        withheld=[Withheld(id=id, why=why) for id, why in withheld.items()],
        added=[id for id in now if id not in then],
        removed=[id for id in then if id not in now],
        diff=compared(served_text, text),
    )


def compared(old: str, new: str) -> str:
    return "\n".join(_compared(old.split("\n"), new.split("\n")))


def _compared(old: list[str], new: list[str]) -> Iterator[str]:
    for change, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        yield from (f"{' ' if change == 'equal' else '-'} {line}" for line in old[old_start:old_end])
        if change != "equal":
            yield from (f"+ {line}" for line in new[new_start:new_end])
