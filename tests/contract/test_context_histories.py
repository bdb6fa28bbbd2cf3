"""Whatever has happened, a block gives only what holds, and replays exactly."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest

import mnemolog
from tests.contract.support import everything, ids

SCOPES = [None, "a", "a/x", "b"]
FLAGGED = ["needs_review", "needs_confirmation"]


def act(chance, writer, known, clock, text):
    one, other = chance.sample(known, 2)
    soon = clock.now + timedelta(hours=chance.randint(1, 6))
    extras = {"overrides": [one], "derived_from": [other], "key": "slot", "end_condition": "done"}
    extras |= {"source": "doc", "review_after": soon, chance.choice(["valid_from", "valid_until"]): soon}
    fields = {name: value for name, value in extras.items() if chance.random() < 0.2}
    kind, scope = chance.choice(["report", "instruction"]), chance.choice(SCOPES)
    actions = [
        *[lambda: writer.remember(text, kind=kind, scope=scope, **fields)] * 6,
        *[lambda: writer.correct(one, text, **fields)] * 2,
        lambda: writer.merge([one, other], text).memory,
        lambda: writer.approve(one, text=text),
        lambda: chance.choice([writer.retract, writer.expire, writer.confirm])(one),
        lambda: writer.answer(approve=ids(writer.pending().items)),
        lambda: chance.choice([writer.signal, writer.source_changed])(chance.choice(["done", "doc"])),
        lambda: clock.advance(hours=2),
    ]
    with suppress(mnemolog.Conflict, mnemolog.Forbidden, mnemolog.Invalid, mnemolog.NotFound):
        result = chance.choice(actions)()
        if isinstance(result, mnemolog.Memory) and result.id not in known:
            known.append(result.id)


@pytest.mark.direct
@pytest.mark.parametrize("seed", range(2))
def test_a_block_gives_only_what_holds(ledger, actor, clock, seed):
    chance = random.Random(seed)
    people = [ledger, actor("bot"), actor("narrow", read=["a"], write=["a"])]
    known = ids(ledger.remember_many([{"text": f"Harbor first{n}."} for n in range(2)]))
    reads = []
    for step in range(80):
        act(chance, chance.choice(people), known, clock, f"Harbor item{step}.")
        if step % 4:
            continue
        reader, budget = chance.choice(people), chance.choice([300, 900, 8000])
        context = reader.context("harbor", scope=chance.choice(SCOPES), session="chat", budget=budget)
        reads.append(context)
        readable, served = set(ids(everything(reader))), ids(context.memories)

        assert len(context.text) <= budget
        assert len(set(served)) == len(served)
        assert set(served).isdisjoint(ids(context.withheld))
        for memory in everything(ledger):
            may_be_quoted = memory.status == "needs_confirmation" and memory.kind != "instruction"
            assert may_be_quoted or (memory.text in context.text) == (memory.id in served)
            assert memory.id not in served or memory.status == "active"
            assert memory.id in readable or memory.id not in repr(context)
        assert reader.review_queue().total == len(list(reader.memories(status=FLAGGED)))

    assert [ledger.replay(read.decision).text for read in reads] == [read.text for read in reads]
    assert ledger.verify().ok
