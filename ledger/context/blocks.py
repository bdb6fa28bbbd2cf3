"""The block that answers a read, whether it is made now or made again."""

from mnemolog.events.types import ReadPayload
from mnemolog.ledger.context.gathering import DEFAULT_BUDGET, Request
from mnemolog.ledger.context.layout import Block, compose
from mnemolog.ledger.context.listing import listing
from mnemolog.ledger.context.past import NO_PAST, Past
from mnemolog.ledger.context.profiles import compose_profile
from mnemolog.ledger.snapshot import Snapshot


def block_for(snapshot: Snapshot, asked: ReadPayload, past: Past = NO_PAST) -> Block:
    if asked.profile:
        return compose_profile(snapshot, asked)
    if asked.ids is not None:
        return listing(snapshot, asked.ids, asked.as_is, asked.offset)
    query, subjects, budget = asked.query or "", asked.subjects or (), asked.budget or DEFAULT_BUDGET
    return compose(
        snapshot, Request(query, asked.every_scope, subjects, budget, asked.kind or (), asked.limit, past)
    )
