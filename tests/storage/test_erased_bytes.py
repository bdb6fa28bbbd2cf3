import random
import string

import pytest

import mnemolog
from mnemolog.storage import spaces, vault
from tests.storage.support import cluster_only, embedded_only, stored_bytes


class Markers(dict):
    """A word for each field, as typed. Its core survives lower-casing, stemming and prefix compression."""

    def __init__(self, seed):
        self._random = random.Random(seed)

    def __missing__(self, field):
        self[field] = "Qx" + "".join(self._random.choices("bcdfghjkmnpqvwxz", k=16)) + "ations"
        return self[field]

    def found_in(self, *contents):
        content = b"\n".join(contents).lower()
        return {field for field, word in self.items() if word[8:18].encode() in content}


@pytest.fixture
def mark(request):
    return Markers(request.node.name)


def plant(ledger, mark):
    """Write a marker in every field, on and around memories about one subject."""
    agent = ledger.as_token(ledger.add_actor("scribe").token)
    about = {"subjects": [mark["subject"]]}
    note = ledger.remember(
        f"Note {mark['text']}",
        scope=f"{mark['scope']}/{mark['inner scope']}",
        key=mark["key"],
        source=mark["source"],
        session=mark["session"],
        end_condition=mark["end_condition"],
        tags=[mark["tag"]],
        metadata={mark["metadata key"]: [mark["metadata value"]]},
        request_id=mark["request_id"],
        **about,
    )
    ledger.attest(note.id, mark["attested against"])
    seen = agent.context(f"{mark['text']} {mark['query']}", session=mark["read's session"])
    agent.context(mark["added query"], scope=mark["read's scope"], decision=seen.decision)
    agent.decide(seen.decision, mark["first outcome"], metadata={"a": mark["outcome's metadata"]})
    agent.decide(seen.decision, mark["outcome"])
    agent.feedback(note.id, seen.decision, True, reason=mark["feedback's reason"])
    ledger.context(mark["query that found nothing"], **about)

    derived = agent.remember(mark["derivative"], derived_from=[note.id], quote=f"Note {mark['text']}")
    ledger.source_changed(mark["source"], reason=mark["source change's reason"])
    ledger.confirm(note.id, reason=mark["confirmation's reason"])
    ledger.retract(derived.id, reason=mark["retraction's reason"])
    proposal = agent.correct(note.id, mark["proposal"], reason=mark["proposal's reason"])
    ledger.reject(proposal.id, reason=mark["rejection's reason"])
    agent.expire(note.id, reason=mark["request's reason"])
    ledger.approve(note.id, reason=mark["approval's reason"])

    [draft] = ledger.remember_many([{"text": mark["batch"], "end_condition": mark["signal"], **about}])
    ledger.correct(draft.id, mark["correction"], reason=mark["correction's reason"])
    ledger.signal(mark["signal"], reason=mark["signal's reason"])
    ledger.import_records([{"text": f"{mark['long text']} filler " * 5000, **about}])


def plant_what_is_never_kept(ledger, mark):
    kept = ledger.remember("Kept")
    ledger.remember(kept.text, session=mark["echo's session"])
    ledger.recall(mark["recall"])
    ledger.signal(mark["idle signal"], reason=mark["idle signal's reason"])
    with pytest.raises(mnemolog.NotFound):
        ledger.remember(mark["refused text"], tags=[mark["refused tag"]], derived_from=["m_0123456789abcdef"])
    with pytest.raises(mnemolog.NotFound):
        ledger.retract(mark["mistyped id"])
    ledger.erase(matching=mark["erasure's selector"], request_id=mark["erasure's request_id"])


def fill(ledger, start):
    """Neighbours, so that pages split and the markers' rows are moved about."""
    letters = random.Random(start)
    words = ("".join(letters.choices(string.ascii_lowercase, k=9)) for _ in range(200))
    ledger.remember_many([{"text": f"Filler {start} {word} " * 8} for word in words])


def test_after_an_erasure_no_field_is_left_in_the_store(store, ledger, database, mark):
    fill(ledger, 0)
    plant(ledger, mark)
    fill(ledger, 1)
    assert mark.found_in(*stored_bytes(store, database).values()) == set(mark)

    assert ledger.erase(subject=mark["subject"]).complete

    for _ in ("live", "rebuilt"):
        left = {name: mark.found_in(data) for name, data in stored_bytes(store, database).items()}
        assert {name: fields for name, fields in left.items() if fields} == {}
        ledger.rebuild()
    assert len(list(ledger.memories())) == 400
    assert ledger.verify().ok


def test_what_changed_nothing_is_never_stored_in_the_clear(store, ledger, database, mark):
    plant_what_is_never_kept(ledger, mark)
    ledger.remember(mark["control"])
    assert mark.found_in(*stored_bytes(store, database).values()) == {"control"}


@cluster_only
def test_no_field_ever_reaches_the_broker_or_the_workers_log(cluster, ledger, mark):
    plant(ledger, mark)
    plant_what_is_never_kept(ledger, mark)
    erasure = ledger.erase(subject=mark["subject"])

    segments, log = cluster.segment_bytes(), cluster.worker_log.read_bytes()
    # Envelopes are legible there, so a marker would be too.
    assert all(id.encode() in segments for id in (erasure.id, *erasure.memories))
    assert b"worker ready" in log
    assert mark.found_in(segments, log) == set()


def test_an_erasure_leaves_no_key_and_no_name_in_the_vault(ledger, sql, mark):
    def vault_contents():
        keys = sql("SELECT event FROM vault_keys WHERE space = :space AND key IS NOT NULL")
        return len(keys), len(sql("SELECT token FROM vault_names WHERE space = :space"))

    plant(ledger, mark)
    before = vault_contents()
    ledger.clear_sessions(ledger.erase(subject=mark["subject"]).id)

    # Keys: the actor's name and grants. Names: the actor, its credential, a request id, and an
    # import's origin and mark.
    assert vault_contents() == (2, 5)
    assert min(before) > 20


@embedded_only
def test_a_destroyed_key_is_in_no_file(store, ledger, database, sql):
    fill(ledger, 0)
    secret = ledger.remember("Secret", subjects=["Ada"])
    fill(ledger, 1)
    [(key,)] = sql("SELECT key FROM vault_keys WHERE event = :id", id=secret.id)
    assert any(key in data for data in stored_bytes(store, database).values())
    ledger.erase(subject="Ada")
    assert not any(key in data for data in stored_bytes(store, database).values())


def test_a_refused_event_loses_its_key_and_the_names_that_only_it_used(ledger, database, sql):
    ledger.remember("Kept", tags=["shared"])
    [erased] = ledger.erase(ids=[ledger.remember("Ada has asthma").id]).memories
    with pytest.raises(mnemolog.Erased):
        ledger.remember("A colleague has asthma", tags=["shared", "own"], derived_from=[erased])

    assert len(sql("SELECT event FROM vault_keys WHERE space = :space AND key IS NOT NULL")) == 1
    with database.reading() as connection:
        tags = [vault.Name("tag", "shared"), vault.Name("tag", "own")]
        assert list(vault.look_up(connection, spaces.find(connection, ledger.space), tags)) == tags[:1]
