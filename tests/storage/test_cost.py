"""A call about one memory costs the same in a large space as in a small one.

Cost is counted in SQLite's virtual machine steps, which no load on the machine can change.
"""

import sqlite3
from contextlib import closing
from itertools import count, cycle

import mnemolog
from mnemolog.storage.sql import driver


def counted_steps(ledger):
    """Goes up by one for every 20 steps."""
    steps = count()
    # One thread is always lent the same connection.
    with ledger._backend.database.reading() as connection:
        driver(connection).set_progress_handler(lambda: next(steps) < 0, 20)
    return steps


def everyday_calls(ledger, agent, tag):
    """Yields the name of each call once it has been made."""
    fact = agent.remember(f"fact {tag}", scope="work", source=f"doc:{tag}", subjects=[f"person {tag}"])
    yield "remember"
    agent.remember(f"fact {tag}", scope="work")
    yield "an echo"
    for value in ("one", "two"):
        keyed = agent.remember(f"{value} {tag}", scope="work", key=tag, request_id=f"{value} {tag}")
    yield "remember under a key"
    derived = agent.remember(f"so {tag}", scope="work", derived_from=[fact.id], valid_until="2999-01-01")
    yield "derive"
    seen = agent.context(tag, scope="work", session=tag)
    yield "context"
    agent.decide(seen.decision, "done")
    yield "decide"
    ledger.correct(fact.id, f"other fact {tag}")
    yield "correct"
    ledger.correct(keyed.id, f"three {tag}", valid_from="2001-01-01")
    yield "correct from a date"
    ledger.confirm(derived.id)
    yield "confirm"
    ledger.approve(agent.remember(f"always {tag}", scope="work", kind="instruction").id)
    yield "approve"
    for call in (ledger.get, ledger.history, ledger.impact, ledger.why):
        call(fact.id)
        yield call.__name__
    ledger.replay(seen.decision)
    yield "replay"
    ledger.retract(derived.id)
    yield "retract"


def test_everyday_calls_do_not_read_the_whole_space(tmp_path, monkeypatch):
    monkeypatch.setenv("MNEMOLOG_EMBEDDER", "none")
    with mnemolog.open(tmp_path) as ledger:
        steps = counted_steps(ledger)
        ledger.add_actor("scout", role="agent", read=["work"], write=["work"])
        agent = ledger.as_actor("scout")

        def costs(tag):
            ledger.index()
            agent.recall(tag, scope="work")  # A process lists each memory of a scope once.
            found, before = {}, next(steps)
            for name in everyday_calls(ledger, agent, tag):
                found[name], before = next(steps) - before, next(steps)
            return found

        # `context` reads a scope's newest notes, up to a number.
        agent.remember_many({"text": f"early {n}", "scope": "work"} for n in range(60))
        small = costs("apricot")
        agent.remember_many({"text": f"filler {n}", "scope": "work", "key": str(n)} for n in range(2000))
        large = costs("blueberry")

    assert min(large.values()) > 1
    # Reading 2,000 rows takes at least 6,000 steps, which is 300 counts.
    assert {name: (small[name], cost) for name, cost in large.items() if cost > small[name] + 150} == {}


def one_users_calls(ledger, scope):
    """Yields the name of each call once it has been made."""
    for read in (ledger.recall, ledger.context):
        assert read("Which tea?", scope=scope)
        yield read.__name__
    assert ledger.recall("Which tea?", scope=scope, subject="user", tag="drinks")
    yield "recall of a common subject"
    assert (
        len(ledger.page(scope=scope).memories) == len(ledger.page(scope=scope, tag="drinks").memories) == 70
    )
    yield "page"
    assert ledger.profile("user", scope=scope).memories
    yield "profile of a common subject"
    assert ledger.profile(scope=scope or "users/ada").memories
    yield "profile"


def test_one_users_calls_do_not_read_what_other_users_hold(tmp_path):
    def notes(scope, count):
        fields = {"scope": scope, "subjects": ["user"], "tags": ["drinks"]}
        kinds = cycle(["report", "instruction"])
        return [{"text": f"Takes tea at {n} to {n * 7}", "kind": next(kinds), **fields} for n in range(count)]

    with mnemolog.open(tmp_path, embedder="none") as ledger:
        steps = counted_steps(ledger)
        wide = ledger.as_token(ledger.add_actor("wide").token)
        narrow = ledger.as_token(ledger.add_actor("narrow", read=["users/ada"], write=["users/ada"]).token)
        readers = {"owner": ledger, "wide": wide, "narrow": narrow}
        ledger.remember("The tea room is shut on Mondays")
        ledger.set_policy("users", judging="off")  # Only to be quick.
        ledger.remember_many(notes("users/ada", 70))
        ledger.remember_many(notes("teams", 70))

        def costs():
            ledger.process()
            ledger.remember(f"The tea is in cupboard {next(steps)}", scope="teams")
            before = next(steps)
            assert ledger.process().judged == 1
            found, before = {"judging": next(steps) - before}, next(steps)
            for who, scope in (*((who, "users/ada") for who in readers), ("narrow", None)):
                for name in one_users_calls(readers[who], scope):
                    found[who, scope, name], before = next(steps) - before, next(steps)
            return found

        costs()
        small = costs()
        ledger.remember_many(note for user in range(300) for note in notes(f"users/{user}", 10))
        wide.remember_many(
            {"text": f"Do {n}", "kind": "instruction", "scope": "users/eve"} for n in range(500)
        )
        costs()
        large = costs()

    assert {name: (small[name], cost) for name, cost in large.items() if cost > small[name] + 100} == {}


def test_a_late_turn_reads_and_stores_little_more_than_an_early_one(tmp_path):
    with mnemolog.open(tmp_path, embedder="none") as ledger:
        steps, costs = counted_steps(ledger), []
        ledger.remember_many({"text": f"note t{n % 50}x v{n}x w{n}y"} for n in range(1000))
        for turn in range(50):
            before, seen = next(steps), ledger.context(f"t{turn}x", session="chat")
            costs.append(next(steps) - before)
        with closing(sqlite3.connect(tmp_path / "ledger.db")) as file:
            [(logged,)] = file.execute("SELECT length(event) FROM log ORDER BY position DESC LIMIT 1")
            [(projected,)] = file.execute("SELECT max(length(record)) FROM reads")
        assert ledger.replay(seen.decision).text == seen.text
        assert ledger.verify().ok

    # Each earlier turn adds a look at its decision, but not at the 20 memories that it was served.
    assert (costs[-1] - costs[5]) / 44 < 4
    assert logged + projected < len(seen.text) / 2
