"""A call about one memory costs the same in a large space as in a small one.

Cost is counted in SQLite's virtual machine steps, which no load on the machine can change.
"""

from itertools import count

import mnemolog
from mnemolog.storage.sql import driver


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
        steps = count()
        # One thread is always lent the same connection.
        with ledger._backend.database.reading() as connection:
            driver(connection).set_progress_handler(lambda: next(steps) < 0, 20)
        ledger.add_actor("scout", role="agent", read=["work"], write=["work"])
        agent = ledger.as_actor("scout")

        def costs(tag):
            ledger.index()
            found, before = {}, next(steps)
            for name in everyday_calls(ledger, agent, tag):
                found[name], before = next(steps) - before, next(steps)
            return found

        small = costs("apricot")
        agent.remember_many({"text": f"filler {n}", "scope": "work", "key": str(n)} for n in range(2000))
        large = costs("blueberry")

    assert min(large.values()) > 1
    # Reading 2,000 rows takes at least 6,000 steps, which is 300 counts.
    assert {name: (small[name], cost) for name, cost in large.items() if cost > small[name] + 150} == {}
