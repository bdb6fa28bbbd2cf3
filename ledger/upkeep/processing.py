"""Running the stream processors now, and waiting for them."""

from collections.abc import Iterator, Sequence

from pydantic import StrictBool

from mnemolog.ledger.core import Progress, Store, unreported
from mnemolog.ledger.memories.results import Judgement
from mnemolog.ledger.operations import operation
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.ledger.upkeep.results import Processed
from mnemolog.processors.inference.processor import Found
from mnemolog.processors.rules import authority, findings
from mnemolog.projections.queries import judging
from mnemolog.projections.queries.judging import Cursor
from mnemolog.projections.rows import pair


@operation(writes=True)
def process(
    store: Store, *, dry_run: StrictBool = False, again: StrictBool = False, progress: Progress | None = None
) -> Processed:
    """Judge every memory that waits: which earlier ones it outdates, and which sources it did not cite.

    For an owner that includes those that an older release stored, and with `again` those judged before, as
    after adding a judge. It is safe to repeat or interrupt.
    """
    processor = store.backend.processor(store.space)
    with store.read() as snapshot:
        if again:
            authority.require_owner(snapshot.actor)
        cursor = judging.cursor(snapshot.connection, store.space.number, snapshot.state.head)
        rewinds = again or (cursor.floor > 0 and snapshot.actor.role == "owner")
        cursor, end = Cursor(0, 0) if rewinds else cursor, snapshot.position
        total = judging.count_waiting(snapshot.connection, snapshot.view, cursor.position, end)
    if rewinds and not dry_run:
        store.respell()
        processor.rewind()

    found: list[Found] = []
    for done, each in enumerate(processor.preview(cursor, end) if dry_run else processor.catch_up(), 1):
        found += each
        (progress or unreported)(min(done, total), total)
    with store.read() as snapshot:
        return Processed(judged=total, judgements=list(_described(snapshot, found, dry_run)), dry_run=dry_run)


def _described(snapshot: Snapshot, found: Sequence[Found], is_planned: bool) -> Iterator[Judgement]:
    state, withheld = snapshot.state, set()
    state.memories.load(id for each in found for id in (each.memory, each.verdict.id))
    for id, verdict, is_source in dict.fromkeys(found):
        memory, other = state.memories[id], state.memories[verdict.id]
        relation = "source" if is_source else "outdated_by"
        effect: object
        if not is_planned:
            effect = (stored := state.findings.get(pair(id, relation, other.id))) and stored.state
        elif is_source:
            effect = "applied"
        else:
            effect = id not in withheld and findings.effect_of(state, memory, other, is_sure=verdict.is_sure)
            withheld |= {id} if effect == "applied" else set()
        if effect in ("marked", "proposed", "applied") and all(map(snapshot.actor.sees, (memory, other))):
            said = {"memory": id, "relation": relation, "other": other.id, "effect": effect}
            yield Judgement.model_validate(
                said | {"judge": verdict.judge, "confidence": round(verdict.confidence, 3)}
            )
