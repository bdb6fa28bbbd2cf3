"""Vectors as a projection. A small embedder stands in for a model, which has tests of its own."""

import threading

import pytest

np = pytest.importorskip("numpy")

pytestmark = pytest.mark.direct

CONCEPTS = ({"car", "vehicle", "van"}, {"dog", "puppy"}, {"tea", "drink"})


class Concepts:
    """One dimension a concept. A text with none is like no other."""

    def __init__(self, name="concepts", concepts=CONCEPTS):
        self.name, self.concepts = name, concepts
        self.seen = []
        self.meanwhile = None

    def embed(self, texts):
        self.seen += texts
        if action := self.meanwhile:
            self.meanwhile = None
            action()
        return [[float(bool(words & set(text.lower().split()))) for words in self.concepts] for text in texts]


class Numbered:
    """`w7` and `q7` mean the same. The vectors are so long that a process holds them in blocks of 32."""

    name = "numbered"

    def embed(self, texts):
        return [np.bincount([int(word[1:]) for word in text.split()], minlength=7000) for text in texts]


def stored_vectors(ledger):
    with ledger._backend.database.reading() as connection:
        rows = connection.exec_driver_sql(
            f"SELECT position FROM search_vectors WHERE abs(space) = {ledger._space.number}"
        )
        return sorted(rows.scalars())


@pytest.fixture
def embedder():
    return Concepts()


@pytest.fixture
def hybrid(open_ledger, embedder):
    return open_ledger(embedder=embedder)


@pytest.fixture
def patient_recall(monkeypatch):
    """A first recall waits for the indexing that it starts, however busy the machine is."""
    monkeypatch.setattr("mnemolog.projections.search.semantic._FIRST_COURTESY_SECONDS", 60)


def test_meaning_finds_what_keywords_miss_and_nothing_else(hybrid):
    car = hybrid.remember("Ana bought a car")
    hybrid.remember("Ben has a dog")

    status = hybrid.index()

    assert (status.mode, status.embedder, status.waiting) == ("hybrid", "concepts", 0)
    [hit] = hybrid.recall("vehicle", explain=True)
    assert (hit.id, hit.explanation.terms, hit.explanation.meaning) == (car.id, [], 1)
    assert hybrid.recall("drink") == []


def test_writing_embeds_nothing_and_recall_catches_up(hybrid, embedder, patient_recall):
    car = hybrid.remember("Ana bought a car")
    assert embedder.seen == []

    assert hybrid.recall("vehicle") == [car]


def test_a_slow_embedder_holds_up_neither_writes_nor_keywords(hybrid, embedder):
    older = hybrid.remember("The car is red")
    hybrid.index()
    newer = hybrid.remember("The car is blue")
    release = threading.Event()
    embed = embedder.embed

    def slowly(texts):
        if newer.text in texts:
            release.wait(60)
        return embed(texts)

    embedder.embed = slowly

    try:
        assert hybrid.recall("car") == [newer, older]
        hybrid.remember("Ben has a dog")
        assert hybrid.status().search.waiting == 2
    finally:
        release.set()
    assert hybrid.index().waiting == 0


def test_filters_apply_before_the_limit(hybrid):
    hybrid.remember_many([{"text": f"car {number}"} for number in range(100)])
    wanted = hybrid.remember("A van for the dog", tags=["ours"])
    hybrid.index()

    assert hybrid.recall("vehicle", tag="ours", limit=1) == [wanted]


def test_another_process_sees_additions_erasures_and_rebuilds(hybrid, open_ledger):
    other = open_ledger(embedder=Concepts())
    car, dog = hybrid.remember("Ana bought a car"), hybrid.remember("Ben has a dog")
    hybrid.index()
    assert other.recall("vehicle") == [car]

    van = hybrid.remember("Cy rents a van")
    hybrid.index()
    hybrid.erase(ids=[car.id])
    assert other.recall("vehicle") == [van]
    assert stored_vectors(hybrid) == [dog.position, van.position]
    if cache := other._backend.semantic(other._space)._cache:
        assert list(cache._positions) == [dog.position, van.position]

    hybrid.rebuild()
    assert stored_vectors(hybrid) == [dog.position, van.position]
    assert (other.recall("vehicle"), other.recall("puppy")) == ([van], [dog])


