import signal
from functools import partial
from threading import Event

import mnemolog
from tests.contract.support import everything, ids, in_processes, texts, together

# Counts the function calls that one correction makes, and is killed that share of the way into another.
DIE_WHILE_CORRECTING = """
import itertools, os, signal, sys
ledger = mnemolog.open(**store)
memory = ledger.correct(ledger.remember("Value", key="slot", scope=str(argument)).id, "Warmed up")
calls, last_call = 0, None

def count(*_):
    global calls
    calls += 1
    if calls == last_call:
        os.kill(os.getpid(), signal.SIGKILL)

for number in itertools.count():
    sys.setprofile(count)
    memory = ledger.correct(memory.id, f"Value {number}")
    sys.setprofile(None)
    print(memory.id, flush=True)
    calls, last_call = 0, int(calls * argument)
"""

SEND_ONE_REQUEST = """
with mnemolog.open(**store) as ledger:
    # It has already ended, so a second write could not pass for an echo of the first.
    memory = ledger.remember("Invoice 77 is paid", request_id="payment-77", valid_until="2001-01-01")
    print(memory.id)
"""


def test_a_writer_killed_in_a_correction_leaves_exactly_one_current_value(store, ledger):
    shares = [0.3, 0.5, 0.7, 0.9]
    deaths = in_processes(DIE_WHILE_CORRECTING, store, shares)
    ledger.remember("Any write in flight is settled before this one")

    for share, (code, acknowledged) in zip(shares, deaths, strict=True):
        assert code == -signal.SIGKILL
        [current] = ledger.memories(scope=str(share))
        history = ledger.history(current.id)
        assert [memory.status for memory in history] == ["superseded"] * (len(history) - 1) + ["active"]
        assert acknowledged.split()[-1] in ids(history[-2:])
    assert ledger.verify().ok


def test_eight_processes_with_one_request_id_make_one_memory(store, ledger):
    answers = in_processes(SEND_ONE_REQUEST, store, range(8))
    [memory] = everything(ledger)
    assert answers == [(0, memory.id)] * 8


def test_of_racing_corrections_one_wins_and_the_others_are_told_which(ledger, actor):
    agents = [actor(f"agent-{n}") for n in range(4)]
    old = agents[0].remember("The estimate is 5 days")
    results = together(*(partial(agent.correct, old.id, f"{n} weeks") for n, agent in enumerate(agents)))

    [winner] = ledger.memories()
    losers = [result for result in results if result != winner]
    assert [(error.code, winner.id in str(error)) for error in losers] == [("conflict", True)] * 3
    ledger.rebuild()
    assert list(ledger.memories()) == [winner]


def test_threads_share_a_ledger_and_each_reads_its_own_writes(ledger):
    def write(name):
        for number in range(8):
            memory = ledger.remember(f"{name} {number}", scope=name, key="latest")
            assert list(ledger.memories(scope=name)) == [memory]

    assert together(*(partial(write, f"thread-{n}") for n in range(6))) == [None] * 6
    assert [memory.position for memory in everything(ledger)] == list(range(1, 49))
    assert ledger.verify().ok


def test_racing_writers_to_one_key_leave_one_value_and_one_history(ledger):
    written = together(*(partial(ledger.remember, f"Value {n}", key="slot") for n in range(8)))
    [current] = ledger.memories()
    assert sorted(ids(ledger.history(current.id))) == sorted(ids(written))


def test_a_crowd_that_repeats_one_fact_in_one_session_is_all_answered(ledger):
    fact = ledger.remember("The office is in Leeds")
    assert together(*[partial(ledger.remember, fact.text, session="all-hands")] * 24) == [fact] * 24


def test_writes_that_race_an_erasure_are_taken_by_it_or_are_left_for_the_next(ledger):
    ledger.remember("First", subjects=["Ada"])
    writes = (partial(ledger.remember, f"Note {n}", subjects=["Ada"]) for n in range(6))
    erasure, *written = together(partial(ledger.erase, subject="Ada"), *writes)

    left = [id for id in ids(written) if id not in erasure.memories]
    assert sorted(ids(ledger.memories())) == sorted(left)
    # If the first erasure listed any of them, the second continues it, and reports both passes.
    second = ledger.erase(subject="Ada")
    earlier = erasure.memories if second.id == erasure.id else []
    assert sorted(second.memories) == sorted([*earlier, *left])
    assert ids(ledger.memories()) == []


def test_a_rebuild_loses_none_of_the_writes_that_go_on_meanwhile(ledger):
    base = ledger.remember_many([{"text": f"Base {n}"} for n in range(50)])
    rebuilt, written = Event(), []

    def write():
        while not rebuilt.is_set() or len(written) < 5:
            written.append(ledger.remember(f"Note {len(written)}"))
            assert list(ledger.memories()) == base + written

    def rebuild():
        try:
            for _ in range(3):
                ledger.rebuild()
                assert ledger.verify().ok
        finally:
            rebuilt.set()

    assert together(write, rebuild) == [None, None]
    assert list(ledger.memories()) == base + written


def test_spaces_share_nothing(store, ledger):
    fields = {"key": "notice", "subjects": ["Ada"], "request_id": "request-1"}
    ours = ledger.remember("Notice is 30 days", **fields)
    with mnemolog.open(**store | {"space": f"{ledger.space}-neighbour"}) as neighbour:
        theirs = neighbour.remember("Notice is 60 days", **fields)
        assert (theirs.position, theirs.supersedes) == (1, None)
        assert texts(neighbour.recall("notice")) == [theirs.text]
        reaching = [partial(neighbour.get, ours.id), partial(neighbour.remember, "T", derived_from=[ours.id])]
        assert [error.code for error in together(*reaching)] == ["not_found"] * 2

        assert neighbour.erase(subject="Ada").memories == [theirs.id]
        neighbour.rebuild()
    assert list(ledger.memories()) == ledger.recall("notice") == [ours]
    assert ledger.verify().ok
