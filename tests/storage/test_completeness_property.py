"""However a person is written down and however the request is worked through, "complete" is true."""

import random
import re

import pytest

import mnemolog
from tests.contract.support import EVERY_STATUS, everything
from tests.storage.support import stored_bytes

NAME, ADDRESS = "Zoë Quaxley", "zq@quaxley.example"
SPELLINGS = [
    NAME,
    "ZOE QUAXLEY",
    "Quaxley, Zoë",
    "zoe-quaxley",
    "Ms Quaxley",
    "https://x.example/zq%40quaxley.example",
]
HERS = re.compile("quaxley|herfact", re.IGNORECASE)


def live(ledger, bot, chance):
    """Returns the ids of what has nothing of her."""
    hers, others = [], []
    for number in range(50):
        writer, spelled = chance.choice((ledger, bot)), chance.choice(SPELLINGS)
        match chance.randrange(9):
            case 0 | 1:
                about = {
                    "subjects": [chance.choice((NAME, ADDRESS))],
                    "scope": chance.choice(("crm/17", "desk")),
                }
                hers.append(writer.remember(f"herfact{number}", **about).id)
            case 2:
                writer.remember(f"Spoke to {spelled} on day {number}", scope="desk")
            case 3:
                field = chance.choice(
                    ({"source": spelled}, {"tags": [spelled]}, {"metadata": {"to": spelled}})
                )
                writer.remember(f"Parcel {number}", scope="desk", **field)
            case 4 if hers:
                cited = [chance.choice(hers), *others[-1:]]
                hers.append(writer.remember(f"Digest herfact{number}", derived_from=cited, scope="desk").id)
            case 5:
                bot.decide(bot.context(f"about {spelled}", scope="desk").decision, f"Wrote to {spelled}")
            case 6:
                ended = ledger.remember(f"Plan {number}", scope="desk")
                ledger.retract(ended.id, reason=f"{spelled} objected")
            case _:
                subjects = chance.choice((["Zoë Marr"], ["Tom Quax"]))
                others.append(writer.remember(f"Other {number}", subjects=subjects, scope="desk").id)
    return others


@pytest.mark.parametrize(
    ("store", "seed"),
    [*(("embedded", seed) for seed in range(4)), pytest.param("cluster", 4, marks=pytest.mark.cluster)],
    indirect=["store"],
)
def test_after_complete_only_what_was_kept_has_the_subject_and_nobody_else_has_changed(store, database, seed):
    chance = random.Random(seed)
    with mnemolog.open(**store, embedder="none") as ledger:
        ledger.set_aliases(NAME, [ADDRESS])
        others = live(ledger, ledger.as_token(ledger.add_actor("bot").token), chance)
        before = ledger.get_many(others)
        erasure = first = ledger.erase(subject=NAME, include_possible=chance.random() < 0.5)
        assert erasure.undecided

        while erasure.undecided:
            assert not ledger.certificate(first.id).complete
            # On even seeds nothing is kept, so that the files can be searched too.
            choice = "keep" if seed % 2 and chance.random() < 0.3 else "take"
            some = chance.sample(erasure.undecided, 1 if choice == "keep" else min(4, len(erasure.undecided)))
            erasure = ledger.erase(subject=chance.choice((NAME, ADDRESS)), **{choice: some})
        certificate = ledger.certificate(first.id)
        assert certificate.complete and erasure.id == first.id

        for _ in ("live", "rebuilt"):
            decisions = [each.id for each in ledger.decisions(limit=100).decisions]
            export = ledger.export_subject(NAME)
            read = [
                *everything(ledger),
                *ledger.memories(as_of=first.position - 1, status=EVERY_STATUS),
                *ledger.recall("quaxley", status=EVERY_STATUS, limit=100),
                *(*export.memories, *export.mentions, *export.near_mentions, *export.decisions),
                *map(ledger.decision, decisions),
            ]
            assert {each.id for each in read if HERS.search(each.model_dump_json())} <= set(certificate.kept)
            for id in set(decisions).difference(certificate.kept):
                replay = ledger.replay(id)
                quotes_kept = any(memory.id in certificate.kept for memory in replay.memories)
                assert quotes_kept or not HERS.search(replay.model_dump_json())
            assert ledger.get_many(others) == before
            assert [each.subject for each in ledger.subjects("quaxley")] == []
            ledger.rebuild()
        assert ledger.verify().ok
        if not certificate.kept:
            assert not HERS.search(b"\n".join(stored_bytes(store, database).values()).decode("latin-1"))
