import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

import mnemolog


@pytest.fixture
def certificate(ledger):
    note = ledger.remember("Moved to Leeds", subjects=["Ada"], scope="people/north", source="mail:4")
    ledger.remember("One fewer in York", derived_from=[note.id])
    ledger.context("Leeds", session="chat-7")
    return ledger.certificate(ledger.erase(subject="Ada").id)


def test_a_certificate_says_what_went_where_it_looked_and_what_it_cannot_reach(ledger, certificate):
    verification = ledger.verify()
    assert (certificate.position, certificate.head) == (verification.position, verification.head)
    assert (len(certificate.memories), len(certificate.decisions), certificate.complete) == (2, 1, True)
    assert set(certificate.destroyed_keys) == {*certificate.memories, *certificate.decisions}
    assert {"vault and log", "search index and vectors"} <= {c.store for c in certificate.checks if c.passed}
    limits = " ".join(certificate.not_reached)
    assert ("WAL" in limits) == (ledger.status().backend == "cluster")
    assert all(word in limits for word in ("Backups of the keys", "exports", "Transcripts"))


def test_a_certificate_has_nothing_that_anyone_typed(certificate):
    text = certificate.model_dump_json()
    assert [word for word in ("Ada", "Leeds", "York", "people", "mail:4", "chat-7") if word in text] == []


def test_a_certificate_is_checked_offline_even_without_this_library(ledger, certificate):
    key, saved = ledger.public_key(), json.loads(certificate.model_dump_json(indent=2))
    assert mnemolog.check_certificate(saved, key) == certificate

    signature = bytes.fromhex(saved.pop("signature"))
    message = json.dumps(saved, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
    Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(signature, message)


@pytest.mark.parametrize(
    "change", [{"memories": []}, {"position": 1}, {"note": "added"}, {"signature": "00"}]
)
def test_an_altered_certificate_is_refused(ledger, certificate, change):
    with pytest.raises(mnemolog.Corrupt, match="altered"):
        mnemolog.check_certificate(certificate.model_dump() | change, ledger.public_key())


def test_another_ledgers_certificate_or_checkpoint_is_refused(ledger, certificate, tmp_path):
    with mnemolog.open(tmp_path / "other") as other:
        with pytest.raises(mnemolog.Corrupt, match="another key"):
            mnemolog.check_certificate(certificate, other.public_key())
        assert "another key" in ledger.verify(checkpoint=other.checkpoint()).problems[0]


def test_a_checkpoint_still_verifies_after_later_writes_and_erasures(ledger):
    empty = ledger.checkpoint()
    note = ledger.remember("Moved to Leeds")
    checkpoint = ledger.checkpoint()
    ledger.erase(ids=[note.id])
    assert ledger.verify(checkpoint=empty).ok
    assert ledger.verify(checkpoint=checkpoint.model_dump()).ok
    assert not ledger.verify(checkpoint=checkpoint.model_copy(update={"position": 2})).ok


def test_there_is_no_certificate_for_what_was_not_erased(ledger, actor):
    note = ledger.remember("Moved to Leeds")
    with pytest.raises(mnemolog.NotFound):
        ledger.certificate(note.id)
    with pytest.raises(mnemolog.Conflict, match="not approved"):
        ledger.certificate(actor("clerk").erase(ids=[note.id]).id)
