"""Whoever can write to the store can make it agree with itself. A checkpoint kept elsewhere shows it."""

import pytest

import mnemolog
from tests.storage.support import embedded_only

FORGERIES = {
    "altered": lambda log: [*log[:3], log[3].replace(b'"retracted"', b'"expired"'), log[4]],
    "dropped": lambda log: [log[0], *log[2:]],
    "reordered": lambda log: [log[0], log[2], log[1], *log[3:]],
    "truncated": lambda log: log[:-1],
}


@embedded_only
@pytest.mark.parametrize("forgery", FORGERIES)
@pytest.mark.parametrize("writes_since", [0, 2])
def test_a_log_rewritten_with_its_chain_and_projections_fails_its_checkpoint(
    ledger, sql, forgery, writes_since
):
    first, *_ = (ledger.remember(text) for text in ("One", "Two", "Three"))
    ledger.retract(first.id)
    ledger.remember("Four")
    checkpoint = ledger.checkpoint()
    log = [event for (event,) in sql("SELECT event FROM log ORDER BY position")]
    sql("DELETE FROM log")
    for number, event in enumerate(FORGERIES[forgery](log), 1):
        sql("INSERT INTO log VALUES (:space, :position, :event)", position=number, event=event)
    ledger.rebuild(accept_loss=True)
    for number in range(writes_since):
        ledger.remember(f"Later {number}")

    assert ledger.verify().ok
    [problem] = ledger.verify(checkpoint=checkpoint).problems
    assert ("cut short" if ledger.status().position < 5 else "rewritten") in problem


INDEX_EDITS = {
    "terms": "UPDATE search_documents SET terms = ' other ' WHERE space = :space AND position = 1",
    "a missing document": "DELETE FROM search_documents WHERE space = :space AND position = 1",
    "a planted document": "INSERT INTO search_documents (space, position, asks, length, subjects, terms)"
    " VALUES (:space, 9, false, 1, '', ' pump ')",
}


@pytest.mark.parametrize("edit", INDEX_EDITS)
def test_an_edited_search_index_shows_and_a_rebuild_mends_it(ledger, sql, edit):
    pump, _ = (ledger.remember(text) for text in ("Pump 4 feeds tank A", "Lunch is at noon"))
    checkpoint = ledger.checkpoint()
    assert sql(INDEX_EDITS[edit])
    assert "search index" in " ".join(ledger.verify(checkpoint=checkpoint).problems)

    ledger.rebuild()
    assert ledger.verify(checkpoint=checkpoint).ok
    assert [hit.id for hit in ledger.recall("pump")] == [pump.id]
    assert ledger.erase(ids=[pump.id]).complete
    assert ledger.recall("pump") == []


@embedded_only
def test_a_rebuild_leaves_the_other_spaces_of_a_file_searchable(store, ledger):
    with mnemolog.open(**store, space="other") as other:
        pump = other.remember("Pump 4 feeds tank A")
        ledger.rebuild()
        assert [hit.id for hit in other.recall("pump")] == [pump.id]
        assert other.erase(ids=[pump.id]).complete
