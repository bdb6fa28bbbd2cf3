"""Which served notes a note is tied to."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import sources as benchmark
from mnemolog.events.errors import Unavailable
from mnemolog.processors.inference.judging import Note
from mnemolog.processors.inference.sources import source_judge

SERVED = {
    "old": "Ana Ruiz lives at 4 Elm St, Dover.",
    "plan": "Ana Ruiz is on the Silver plan.",
    "email": "Ana prefers email.",
    "gym": "Ana has a gym membership at FitHub.",
    "visual": "Ana learns best from diagrams and other visual explanations.",
}
MOVED = {"new": "Ana moved to 9 Oak Ave, Dover."}


def found(text, served=SERVED, embedder=None):
    notes = [Note(id, each, "summary" if id == "summary" else "report") for id, each in served.items()]
    return {verdict.id for verdict in source_judge(embedder).sources(Note("note", text), notes)}


class Alike:
    name = "alike"

    def embed(self, texts):
        return [[1, 0] for _ in texts]


@pytest.mark.parametrize(
    ("text", "sources"),
    [
        ("Ana Ruiz lives at 4 Elm St, is on the Silver plan and prefers email.", {"old", "plan", "email"}),
        ("- Silver plan\n- Gym membership (FitHub)", {"plan", "gym"}),
        ("Send the parcel to 4 Elm St.", {"old"}),
    ],
)
def test_a_note_is_tied_to_what_it_uses(text, sources):
    assert found(text) == sources


@pytest.mark.parametrize("embedder", [None, Alike()])
@pytest.mark.parametrize(
    "text",
    [
        "Ana Ruiz asked about gift wrapping.",
        "Had a call with Ana Ruiz.",
        "Ana moved to 9 Oak Ave, Dover.",
        "Ana moved from 4 Elm St to 9 Oak Ave.",
        "Ana Ruiz lives at 9 Oak St, Dover.",
        "Ana Ruiz is on the Gold plan.",
        "Ana prefers letters.",
        "Ana no longer prefers email.",
        "Ana Ruiz is not on the Silver plan.",
        "Ana rang today in a hurry from the airport, and has cancelled her gym membership at FitHub.",
    ],
)
def test_neither_a_shared_name_nor_a_replaced_value_is_a_source(text, embedder):
    assert found(text, embedder=embedder) == set()


def test_a_fresh_summary_rests_on_the_new_value_and_not_on_an_older_summary():
    older = {"summary": "Ana Ruiz lives at 4 Elm St, Dover, is on the Silver plan and prefers email."}
    fresh = "Ana Ruiz lives at 9 Oak Ave, Dover, is on the Silver plan and prefers email."
    assert found(fresh, SERVED | older | MOVED) == {"new", "plan", "email"}
    assert found(fresh, SERVED | {"plain": older["summary"]} | MOVED) == {"new", "plan", "email"}


def test_a_summary_is_a_source_of_what_only_it_says():
    summary = {"summary": "Ana keeps bees on an allotment, and sells the honey at Dover market."}
    assert found("Ana sells honey at the market.", SERVED | summary) == {"summary"}


def test_of_two_peoples_words_it_takes_those_of_its_subject():
    served = [Note(name, "I ran the Bristol marathon on Sunday.", subjects=[name]) for name in ("ana", "ben")]
    note = Note("note", "Ran the Bristol marathon.", subjects=["ana"])
    assert [verdict.id for verdict in source_judge(None).sources(note, served)] == ["ana"]


@pytest.mark.parametrize(
    ("text", "served"),
    [
        ("Иван живёт в Казани и любит шахматы.", {"yes": "Иван живёт в Казани.", "no": "Иван купил машину."}),
        ("客户住在上海浦东，喜欢喝茶。", {"yes": "客户住在上海浦东。", "no": "订单已经发货。"}),
    ],
)
def test_it_reads_other_scripts(text, served):
    assert found(text, served) == {"yes"}


def test_an_embedder_confirms_a_weak_tie_and_its_failure_loses_only_that():
    class Down(Alike):
        def embed(self, texts):
            raise Unavailable("it is down")

    class Broken(Alike):
        def embed(self, texts):
            return [[float("nan"), 1] for _ in texts]

    text = "Ana is on the Silver plan, and likes visual aids."
    assert found(text, embedder=Alike()) == {"plan", "visual"}
    assert found(text) == found(text, embedder=Down()) == found(text, embedder=Broken()) == {"plan"}


WORDS = st.sampled_from(
    ["Ana", "Ana:", "moved", "from", "4", "Elm", "not", "tea,", "and", ".", "\n", "茶", "a"]
)
TEXTS = st.lists(WORDS | st.text(max_size=3), max_size=12).map(" ".join)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(TEXTS, st.lists(TEXTS, max_size=5))
def test_any_text_gets_at_most_one_verdict_a_note(text, texts):
    served = [Note(str(number), each) for number, each in enumerate(texts)]
    verdicts = source_judge(Alike()).sources(Note("note", text), served)
    assert len({verdict.id for verdict in verdicts}) == len(verdicts)
    assert all(0 < verdict.confidence <= 1 and not verdict.is_sure for verdict in verdicts)


def test_it_needs_no_numpy():
    script = (
        "import sys; sys.modules['numpy'] = None\n"
        "from mnemolog.processors.inference.judging import Note\n"
        "from mnemolog.processors.inference.sources import source_judge\n"
        "note = Note('1', 'Ana keeps bees in York')\n"
        "assert source_judge(None).sources(note, [note])"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_no_change_in_the_benchmark_rests_on_what_it_replaces():
    cases = [case for cases in benchmark.sets(None).values() for case in cases if case.sort == "change"]
    judge = source_judge(None)
    assert cases and [case.note.text for case in cases if judge.sources(case.note, case.served)] == []


def test_the_benchmark_scores_against_the_closest_answer():
    served = [Note(id, text) for id, text in SERVED.items()]
    case = benchmark.Case(Note("note", "Send it to 4 Elm St."), served, [{"gym"}, {"old", "plan"}])
    assert "precision 1.000  recall 0.500" in benchmark.measure(source_judge(None), [case])
