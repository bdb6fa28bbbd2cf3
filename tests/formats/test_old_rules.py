"""A log of format 1 keeps its outcomes, and what it stored gets the benefit of today's rules."""

import gzip
import json
import uuid
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

import mnemolog
from tests.contract.support import code_of, eventually, ids, position

SAMPLE = Path(__file__).parent / "old-rules"
STORED = SimpleNamespace(**json.loads((SAMPLE / "expected.json").read_text()))
NOOR = [STORED.upper, STORED.title, STORED.alias]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "ledger.db").write_bytes(gzip.decompress((SAMPLE / "ledger.db.gz").read_bytes()))
    return tmp_path


@pytest.fixture
def ledger(folder):
    """It is opened long after its retention came due."""
    with mnemolog.open(folder, embedder="none", clock=lambda: datetime(2026, 3, 1, tzinfo=UTC)) as opened:
        yield opened
        assert opened.verify().problems == []


def test_it_folds_to_the_head_that_it_had(ledger):
    assert ledger.verify().head == ledger.rebuild().head == STORED.head


def test_reads_match_every_spelling_before_anything_is_written(ledger):
    before = position(ledger)
    assert ids(ledger.memories(subject="noor haddad")) == NOOR
    assert ledger.erase(subject="noor haddad", dry_run=True).memories == NOOR
    assert position(ledger) == before


def test_an_erasure_takes_every_spelling(ledger):
    assert ledger.erase(subject="noor haddad").memories == NOOR


def test_a_hold_covers_every_spelling_even_from_retention(ledger):
    assert code_of(ledger.erase, subject="Tomas Berg") == "conflict"
    assert ledger.apply_retention().held == {STORED.hold: [STORED.held]}
    assert ledger.get(STORED.held).text == "An old chat"


def test_a_quote_is_not_given_once_retention_has_taken_its_text(ledger):
    def quotes():
        return [memory.quote for memory in ledger.get_many([STORED.quoting, STORED.quoting_both])]

    assert quotes() == ["on the roof", "keep bees"]
    assert ledger.retention().erasure.possible == [STORED.quoting]
    ledger.apply_retention()
    [sweep] = ledger.erasures()
    assert (sweep.memories, sweep.possible, quotes()) == (
        [STORED.turn],
        [STORED.quoting],
        [None, "keep bees"],
    )
    assert any("Quotes" in line for line in ledger.certificate(sweep.id).not_reached)
    ledger.erase(ids=sweep.possible)
    assert not any("Quotes" in line for line in ledger.certificate(sweep.id).not_reached)


def test_signals_repeats_retries_and_the_cascade_reach_what_was_stored(ledger):
    assert ids(ledger.signal("works finished")) == [STORED.until]
    assert ledger.as_actor("bot").remember("the gate code is 4411.").status == "pending"
    assert ledger.remember("Has a dog", subjects=["Noor Haddad"], request_id="dog").id == STORED.title
    assert ledger.remember("Has a dog", subjects=["Noor Haddad"]).id == STORED.title
    ledger.retract(STORED.fact)
    assert ledger.get(STORED.summary).status == "needs_review"


def test_stored_memories_are_judged_only_when_an_owner_asks(folder):
    with mnemolog.open(folder, embedder="none", background=True) as ledger:
        ledger.remember("Imani has moved to 2 Ash Road.", scope="imani")
        eventually(lambda: ledger.status().unjudged == 0)
        ledger.as_actor("bot").process()
        assert STORED.old in {judgement.memory for judgement in ledger.process(dry_run=True).judgements}
        assert (ledger.get(STORED.old).status, ledger.status().unjudged_before_upgrade > 0) == (
            "active",
            True,
        )
        ledger.process()
        assert (ledger.get(STORED.old).status, ledger.status().unjudged_before_upgrade) == ("superseded", 0)


def test_restored_to_a_cluster_it_matches_every_spelling_too(ledger, folder, cluster):
    ledger.backup(folder / "backup")
    with mnemolog.open(
        cluster.url, database=cluster.database, space=uuid.uuid4().hex, embedder="none"
    ) as restored:
        restored.restore(folder / "backup")
        assert restored.erase(subject="noor haddad").memories == NOOR
        assert (restored.get(STORED.held).text, restored.verify().problems) == ("An old chat", [])


def test_so_it_does_in_a_space_that_was_found_to_need_no_respelling_while_empty(ledger, folder):
    ledger.backup(folder / "backup")
    now = datetime(2026, 3, 1, tzinfo=UTC)
    with mnemolog.open(folder / "restored", embedder="none", clock=lambda: now) as restored:
        restored.process(again=True)
        restored.restore(folder / "backup")
        assert restored.erase(subject="noor haddad").memories == NOOR


def test_a_dry_run_knows_a_repeat_before_anything_is_written(ledger):
    records = [{"text": "Has a dog", "subjects": ["Noor Haddad"]}]
    preview, real = (ledger.import_records(records, dry_run=dry_run) for dry_run in (True, False))
    assert (preview, real.memories) == (real, [STORED.title])
