"""Defects that the fault runs look for, each brought about at an exact moment."""

import pytest

import mnemolog

# Each reads its result once it has written.
WRITES = {
    "signal": lambda ledger: ledger.signal("shipped", request_id="once"),
    "remember_many": lambda ledger: ledger.remember_many([{"text": "One"}, {"text": "One"}]),
    "erase": lambda ledger: ledger.erase(scope="old", request_id="once"),
}


def go_away(*arguments):
    raise mnemolog.Unavailable("the database is unavailable")


@pytest.fixture
def ledger(tmp_path):
    with mnemolog.open(tmp_path, embedder="none") as opened:
        opened.remember("Ship on Friday", scope="old", end_condition="shipped")
        yield opened


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_that_was_applied_is_never_called_unavailable(ledger, monkeypatch, write):
    backend, append = ledger._backend, ledger._backend.append

    def append_then_lose_the_database(*arguments):
        outcomes = append(*arguments)
        monkeypatch.setattr(backend.database, "reading", go_away)
        return outcomes

    before = ledger.status().memories
    monkeypatch.setattr(backend, "append", append_then_lose_the_database)
    with pytest.raises(mnemolog.OutcomeUnknown, match="the database is unavailable"):
        write(ledger)
    monkeypatch.undo()
    after = ledger.status().memories
    write(ledger)
    assert ledger.status().memories == after != before


def test_a_write_that_was_not_applied_still_is(ledger, monkeypatch):
    monkeypatch.setattr(ledger._backend, "append", go_away)
    with pytest.raises(mnemolog.Unavailable):
        ledger.remember("Release tests passed")
