"""An embedded ledger's stream processors, beside its writers."""

import time
from threading import Event
from unittest.mock import Mock

import mnemolog
from mnemolog.processors.inference import cases
from tests.contract.support import eventually

OLD, NEW = "Imani lives at 4 Elm Street.", "Imani has moved to 9 Oak Avenue."


def test_a_change_is_found_with_no_call(tmp_path):
    with mnemolog.open(tmp_path, embedder="none", background=True) as ledger:
        old, new = ledger.remember(OLD), ledger.remember(NEW)
        eventually(lambda: ledger.status().unjudged == 0)
        assert ledger.get(old.id).outdated_by == new.id


def test_what_one_process_left_is_judged_after_the_next_one_writes(tmp_path):
    with mnemolog.open(tmp_path, embedder="none", background=False) as ledger:
        old, _ = ledger.remember(OLD), ledger.remember(NEW)
    with mnemolog.open(tmp_path, embedder="none", background=True) as ledger:
        assert ledger.status().unjudged == 2
        ledger.context("anything")
        eventually(lambda: ledger.get(old.id).status == "superseded")


def test_an_erasure_that_overtakes_a_judge_leaves_nothing(tmp_path):
    reading, erased = Event(), Event()

    class Slow:
        name = "slow"

        def embed(self, texts):
            if armed:
                reading.set()
                erased.wait(30)
            return [[1.0, float(len(text))] for text in texts]

    armed = False
    with mnemolog.open(tmp_path, embedder=Slow(), background=True) as ledger:
        ledger.set_policy(judging="off")
        fact = ledger.remember("Imani is allergic to quinces", subjects=["Imani"])
        decision = ledger.context("Imani").decision
        ledger.process()
        ledger.remove_policy()
        armed = True
        # It shares too few words to be judged without the embedder.
        ledger.remember(
            "The kitchen should keep quinces well away from tonight's guest table",
            subjects=["Imani"],
            decision=decision,
        )
        assert reading.wait(30)
        assert ledger.erase(subject="Imani").complete
        erased.set()
        eventually(lambda: ledger.status().unjudged == 0)
        assert (ledger.impact(fact.id).memories, ledger.verify().ok) == ([], True)
    assert not any(b"quinces" in file.read_bytes() for file in tmp_path.iterdir())


def test_judging_goes_on_after_an_unexpected_error(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("mnemolog.processors.inference.background._RETRY_SECONDS", 0)
    with mnemolog.open(tmp_path, embedder="none", background=True) as ledger:
        with monkeypatch.context() as patch:
            patch.setattr("mnemolog.processors.inference.cases.gather", Mock(side_effect=KeyError(OLD)))
            old = ledger.remember(OLD)
            eventually(lambda: "KeyError" in caplog.text)
        new = ledger.remember(NEW)
        eventually(lambda: ledger.get(old.id).outdated_by == new.id)
    assert OLD not in caplog.text


def test_judging_rests_while_a_call_is_under_way(tmp_path, monkeypatch):
    monkeypatch.setattr("mnemolog.processors.inference.background._REST", 10**9)
    monkeypatch.setattr("mnemolog.processors.inference.background._PAUSE_SECONDS", 0)
    gather, gathered, is_reading = cases.gather, [], Event()

    def gather_once_reading(*arguments):
        assert is_reading.wait(60)
        gathered.append(gather(*arguments))
        return gathered[-1]

    def read_slowly(done, total):
        is_reading.set()
        eventually(lambda: gathered)
        time.sleep(1)
        assert len(gathered) == 1

    monkeypatch.setattr(cases, "gather", gather_once_reading)
    with mnemolog.open(tmp_path, embedder="none", background=True) as ledger:
        ledger.remember_many({"text": f"Note {number}", "scope": f"s{number}"} for number in range(5))
        assert ledger.verify(progress=read_slowly).ok
        eventually(lambda: len(gathered) == 5)
