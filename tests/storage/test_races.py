"""Each race is forced by acting at the moment that matters. Every component is the real one."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import mnemolog
from mnemolog.storage.kafka.client import KafkaAddress, KafkaClient
from tests.cluster.support import impatient
from tests.contract.support import eventually, everything, ids, position, statuses, texts
from tests.storage.support import cluster_only


def open_log(cluster):
    return closing(KafkaClient(KafkaAddress.parse(cluster.url), 30))


@cluster_only
def test_a_record_delivered_twice_is_ignored_and_its_key_left_alone(cluster, ledger, just_before):
    sent = []
    just_before(ledger._backend._kafka, "send", lambda *record: sent.append(record))
    first = ledger.remember("30 days", key="notice")
    second = ledger.remember("60 days", key="notice")
    before = everything(ledger)

    with open_log(cluster) as log:
        log.send(*sent[0])
    last = ledger.remember("Written after the copy")

    assert last.position == 3
    ledger.rebuild()
    assert everything(ledger) == [*before, last]
    assert texts(ledger.history(first.id)) == [first.text, second.text]
    assert ledger.verify().ok


@cluster_only
def test_a_record_delivered_again_after_its_erasure_stays_erased(cluster, ledger, just_before):
    sent = []
    just_before(ledger._backend._kafka, "send", lambda *record: sent.append(record))
    ledger.erase(ids=[ledger.remember("Secret").id])
    with open_log(cluster) as log:
        log.send(*sent[0])
    ledger.remember("Later")
    assert texts(everything(ledger)) == [None, "Later"]
    assert ledger.verify().ok


@cluster_only
def test_a_write_overtaken_by_its_subjects_erasure_is_resent_and_can_still_be_erased(
    ledger, just_before, sql
):
    early = ledger.remember("Early", subjects=["Ada"])
    just_before(ledger._backend._kafka, "send", lambda *_: ledger.erase(subject="Ada"))
    late = ledger.remember("Late", subjects=["Ada"], request_id="request-1")

    codes = sql("SELECT code FROM outcomes WHERE space = :space ORDER BY position")
    assert [code for (code,) in codes] == ["accepted", "accepted", "retired_token", "accepted"]
    assert statuses(ledger, early, late) == ["erased", "active"]
    ledger.rebuild()
    assert ledger.erase(subject="Ada").memories == [late.id]
    assert sql("SELECT event FROM vault_keys WHERE space = :space AND key IS NOT NULL") == []
    assert ledger.verify().ok


@cluster_only
def test_a_batch_overtaken_by_an_erasure_is_finished_with_its_lineage(ledger, just_before):
    ledger.remember("Early", subjects=["Ada"])
    just_before(ledger._backend._kafka, "send", lambda *_: ledger.erase(subject="Ada"))
    records = [
        {"text": "First", "ref": "first"},
        {"text": "Second", "ref": "second", "subjects": ["Ada"]},
        {"text": "Third", "derived_from": ["first", "second"], "tags": ["new"]},
    ]
    first, second, third = written = ledger.remember_many(records)
    assert (list(ledger.memories()), third.derived_from) == (written, [first.id, second.id])
    assert ledger.erase(subject="Ada").memories == [second.id, third.id]
    assert ledger.verify().ok


def test_a_correction_overtaken_by_an_erasure_brings_none_of_its_fields_back(ledger, before_next_write):
    old = ledger.remember("Old", subjects=["Ada"], metadata={"phone": "0113"})
    before_next_write(lambda: ledger.erase(subject="Ada"))
    with pytest.raises(mnemolog.Erased):
        ledger.correct(old.id, "New")
    assert texts(everything(ledger)) == [None]


def test_an_erasure_between_a_read_and_its_record_makes_it_read_again(ledger, before_next_write):
    secret, kept = ledger.remember("Gate code is zq17"), ledger.remember("Gate hours are 9 to 5")
    before_next_write(lambda: ledger.erase(ids=[secret.id]))
    seen = ledger.context("gate", request_id="request-1")

    assert (ids(seen.memories), "zq17" in seen.text) == ([kept.id], False)
    replay = ledger.replay(seen.decision)
    assert (replay.text, replay.affected) == (seen.text, False)
    assert ledger.impact(secret.id).decisions == []


def test_a_change_between_a_read_and_its_record_marks_the_decision_affected(ledger, before_next_write):
    code = ledger.remember("Gate code is zq17")
    before_next_write(lambda: ledger.correct(code.id, "Gate code is 9000"))
    seen = ledger.context("gate")

    replay = ledger.replay(seen.decision)
    assert (replay.text, replay.memories) == (seen.text, [code])
    assert (replay.affected, replay.changed) == (True, [code.id])
    assert ledger.impact(code.id).decisions == [seen.decision]


def test_with_no_worker_the_outcome_is_unknown_and_a_retry_settles_it(new_cluster):
    cluster = new_cluster()
    with open_log(cluster) as log:
        log.ensure_topic(partitions=1)
    # It has already ended, so a second write could not pass for an echo of the first.
    write = {"text": "Invoice 77 is paid", "valid_until": "2001-01-01", "request_id": "payment-77"}
    with impatient(mnemolog.open(cluster.url, database=cluster.database)) as early:
        with pytest.raises(mnemolog.OutcomeUnknown, match="request_id"):
            early.remember(**write)
        assert everything(early) == []

    cluster.start_worker()
    with mnemolog.open(cluster.url, database=cluster.database) as ledger:
        settled = ledger.remember(**write)
        assert (everything(ledger), settled.position) == ([settled], 1)


def test_a_timer_appends_an_event_when_a_deadline_passes(store, ledger, sql):
    an_hour_ago = datetime.now(UTC) - timedelta(hours=1)
    with mnemolog.open(**store, clock=lambda: an_hour_ago) as earlier:
        records = [
            {"text": "Room 5 is held", "ref": "booking", "valid_until": an_hour_ago + timedelta(minutes=10)},
            {"text": "Meet there", "derived_from": ["booking"]},
        ]
        earlier.remember_many(records)

    if "database" not in store:  # A folder's timers run when its feed is read; a worker's run by themselves.
        ledger.feed()
    eventually(lambda: position(ledger) == 3)

    assert sql("SELECT type FROM outcomes WHERE space = :space AND position = 3") == [("deadlines_passed",)]
    stored = sql("SELECT status FROM memories WHERE space = :space ORDER BY position")
    assert stored == [("expired",), ("needs_review",)]
    assert ledger.verify().ok


@pytest.mark.parametrize("is_second_pass", [False, True])
def test_an_erasure_that_is_cut_short_between_its_parts_says_so(ledger, monkeypatch, is_second_pass):
    ledger.remember("Keeps bees", subjects=["Dana Reyes"])
    mention = ledger.remember("Dana Reyes rang")
    if is_second_pass:
        assert not ledger.erase(subject="Dana Reyes").complete
    more = ledger.remember_many([{"text": f"Dana Reyes wrote letter {number}"} for number in range(3)])
    append, appended = ledger._backend.append, []

    def append_once(*run):
        if appended:
            raise KeyboardInterrupt
        appended.append(run)
        return append(*run)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("mnemolog.ledger.privacy.parts.IDS_PER_LIST", 1)
        patch.setattr("mnemolog.ledger.drafts.MAX_RUN_EVENTS", 1)
        patch.setattr(ledger._backend, "append", append_once)
        ledger.erase(subject="Dana Reyes", take=[each.id for each in more], keep=[mention.id])

    assert "it was interrupted: erase again" in ledger.erasures()[0].unfinished
    assert ledger.erase(subject="Dana Reyes", keep=[mention.id], include_possible=True).complete
