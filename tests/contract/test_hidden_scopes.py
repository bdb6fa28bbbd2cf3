"""What a reader may not read changes nothing that a search tells it."""

import random
import uuid
import zlib

import pytest

pytestmark = pytest.mark.direct

WORDS = ["pump", "tank", "valve", "gate", "brine", "crane", "ferry", "tide", "rope", "buoy"]
PEOPLE = ["Ada Novak", "Ada Rao", "Ivo Novak"]


class Scattered:
    """Each word is a direction of its own, so texts that share words are close."""

    name, floor = "scattered", 0.2

    def embed(self, texts):
        def directions(word):
            return [zlib.crc32(f"{word}{axis}".encode()) % 199 - 99 for axis in range(24)]

        return [list(map(sum, zip(*map(directions, text.split()), strict=True))) for text in texts]


def note(chance, number, words, people, **fields):
    text = " ".join(chance.choices(words, k=chance.choice([1, 2, 3, 5, 70])))
    return {
        "text": f"{text} n{number}",
        "subjects": chance.sample(people, chance.randint(0, 1)),
        "observed_at": f"2024-03-{chance.randint(1, 28):02}",
        **chance.choice([{}, {"kind": "source", "session": "chat"}]),
        **fields,
    }


def answers(reader, queries):
    def said(memories):
        return [(memory.text, memory.explanation) for memory in memories]

    for number, query in enumerate(queries):
        yield said(reader.recall(query, limit=[1, 10, 60][number % 3], explain=True))
    yield said(reader.context(queries[0]).memories)
    yield said(reader.remember("pump tank valve", scope="open", hints=True).hints)


# With many, the reader's own rows are read. With few, the space's indexes are.
@pytest.mark.parametrize(("seed", "own", "hidden"), [(1, 90, 90), (2, 12, 300)])
@pytest.mark.parametrize("embedder", ["none", Scattered()], ids=["keywords", "meaning"])
def test_hidden_memories_change_no_answer(open_ledger, embedder, seed, own, hidden):
    pytest.importorskip("numpy")
    chance = random.Random(seed)
    shown = [
        note(chance, n, WORDS[:8], PEOPLE[1:], scope=chance.choice(["open", "open/chat"])) for n in range(own)
    ]
    # One that draws on a hidden memory is hidden too, even among the turns of an open chat.
    places = [{"scope": "closed"}, {}, {"scope": "open/chat", "derived_from": ["secret"]}]
    mixed = list(shown)
    for number in range(own, own + hidden):
        record = note(chance, number, WORDS[4:] * 3 + WORDS, PEOPLE, **chance.choice(places))
        mixed.insert(chance.randint(0, len(mixed)), record)
    queries = [
        " ".join([*chance.sample(WORDS, 3), chance.choice(["", *PEOPLE]), chance.choice(["", "on 9 March"])])
        for _ in range(12)
    ]

    def ask(records):
        owner = open_ledger(space=uuid.uuid4().hex, embedder=embedder)
        owner.remember_many(records)
        owner.index()
        return list(answers(owner.as_token(owner.add_actor("reader", read=["open"]).token), queries))

    alone = ask(shown)

    assert all(alone[:-1])
    assert ask([{"text": "A secret", "scope": "closed", "ref": "secret"}, *mixed]) == alone


def test_a_readers_scores_follow_what_is_written_erased_and_released(ledger, actor):
    ledger.remember_many([{"text": f"{word} tank", "scope": "open"} for word in WORDS])
    secret = ledger.remember("A secret", scope="closed")
    drawn = ledger.remember("The pump leaks", scope="open", derived_from=[secret.id])
    regular = actor("regular", read=["open"])
    steps = [
        lambda: ledger.remember("The pump is new", scope="open"),
        lambda: ledger.release(drawn.id),
        lambda: ledger.erase(ids=[drawn.id]),
    ]

    for number, step in enumerate(steps):
        before = regular.recall("pump tank", explain=True)
        step()
        newcomer = actor(f"newcomer {number}", read=["open", f"empty {number}"])

        assert (
            before != regular.recall("pump tank", explain=True) == newcomer.recall("pump tank", explain=True)
        )


def test_a_reader_is_not_told_how_many_hidden_memories_wait_for_vectors(open_ledger):
    pytest.importorskip("numpy")
    owner = open_ledger(embedder=Scattered())
    owner.remember_many([{"text": word, "scope": "open" if word == "pump" else "closed"} for word in WORDS])
    reader = owner.as_token(owner.add_actor("reader", read=["open"]).token)

    assert (reader.status().search.waiting, owner.status().search.waiting) == (1, 10)
