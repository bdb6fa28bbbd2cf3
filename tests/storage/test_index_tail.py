"""The newest documents are scanned, and the rest looked up. No answer depends on which a memory is."""

import mnemolog
from mnemolog.projections.search.documents import TAIL_POSITIONS
from tests.storage.support import embedded_only


def push_out_of_the_tail(ledger):
    """Writes that match nothing here, and leave as many documents as there were."""
    fillers = ledger.remember_many([{"text": f"Filler {number}"} for number in range(TAIL_POSITIONS)])
    ledger.erase(ids=[filler.id for filler in fillers])


def in_the_tail(sql):
    [(count,)] = sql(
        "SELECT count(*) FROM search_documents LEFT JOIN search_state USING (space)"
        " WHERE space = :space AND position > coalesce(last_position, 0)"
    )
    return count


def ranked(ledger):
    hits = ledger.recall("Which pump did Ada Novak fit on 5 March 2024?", explain=True)
    return [(hit.id, hit.explanation) for hit in hits]


def test_a_memory_ranks_the_same_before_and_after_it_leaves_the_tail(store, ledger, sql):
    ledger.remember("Pump 4 was fitted", subjects=["Ada Novak"], observed_at="2024-03-05")
    ledger.remember("Pump 5 is a spare pump")
    ledger.remember("Lunch is at noon")
    with mnemolog.open(**store) as other:
        before = ranked(other)
        assert (len(before), in_the_tail(sql)) == (2, 3)

        push_out_of_the_tail(ledger)
        assert (ranked(other), in_the_tail(sql)) == (before, 0)


def test_erasure_takes_memories_from_both_parts(ledger, sql):
    kept, old = (ledger.remember(text) for text in ("Pump 3 hums", "Pump 4 leaks"))
    push_out_of_the_tail(ledger)
    alone = ledger.recall("pump leaks", explain=True)
    new = ledger.remember("Pump 5 leaks")
    assert [hit.id for hit in ledger.recall("pump leaks")] == [new.id, old.id, kept.id]

    ledger.erase(ids=[new.id])
    assert ledger.recall("pump leaks", explain=True) == alone
    ledger.erase(ids=[old.id])
    assert sql("SELECT documents FROM search_state WHERE space = :space") == [(1,)]
    assert ledger.recall("leaks") == []


def test_a_long_text_does_not_stay_in_the_tail(ledger, sql):
    ledger.remember("valve " * 1000)
    assert in_the_tail(sql) == 0


@embedded_only
def test_a_rebuild_keeps_both_parts_of_another_space(store, ledger, sql):
    old = ledger.remember("Pump 4 leaks")
    push_out_of_the_tail(ledger)
    new = ledger.remember("Pump 5 leaks")
    with mnemolog.open(**store, space="other") as other:
        other.rebuild()

    assert [hit.id for hit in ledger.recall("pump")] == [new.id, old.id]
    assert len(sql("SELECT rowid FROM search_words WHERE search_words MATCH 'pump'")) == 1
