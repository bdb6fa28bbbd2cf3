"""An embedded ledger's stream processors, beside its writers."""

import time
from threading import Event, current_thread, main_thread
from unittest.mock import Mock

import pytest

import mnemolog
from mnemolog.processors.inference import cases, processor
from tests.contract.support import eventually, position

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


@pytest.mark.parametrize("agrees", [True, False], ids=["the same finding", "another finding"])
def test_a_judge_that_process_overtakes_appends_nothing_afterwards(tmp_path, monkeypatch, agrees):
    outdated, has_judged, is_overtaken = processor._outdated, Event(), Event()

    def held_up(judge, case):
        found = list(outdated(judge, case))
        if current_thread() is main_thread():
            return found if agrees else []
        has_judged.set()
        assert is_overtaken.wait(60)
        return found

    monkeypatch.setattr(processor, "_outdated", held_up)
    with mnemolog.open(tmp_path, embedder="none", background=True) as ledger:
        ledger.remember_many([{"text": OLD}, {"text": NEW}])
        assert has_judged.wait(60)
        assert len(ledger.process().judgements) == agrees
        idle_at = position(ledger)
        is_overtaken.set()
    with mnemolog.open(tmp_path, embedder="none", background=False) as ledger:
        assert position(ledger) == idle_at


def test_an_overtaken_batch_is_not_judged_to_its_end(tmp_path, monkeypatch):
    with mnemolog.open(tmp_path, embedder="none", background=False) as ledger:
        ledger.remember_many({"text": f"Note {number}"} for number in range(5))
        resting = ledger._backend.processor(ledger._space).catch_up()
        next(resting)
        ledger.process()
        monkeypatch.setattr(cases, "gather", gather := Mock(return_value=None))
        list(resting)
        assert not gather.called