def test_long_vectors_are_found_as_a_space_grows_and_shrinks(open_ledger):
    ledger = open_ledger(embedder=Numbered())

    def add(numbers):
        added = ledger.remember_many([{"text": f"w{n}"} for n in numbers])
        ledger.index()
        return added

    def found(*numbers):
        return {hit.text for hit in ledger.recall(" ".join(f"q{n}" for n in numbers))}

    first = add(range(33))
    assert found(0, 31, 32) == {"w0", "w31", "w32"}
    ledger.erase(ids=[first[1].id, first[32].id])
    assert found(1, 2, 31, 32) == {"w2", "w31"}
    add([33])
    assert found(33) == {"w33"}
    add(range(34, 66))
    assert found(2, 33, 34, 64, 65) == {"w2", "w33", "w34", "w64", "w65"}


def test_what_is_erased_while_being_embedded_leaves_no_vector(hybrid, embedder):
    car, dog = hybrid.remember("Ana bought a car"), hybrid.remember("Ben has a dog")
    embedder.meanwhile = lambda: hybrid.erase(ids=[car.id])

    assert hybrid.index().waiting == 0
    assert "Ana bought a car" in embedder.seen
    assert stored_vectors(hybrid) == [dog.position]


@pytest.mark.parametrize("indexed_before", [True, False])
def test_a_rebuild_during_embedding_loses_no_vector(hybrid, embedder, indexed_before):
    first = hybrid.remember("Ana bought a car")
    if indexed_before:
        hybrid.index()
    second = hybrid.remember("Ben has a dog")
    embedder.meanwhile = hybrid.rebuild

    hybrid.index()

    assert stored_vectors(hybrid) == [first.position, second.position]


def test_changing_the_embedder_indexes_again_and_the_old_one_gives_way(hybrid, open_ledger, patient_recall):
    car = hybrid.remember("Ana bought a car")
    hybrid.index()
    changed = open_ledger(embedder=Concepts("other", [{"car", "automobile"}]))

    assert changed.recall("automobile") == [car]

    assert (hybrid.recall("vehicle"), hybrid.recall("car")) == ([], [car])
    assert "other" in hybrid.status().search.reason
    assert hybrid.index().mode == "hybrid"
    assert hybrid.recall("vehicle") == [car]


@pytest.mark.parametrize("answer", [None, [], [[float("nan")]], [["text"]]])
def test_a_broken_embedder_leaves_keywords_working_and_the_old_vectors_alone(
    hybrid, open_ledger, caplog, answer
):
    class Broken:
        name = "broken"

        def embed(self, texts):
            if answer is None:
                raise RuntimeError(texts[0])
            return answer

    car = hybrid.remember("Ana bought a car")
    hybrid.index()
    broken = open_ledger(embedder=Broken())

    assert broken.recall("car") == [car]
    status = broken.index()

    assert (status.mode, status.waiting) == ("keywords", 1)
    assert "broken" in status.reason
    assert "Ana" not in status.reason + caplog.text
    assert stored_vectors(hybrid) == [car.position]


def test_vectors_that_change_size_under_one_name_are_refused(hybrid, open_ledger):
    car = hybrid.remember("Ana bought a car")
    hybrid.index()
    resized = open_ledger(embedder=Concepts(concepts=CONCEPTS[:2]))

    assert resized.recall("car") == [car]
    assert "changed size" in resized.status().search.reason


def test_status_says_when_there_is_no_model(open_ledger):
    ledger = open_ledger(embedder="none")

    assert ledger.index() == ledger.status().search
    assert (ledger.index().mode, ledger.index().reason) == ("keywords", "embeddings are turned off")


def test_meaning_reaches_every_part_of_a_long_text(hybrid, embedder):
    filler = "Nothing else was said. " * 300
    long = hybrid.remember(f"{filler}Ana has a puppy now. {filler}")
    car = hybrid.remember("Ben bought a car")
    hybrid.index()
    assert [memory.id for memory in hybrid.recall("dog")] == [long.id]
    assert "Ana has a puppy now." in hybrid.context("dog").text

    embedder.seen.clear()
    hybrid.rebuild()
    assert [memory.id for memory in hybrid.recall("dog")] == [long.id]
    assert not any("puppy" in text for text in embedder.seen)
    hybrid.erase(ids=[long.id])
    assert (hybrid.recall("dog"), stored_vectors(hybrid)) == ([], [car.position])
