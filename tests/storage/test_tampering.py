import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

import mnemolog
from tests.contract.support import code_of, everything, texts
from tests.storage.support import embedded_only


@pytest.fixture
def memories(ledger):
    report = ledger.remember("Tests passed")
    advice = ledger.remember("Ship it", derived_from=[report.id])
    fix = ledger.correct(report.id, "Tests failed")
    assert ledger.verify().ok
    return report, advice, fix


def problems(ledger):
    verification = ledger.verify()
    assert not verification.ok
    return " ".join(verification.problems)


def test_every_event_moves_the_head_and_a_rebuild_does_not(ledger, memories):
    heads = [ledger.verify()]
    assert code_of(ledger.retract, memories[0].id) == "conflict"
    heads.append(ledger.verify())
    ledger.erase(ids=[memories[0].id])
    heads.append(ledger.verify())
    ledger.rebuild()

    assert [(head.ok, head.position) for head in heads] == [(True, 3), (True, 4), (True, 5)]
    assert len({head.head for head in heads}) == 3
    assert ledger.verify() == heads[-1]


ALTERATIONS = {
    "an altered envelope": lambda log: [log[0], log[1].replace(b'"report"', b'"summary"'), log[2]],
    "an altered payload": lambda log: [log[0], log[1][:-1] + bytes([log[1][-1] ^ 1]), log[2]],
    "an unreadable event": lambda log: [log[0], b"\xff", log[2]],
    "a dropped event": lambda log: [log[0], log[2]],
    "swapped events": lambda log: [log[0], log[2], log[1]],
    "a truncated log": lambda log: log[:2],
    "an emptied log": lambda log: [],
}


@embedded_only
@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_a_changed_log_shows_and_is_not_rebuilt_from(ledger, sql, memories, alteration):
    before = everything(ledger)
    log = [event for (event,) in sql("SELECT event FROM log ORDER BY position")]
    sql("DELETE FROM log")
    for number, event in enumerate(ALTERATIONS[alteration](log), 1):
        sql("INSERT INTO log VALUES (:space, :position, :event)", position=number, event=event)

    assert "log" in problems(ledger) or "position 2" in problems(ledger)
    assert code_of(ledger.rebuild) == "corrupt"
    assert everything(ledger) == before


def test_records_deleted_from_the_topic_show_and_are_not_rebuilt_from(new_cluster):
    cluster = new_cluster()
    cluster.start_worker("--partitions", "1")
    with mnemolog.open(cluster.url, database=cluster.database) as ledger:
        written = [ledger.remember(text) for text in ("One", "Two")]
        first = {TopicPartition(cluster.topic, 0): RecordsToDelete(before_offset=1)}
        cluster.servers.admin(lambda admin: admin.delete_records(first))

        assert "no longer holds offset 0" in problems(ledger)
        assert code_of(ledger.rebuild) == "corrupt"
        assert everything(ledger) == written


EDITS = {
    "a status": ("UPDATE memories SET status = 'active' WHERE space = :space", "memories"),
    "a text": ("UPDATE contents SET body = replace(body, 'failed', 'ran') WHERE space = :space", "text"),
    "a planted text": ("INSERT INTO contents VALUES (:space, 99, '{}')", "contents"),
    "lineage": ("DELETE FROM lineage WHERE space = :space", "lineage"),
    "an outcome": ("UPDATE outcomes SET code = 'echo' WHERE space = :space", "outcomes"),
    "the chain": ("UPDATE outcomes SET hash = '00' WHERE space = :space AND position = 2", "position 2"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_projection_shows_and_a_rebuild_mends_it(ledger, sql, memories, edit):
    before = everything(ledger)
    statement, named = EDITS[edit]
    assert sql(statement)
    assert named in problems(ledger)

    ledger.rebuild()
    assert (ledger.verify().ok, everything(ledger)) == (True, before)


def test_a_lost_key_is_corrupt_and_never_passes_for_an_erasure(ledger, sql, memories):
    *_, fix = memories
    sql("DELETE FROM vault_keys WHERE event = :id", id=fix.id)
    assert f"{fix.id} is missing" in problems(ledger)

    # The projections hold the last copy of the text, so a rebuild must be told to give it up.
    with pytest.raises(mnemolog.Corrupt, match=fix.id):
        ledger.rebuild()
    assert code_of(ledger.get, fix.id) == code_of(ledger.recall, fix.text) == "corrupt"
    ledger.rebuild(accept_loss=True)
    assert code_of(ledger.get, fix.id) == code_of(ledger.history, fix.id) == "corrupt"
    assert f"{fix.id} is missing" in problems(ledger)

    ledger.erase(ids=[fix.id])
    assert (ledger.verify().ok, texts(everything(ledger))) == (True, [None] * 3)


def test_a_key_destroyed_without_an_erasure_shows_and_is_not_rebuilt_from(ledger, sql, memories):
    sql("UPDATE vault_keys SET key = NULL WHERE event = :id", id=memories[1].id)
    assert "no erasure" in problems(ledger)
    assert code_of(ledger.rebuild) == "corrupt"
    assert code_of(ledger.get, memories[1].id) == "corrupt"


def test_a_key_restored_after_its_erasure_shows_and_brings_nothing_back(ledger, sql, memories):
    _, advice, _ = memories
    [(key,)] = sql("SELECT key FROM vault_keys WHERE event = :id", id=advice.id)
    ledger.erase(ids=[advice.id])
    sql("UPDATE vault_keys SET key = :key WHERE event = :id", id=advice.id, key=key)
    assert "should have been destroyed" in problems(ledger)

    ledger.rebuild()
    assert (ledger.verify().ok, ledger.get(advice.id).text) == (True, None)
