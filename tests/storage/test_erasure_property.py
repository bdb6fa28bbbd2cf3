"""After any history, an erased person is in no store, and the person beside them is untouched."""

import hashlib
import logging
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import mnemolog
from mnemolog.storage import spaces, vault
from tests.contract.support import everything
from tests.storage.markers import Person, found_in
from tests.storage.support import stored_bytes

pytest.importorskip("numpy")

RANDOM_STEPS = 40


class Hashing:
    """Gives each text a vector of its own."""

    name = "hashing"

    def embed(self, texts):
        return [[byte - 127.5 for byte in hashlib.sha512(text.encode()).digest()] for text in texts]


@pytest.fixture
def ledger(store):
    with mnemolog.open(**store, embedder=Hashing()) as opened:
        yield opened


@pytest.fixture
def dump(store, database, require):
    """`dump()` is the embedded ledger's files, or what the real pg_dump writes."""
    if database.is_sqlite:
        return lambda: b"\n".join(stored_bytes(store, database).values())
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_dump"))
    program = shutil.which("pg_dump") or next(reversed(installed), None)
    require([] if program else ["pg_dump (apt-get install postgresql-client)"])

    def run():
        text = subprocess.run([program, store["database"]], capture_output=True, check=True).stdout
        binary = (bytes.fromhex(value.decode()) for value in re.findall(rb"\\\\x([0-9a-f]+)", text))
        return b"\n".join([text, *binary])

    return run


def live(ada, ben, chance):
    """Every step once on a fresh memory, and more on any. Returns the summaries that cite them both."""
    steps = [(person, step, True) for person in (ada, ben) for step in Person.STEPS]
    steps += [(chance.choice((ada, ben)), chance.choice(Person.STEPS), False) for _ in range(RANDOM_STEPS)]
    chance.shuffle(steps)
    shared = []
    for number, (person, step, afresh) in enumerate(steps):
        person.take(step, afresh=afresh)
        if number % 20 == 10:
            ada.ledger.erase(ids=[ada.keep(ada.ledger.remember(ada.mark("text"), **ada.about())).id])
            fields = {"derived_from": [ada.note().id, ben.note().id], "subjects": ben.names[:1]}
            shared.append(ada.ledger.remember(ada.mark("shared summary"), scope="shared", **fields).id)
    return shared


def keys_and_vectors(ledger, database, sql):
    """By position: each key as it is stored and unwrapped, and each vector."""
    events = dict(sql("SELECT id, position FROM outcomes WHERE space = :space"))
    stored = sql("SELECT event, key FROM vault_keys WHERE space = :space AND key IS NOT NULL")
    with database.reading() as connection:
        bare = vault.load_keys(connection, spaces.find(connection, ledger.space), [id for id, _ in stored])
    vectors = sql("SELECT position, vector FROM search_vectors WHERE space = :space")
    return (
        {events[id]: key for id, key in stored},
        {events[id]: key for id, key in bare.items()},
        {position: vector.encode() if isinstance(vector, str) else vector for position, vector in vectors},
    )


def present(values, content):
    return {position for position, value in values.items() if value in content}


@pytest.mark.parametrize(
    ("store", "seed"),
    [*(("embedded", seed) for seed in range(3)), pytest.param("cluster", 3, marks=pytest.mark.cluster)],
    indirect=["store"],
)
def test_nothing_of_an_erased_person_is_left_and_all_else_is(
    request, ledger, database, sql, dump, caplog, capfd, seed
):
    caplog.set_level(logging.DEBUG)
    ada, ben = Person(ledger, f"ada {seed}"), Person(ledger, f"ben {seed}")
    shared = live(ada, ben, random.Random(seed))
    ledger.index()
    keys, bare_keys, vectors = keys_and_vectors(ledger, database, sql)
    bens = [m for m in everything(ledger) if (m.scope or "").startswith(ben.scope)]
    replays = [ledger.replay(id) for id in ben.decisions]

    # The control: this search does find each field, key and vector while it is there.
    before = dump()
    for person in (ada, ben):
        stored = person.by_field(found_in(person.fields, before)).keys()
        assert stored >= set(person.fields.values()) - Person.FLEETING
    assert (present(keys, before), present(vectors, before)) == (keys.keys(), vectors.keys())
    ben_markers = found_in([word for word, f in ben.fields.items() if f not in Person.FLEETING], before)

    erasure = ledger.erase(subject=ada.names[2], include_possible=True, request_id=ada.mark("request_id"))
    assert erasure.complete and ledger.erase_actor_name(ada.agent_name).complete
    assert set(shared) <= set(erasure.memories)
    certificate = ledger.certificate(erasure.id)
    positions = dict(sql("SELECT id, position FROM outcomes WHERE space = :space"))
    destroyed = {positions[id] for id in certificate.destroyed_keys}
    assert certificate.complete and destroyed <= keys.keys()

    after = dump()
    assert ada.by_field(found_in(ada.fields, after, certificate.model_dump_json().encode())) == {}
    assert present(vectors, after) == {memory.position for memory in bens}
    assert not destroyed & (present(keys, after) | present(bare_keys, after))
    assert ben.by_field(found_in(ben.fields, after) ^ ben_markers) == {}
    assert [m for m in everything(ledger) if m.status != "erased"] == bens
    assert [ledger.replay(id) for id in ben.decisions] == replays
    assert ledger.verify().ok

    # Nothing that anyone typed, erased or not, ever reaches a log or the broker.
    logs = [caplog.text.encode(), *(stream.encode() for stream in capfd.readouterr())]
    if not database.is_sqlite:
        cluster = request.getfixturevalue("cluster")
        logs += [cluster.worker_log.read_bytes(), cluster.segment_bytes()]
        assert b"worker ready" in logs[-2] and erasure.id.encode() in logs[-1]
    logged = b"\n".join(logs)
    assert found_in([*ada.fields, *ben.fields], logged) == set()
    assert [present(each, logged) for each in (keys, bare_keys, vectors)] == [set()] * 3
