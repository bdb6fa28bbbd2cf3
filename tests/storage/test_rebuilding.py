"""A rebuild works beside the projections that serve. `progress` acts after a batch, before the switch."""

import pytest

import mnemolog
from tests.contract.support import everything, ids, texts


def once(action):
    pending = [action]
    return lambda *_: pending and pending.pop()()


def stored_texts(sql):
    """In either generation."""
    bodies = sql("SELECT body FROM contents WHERE abs(space) = :space")
    return " ".join(
        text for (text,) in [*bodies, *sql("SELECT terms FROM search_documents WHERE abs(space) = :space")]
    )


def test_reads_and_writes_go_on_and_are_there_after_the_switch(ledger, store, sql):
    facts = [ledger.remember(f"Berth {number} is free") for number in range(5)]
    sql("UPDATE contents SET body = replace(body, 'Berth 4', 'Berth 9') WHERE space = :space")
    seen = []

    with mnemolog.open(**store) as other:

        def carry_on():
            assert other.get(facts[4].id).text == "Berth 9 is free"
            seen.append(other.context("berth 0"))
            seen.append(other.correct(facts[0].id, "Berth 0 is taken"))

        rebuilt = ledger.rebuild(progress=once(carry_on))
        context, correction = seen
        assert other.get(facts[4].id).text == "Berth 4 is free"
        assert ids(other.recall("taken")) == [correction.id]
        assert other.replay(context.decision).changed == [facts[0].id]
        checked = other.verify()
        assert (checked.problems, checked.head, checked.position) == ([], rebuilt.head, 7)
        other.remember("Berth 5 is free")

    before = everything(ledger)
    ledger.rebuild()
    assert (everything(ledger), ledger.verify().problems) == (before, [])
    assert sql("SELECT count(*) FROM memories WHERE space = -:space") == [(0,)]


def test_an_erasure_reaches_what_a_rebuild_has_already_copied(ledger, sql):
    secret, *_ = (ledger.remember(text) for text in ("The code is xylophone", "Second", "Third", "Fourth"))

    def erase():
        assert stored_texts(sql).count("xylophon") == 4
        assert ledger.erase(ids=[secret.id]).complete
        assert "xylophon" not in stored_texts(sql)

    ledger.rebuild(progress=once(erase))
    assert "xylophon" not in stored_texts(sql)
    assert (ledger.get(secret.id).status, ledger.verify().problems) == ("erased", [])


class Lengths:
    name = "lengths"

    def __init__(self):
        self.seen = []

    def embed(self, texts):
        self.seen += texts
        return [[len(text), 1.0] for text in texts]


@pytest.fixture
def embedded_again(store):
    """Four memories with vectors. The call rebuilds, and returns the texts that then had to be embedded."""
    pytest.importorskip("numpy")
    with mnemolog.open(**store, embedder=(embedder := Lengths())) as hybrid:
        hybrid.remember_many([{"text": text} for text in ("First", "Second", "Third", "Fourth")])
        hybrid.index()

        def rebuild_and_index(**options):
            embedder.seen.clear()
            hybrid.rebuild(**options)
            assert hybrid.index().waiting == 0
            return embedder.seen

        yield rebuild_and_index


def test_vectors_are_carried_over_and_an_erasure_reaches_the_copies(ledger, sql, embedded_again):
    def vectors():
        return sorted(at for (at,) in sql("SELECT position FROM search_vectors WHERE abs(space) = :space"))

    def erase():
        assert vectors().count(1) == 2
        ledger.erase(matching="First")
        assert 1 not in vectors()

    assert embedded_again(progress=once(erase)) == []
    assert vectors() == [2, 3, 4]
    assert embedded_again(drop_vectors=True) == ["Second", "Third", "Fourth"]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE contents SET body = replace(body, 'Third', 'Other')",
        "UPDATE search_vectors SET vector = substr(vector, 1, 4)",
        "DELETE FROM search_vectors",
    ],
)
def test_a_vector_that_is_in_doubt_is_made_again(sql, embedded_again, damage):
    sql(f"{damage} WHERE space = :space AND position = 3")
    assert embedded_again() == ["Third", "Fourth"]


def test_a_later_rebuild_takes_over_from_one_that_has_stalled(ledger):
    facts = [ledger.remember(f"Berth {number} is free").text for number in range(5)]
    with pytest.raises(mnemolog.Conflict, match="later rebuild"):
        ledger.rebuild(progress=once(ledger.rebuild))
    assert (texts(ledger.memories()), ledger.verify().problems) == (facts, [])


def test_an_interrupted_rebuild_leaves_no_copy(ledger, sql):
    ledger.remember("The code is xylophone")
    before = stored_texts(sql)
    with pytest.raises(ZeroDivisionError):
        ledger.rebuild(progress=lambda *_: 1 / 0)
    assert (stored_texts(sql), ledger.verify().problems) == (before, [])


def test_a_correction_between_two_batches_is_there_after_the_switch(ledger):
    first, *_, last = ledger.remember_many({"text": f"Berth {number}"} for number in range(2500))
    ledger.retract(last.id)
    reached = []

    def correct(position, _):
        if not reached:
            ledger.correct(first.id, "Berth closed")
        reached.append(position)

    rebuilt = ledger.rebuild(progress=correct)
    assert (reached[0] < 2501, rebuilt.position) == (True, 2502)
    assert (texts(ledger.recall("closed")), ledger.verify().problems) == (["Berth closed"], [])
